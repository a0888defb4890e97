//! The four functions, from API Gateway's events to AWS's services.

use super::gateway::{DOMAIN, FUNCTIONS, Function, RESOURCES, event, gateway};
use super::proxy::{Fault, Proxy};
use super::{Emulator, environment, sdk, store};
use crate::harness::upstream::Upstream;
use crate::harness::{Backend, Browser, CRM, Cli, PASSWORD, TestClock, User, column};
use crate::services;
use aura_core::account::Login;
use aura_core::store::{Action, Expect, Item, Partition, Stamp, Store, Table, Write};
use aura_core::{Aura, limits};
use aura_dynamodb::Tables;
use aura_functions::{Keys, Source};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::Arc;

const KEY: &str = "a seed that has more than 32 characters";

fn variables(base: Vec<(String, String)>, more: &[(&str, &str)]) -> Vec<(String, String)> {
    base.into_iter()
        .chain(
            more.iter()
                .map(|(name, value)| (name.to_string(), value.to_string())),
        )
        .collect()
}

/// What a function's role allows, as pairs of an action and a resource's logical name.
fn allowed(function: &str) -> BTreeSet<(String, String)> {
    let name = |reference: &Value| {
        reference.as_str().map(|text| {
            text.rsplit(":secret:")
                .next()
                .unwrap()
                .trim_end_matches(".Arn")
                .to_owned()
        })
    };
    let role = &RESOURCES[name(&RESOURCES[function]["Properties"]["Role"]).unwrap()];
    let statements = role["Properties"]["Policies"][0]["PolicyDocument"]["Statement"]
        .as_array()
        .unwrap();
    let pairs = |statement: &Value| -> Vec<_> {
        let names = |list: &str| {
            statement[list]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(name)
                .collect::<Vec<_>>()
        };
        names("Action")
            .into_iter()
            .flat_map(|action| {
                names("Resource")
                    .into_iter()
                    .map(move |resource| (action.clone(), resource))
            })
            .collect()
    };
    statements
        .iter()
        .flat_map(pairs)
        .filter(|(action, _)| !action.starts_with("logs:"))
        .collect()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs moto_server from PyPI; .ci/run installs it and runs this"]
async fn the_stack_serves_a_team_within_its_roles() {
    let (dynamodb, moto) = (
        Emulator::dynamodb().await,
        Emulator::secrets_manager().await,
    );
    let data = store(
        &dynamodb.url,
        Tables {
            data: "DataTable".into(),
            audit: "AuditTable".into(),
        },
    )
    .await;
    let client = aws_sdk_secretsmanager::Client::new(&sdk(&moto.url).await);
    for (name, secret) in [
        ("SigningKey", KEY),
        ("DataKey", KEY),
        ("FirstPassword", PASSWORD),
    ] {
        client
            .create_secret()
            .name(name)
            .secret_string(secret)
            .send()
            .await
            .unwrap();
    }
    let (tables, secrets) = (Proxy::to(&dynamodb.url).await, Proxy::to(&moto.url).await);
    let settings = |name: &str, data_key: &str| {
        let shared = [
            ("AURA_DATA_TABLE", "DataTable"),
            ("AURA_AUDIT_TABLE", "AuditTable"),
            ("AURA_SIGNING_KEY_SECRET", "SigningKey"),
            ("AURA_DATA_KEY_SECRET", data_key),
            ("AURA_ALLOWED_HOSTS", "example.com, 127.0.0.1"),
            ("AURA_SECRET_PREFIX", "aura/stack/"),
        ];
        let first = [
            ("AURA_FIRST_TENANT", "acme"),
            ("AURA_FIRST_ADMIN", "ann@example.com"),
            ("AURA_FIRST_PASSWORD_SECRET", "FirstPassword"),
        ];
        assert!(shared.iter().chain(&first).all(|(name, _)| {
            include_str!("../../../template.yaml").contains(&format!(" {name}: "))
        }));
        variables(
            environment(&tables.url, name),
            &[
                &shared[..],
                &first,
                &[("AWS_ENDPOINT_URL_SECRETS_MANAGER", &secrets.url)],
            ]
            .concat(),
        )
    };
    let (url, functions) = gateway(|name, _| settings(name, "DataKey")).await;

    let ann = User::sign_in(&url, "acme", "ann@example.com").await;
    let upstream = Upstream::start().await;
    ann.apply(&[
        CRM[0],
        CRM[1],
        &services::app(&upstream.url, "{ type: bearer }"),
    ])
    .await
    .ok();
    for _ in 0..2 {
        services::set_secret(&ann).await;
    }
    ann.call("cmd:read", services::at("a")).await.ok();
    ann.administer("cmd:delete", services::at("a")).await.ok();
    let stored = client
        .get_secret_value()
        .secret_id("aura/stack/acme/far")
        .send()
        .await
        .unwrap()
        .secret_string
        .unwrap();
    assert!(
        upstream
            .take()
            .iter()
            .map(|request| &request["headers"]["authorization"])
            .eq([&json!(format!("Bearer {stored}")); 2])
    );
    assert_eq!(ann.tools("?model=crm_customer").await.len(), 16);
    for over_mcp in [true, false] {
        let call = async |tool: &str, arguments: Value| {
            if over_mcp {
                ann.call(tool, arguments).await
            } else {
                ann.rest(tool, arguments).await
            }
        };
        let id = call("cmd:customer.create", json!({ "name": "Acme" }))
            .await
            .id();
        call(
            "cmd:customer.update",
            json!({ "id": id, "status": "archived" }),
        )
        .await
        .ok();
        assert_eq!(
            call("cmd:customer.query", json!({ "keyword": "acme" }))
                .await
                .ok()["rows"][0]["id"],
            id
        );
        let held = call("cmd:customer.delete", json!({ "id": id })).await;
        assert!(
            held.json["approval"]["url"]
                .as_str()
                .unwrap()
                .starts_with(&format!("https://{DOMAIN}/console/"))
        );
        ann.decide("approve", &held.held()).await.ok();
        call("cmd:aura.audit.query", json!({})).await.ok();
    }
    let agent = ann.api_token(json!({ "name": "agent" })).await;
    agent
        .post(
            "/api/meta/audit/mcp-tool",
            json!({ "toolName": "elsewhere", "success": true }),
        )
        .await
        .ok();
    let rows = ann.get("/api/meta/audit?limit=3").await.ok()["rows"].take();
    assert_eq!(
        column(&rows, "command_code"),
        json!([
            "mcp.elsewhere",
            "cmd:aura.token.create",
            "cmd:aura.approval.approve"
        ])
    );
    for (function, name) in [(2, "AuditFunction"), (3, "ApiFunction")] {
        let schedule = RESOURCES[name]["Properties"]["Events"]
            .as_object()
            .unwrap()
            .values()
            .find(|event| event["Type"] == "Schedule");
        let job = serde_json::from_str(schedule.unwrap()["Properties"]["Input"].as_str().unwrap())
            .unwrap();
        assert_eq!(
            functions[function].invoke(job).await["errorMessage"],
            Value::Null
        );
    }

    // Signing in to an account that is not verified reads the catalog.
    ann.administer(
        "cmd:aura.user.create",
        json!({ "email": "sam@example.com", "password": PASSWORD }),
    )
    .await
    .ok();
    User::sign_in(&url, "acme", "sam@example.com").await;
    let cookie = Browser::at(&url)
        .await
        .sign_in(&ann.email, PASSWORD)
        .await
        .headers["set-cookie"]
        .clone();
    assert!(
        cookie
            .to_str()
            .unwrap()
            .ends_with("; HttpOnly; SameSite=Lax; Secure; Path=/console"),
        "{cookie:?}"
    );

    // On data that does not name its key, as that of version 0.1.0, a function tests the key against the trail.
    let admin = u128::from_str_radix(&ann.id().replace('-', ""), 16).unwrap();
    let item = Item {
        stamp: Stamp::fresh(),
        body: [&[1, 16][..], &admin.to_be_bytes()].concat(),
    };
    let key = Partition {
        table: Table::Data,
        name: "/founded".into(),
        spread: true,
    }
    .key([0]);
    let unnamed = Write {
        key,
        expect: Expect::Anything,
        action: Action::Put {
            item,
            expires: None,
        },
    };
    data.commit([unnamed].into()).await.unwrap();
    client
        .create_secret()
        .name("OtherKey")
        .secret_string(KEY.to_uppercase())
        .send()
        .await
        .unwrap();
    assert!(
        failure(settings("test", "OtherKey"))
            .await
            .contains("data key is not the one")
    );
    let (name, program) = FUNCTIONS[0];
    Function::start(program, settings(name, "DataKey"))
        .await
        .invoke(json!({}))
        .await;

    let exchanges = [tables.take(), secrets.take()].concat();
    for (name, _) in FUNCTIONS {
        let used: BTreeSet<_> = exchanges
            .iter()
            .filter(|exchange| exchange.caller == name)
            .flat_map(|exchange| exchange.needs())
            .collect();
        assert_eq!(
            used,
            allowed(name),
            "{name} must be allowed just what it uses"
        );
    }

    let log: Vec<_> = functions.iter().flat_map(Function::log).collect();
    let line = log
        .iter()
        .find(|line| line["calls"][0]["call_id"] == rows[2]["id"])
        .unwrap();
    assert_eq!(
        [
            &line["request_id"],
            &line["gateway_request_id"],
            &line["function"]
        ],
        ["request-7", "gateway-9", "aura-api"]
    );
    let metrics = &line["_aws"]["CloudWatchMetrics"][0];
    assert!(
        line["_aws"]["Timestamp"].is_u64()
            && line[metrics["Dimensions"][0][0].as_str().unwrap()].is_string()
    );
    assert!(
        metrics["Metrics"]
            .as_array()
            .unwrap()
            .iter()
            .all(|metric| line[metric["Name"].as_str().unwrap()].is_number())
    );
    assert!(
        [PASSWORD, KEY, &ann.token, "Acme"]
            .iter()
            .all(|secret| !json!(log).to_string().contains(secret))
    );

    assert!(
        failure(settings("test", "Missing"))
            .await
            .contains("the secret Missing does not exist")
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium, Node.js and the MCP SDKs; .ci/run installs them and runs this"]
async fn the_journey_passes_through_the_functions() {
    let (dynamodb, mail) = (Emulator::dynamodb().await, crate::journey::mail_settings());
    store(&dynamodb.url, Tables::named("aura")).await;
    let settings = |name: &str, url: &str| {
        let own = [
            ("AURA_DATA_TABLE", "aura-data"),
            ("AURA_AUDIT_TABLE", "aura-audit"),
            ("AURA_SIGNING_KEY", KEY),
            ("AURA_DATA_KEY", KEY),
            ("AURA_FIRST_TENANT", "acme"),
            ("AURA_FIRST_ADMIN", crate::journey::ADMIN),
            ("AURA_FIRST_PASSWORD", PASSWORD),
            ("AURA_PUBLIC_URL", url),
        ];
        let mail = mail
            .iter()
            .filter(|_| name == "ApiFunction")
            .map(|(name, value)| (*name, value.as_str()));
        variables(
            environment(&dynamodb.url, name),
            &own.into_iter().chain(mail).collect::<Vec<_>>(),
        )
    };
    crate::journey::walk(&gateway(settings).await.0, &mail[0].1).await;
}

/// Why `aura-mcp` stops at init with these variables.
async fn failure(variables: Vec<(String, String)>) -> String {
    let function = Function::start(FUNCTIONS[1].1, variables).await;
    assert!(
        !function
            .process
            .lock()
            .await
            .wait()
            .await
            .unwrap()
            .success()
    );
    function.log().pop().unwrap()["cause"].to_string()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_missing_variable_or_table_fails_init() {
    let dynamodb = Emulator::dynamodb().await;
    store(&dynamodb.url, Tables::named("aura")).await;
    let own = [
        ("AURA_DATA_TABLE", "aura-data"),
        ("AURA_AUDIT_TABLE", "aura-audit"),
        ("AURA_SIGNING_KEY", KEY),
        ("AURA_DATA_KEY", KEY),
    ];
    let complete = variables(environment(&dynamodb.url, "test"), &own);
    for missing in own.map(|(name, _)| name).into_iter().chain(["AWS_REGION"]) {
        assert!(
            failure(
                complete
                    .iter()
                    .filter(|(name, _)| name != missing)
                    .cloned()
                    .collect()
            )
            .await
            .contains(missing)
        );
    }
    assert!(
        failure(variables(complete.clone(), &[("AURA_AUDIT_TABLE", "gone")]))
            .await
            .contains("the table gone")
    );
    assert!(
        failure(variables(complete, &[("AURA_SIGNING_KEY", "short")]))
            .await
            .contains("at least 32")
    );
}

/// The four functions behind the gateway, with Ann as the first admin and with these further variables.
async fn stack(dynamodb: &Emulator, more: &[(&str, &str)]) -> String {
    store(&dynamodb.url, Tables::named("aura")).await;
    let own = [
        ("AURA_DATA_TABLE", "aura-data"),
        ("AURA_AUDIT_TABLE", "aura-audit"),
        ("AURA_SIGNING_KEY", KEY),
        ("AURA_DATA_KEY", KEY),
        ("AURA_FIRST_TENANT", "acme"),
        ("AURA_FIRST_ADMIN", "ann@example.com"),
        ("AURA_FIRST_PASSWORD", PASSWORD),
    ];
    gateway(|name, _| variables(environment(&dynamodb.url, name), &[&own, more].concat()))
        .await
        .0
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_mail_setting_stops_only_mail() {
    let dynamodb = Emulator::dynamodb().await;
    let url = stack(
        &dynamodb,
        &[
            ("AURA_SMTP_URL", "not a URL"),
            ("AURA_MAIL_FROM", "aura@example.com"),
        ],
    )
    .await;
    let ann = User::sign_in(&url, "acme", "ann@example.com").await;
    ann.rest("get_current_context", json!({})).await.ok();
    ann.administer(
        "cmd:aura.user.invite",
        json!({ "email": "kim@example.com" }),
    )
    .await
    .error("upstream_failed");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_preflight_passes_the_gateway() {
    let api = &RESOURCES["Api"]["Properties"];
    assert!(
        api["CorsConfiguration"].is_null(),
        "the gateway would answer in place of the functions"
    );
    for (function, route) in [
        ("McpFunction", "Mcp"),
        ("AuthFunction", "OAuth"),
        ("AuthFunction", "Discovery"),
    ] {
        assert_eq!(
            RESOURCES[function]["Properties"]["Events"][route]["Properties"]["Method"],
            "ANY"
        );
    }
    let dynamodb = Emulator::dynamodb().await;
    let url = stack(&dynamodb, &[]).await;
    for path in [
        "/mcp",
        "/oauth/token",
        "/.well-known/oauth-authorization-server",
    ] {
        let request =
            crate::harness::http().request(reqwest::Method::OPTIONS, format!("{url}{path}"));
        let response = request
            .header("origin", "https://claude.ai")
            .send()
            .await
            .unwrap();
        assert_eq!(response.status(), 204);
        assert_eq!(response.headers()["access-control-allow-origin"], "*");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_shape_of_event_gets_the_local_answer() {
    let (dynamodb, mut cli) = (Emulator::dynamodb().await, Cli::new());
    cli.env = environment(&dynamodb.url, "test");
    let dev = cli.start(&["dev", "--dynamodb", "trial"]).await;
    let from_dev = dev.ready["lambda_env"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str().unwrap()));
    let function = Function::start(
        FUNCTIONS[1].1,
        variables(cli.env.clone(), &from_dev.collect::<Vec<_>>()),
    )
    .await;

    let (query, body) = (
        "model=crm_deal,crm_customer&read_only=true",
        r#"{"jsonrpc":"2.0","id":"é","method":"tools/list"}"#,
    );
    let local = dev
        .admin()
        .post(
            &format!("/mcp?{query}"),
            serde_json::from_str(body).unwrap(),
        )
        .await
        .ok();
    let headers = json!({ "authorization": format!("Bearer {}", dev.text("token")), "host": DOMAIN, "x-forwarded-host": "evil.example" });
    let plain = event("POST", "/mcp", query, headers.clone(), body);
    let (mut encoded, mut staged) = (
        event(
            "POST",
            "/mcp",
            query,
            headers.clone(),
            &BASE64_STANDARD.encode(body),
        ),
        event("POST", "/prod/mcp", query, headers.clone(), body),
    );
    encoded["isBase64Encoded"] = true.into();
    staged["requestContext"]["stage"] = "prod".into();
    let first_payload = json!({
        "version": "1.0", "path": "/mcp", "httpMethod": "POST", "headers": headers, "body": body, "isBase64Encoded": false,
        "queryStringParameters": { "model": "crm_deal,crm_customer", "read_only": "true" },
        "requestContext": { "domainName": DOMAIN, "stage": "prod", "httpMethod": "POST", "path": "/prod/mcp", "requestTimeEpoch": 0, "identity": {} },
    });
    for event in [plain, encoded, staged, first_payload] {
        let answer = function.invoke(event.clone()).await;
        assert_eq!(
            serde_json::from_str::<Value>(answer["body"].as_str().unwrap()).unwrap(),
            local,
            "{event}"
        );
    }
    let refused = function
        .invoke(event(
            "POST",
            "/mcp",
            "",
            json!({ "host": "evil.example" }),
            body,
        ))
        .await;
    assert!(
        refused["statusCode"] == 401
            && refused
                .to_string()
                .contains(&format!("https://{DOMAIN}/.well-known/")),
        "{refused}"
    );
    assert_eq!(
        function
            .invoke(event("GET", "/a b?é", "", json!({ "host": DOMAIN }), ""))
            .await["statusCode"],
        404
    );
    assert!(function.invoke(json!({ "job": "maintain" })).await["errorMessage"].is_string());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs moto_server from PyPI; .ci/run installs it and runs this"]
async fn rotating_signs_nobody_out_and_a_retired_key_stops_in_five_minutes() {
    let (moto, (store, _kept), clock) = (
        Emulator::secrets_manager().await,
        Backend::Sqlite.store().await,
        Arc::<TestClock>::default(),
    );
    let proxy = Proxy::to(&moto.url).await;
    let (client, through_proxy) = (
        aws_sdk_secretsmanager::Client::new(&sdk(&moto.url).await),
        sdk(&proxy.url).await,
    );
    let first = client
        .create_secret()
        .name("key")
        .secret_string(KEY)
        .send()
        .await
        .unwrap()
        .version_id
        .unwrap();
    let instance = async || {
        let (keys, seeds) = Keys::load(
            &through_proxy,
            Source::Stored("key".into()),
            Source::Given(KEY.into()),
            clock.clone(),
        )
        .await
        .unwrap();
        (
            keys,
            Aura::new(
                store.clone(),
                clock.clone(),
                aura_outbound::outbound(Default::default(), None),
                &seeds,
            )
            .unwrap(),
        )
    };
    let login = Login {
        tenant: "acme".parse().unwrap(),
        email: "ann@example.com".into(),
        password: PASSWORD.into(),
    };
    let sign_in = async |(keys, aura): &(Keys, Aura)| {
        keys.refresh(aura).await.unwrap();
        aura.login(&login, limits::LOGIN_LIFE, None)
            .await
            .unwrap()
            .token
    };
    let accepts = async |(keys, aura): &(Keys, Aura), token| {
        keys.refresh(aura).await.is_ok()
            && aura
                .session(token, aura_core::pipeline::Door::Rest, "")
                .await
                .is_ok()
    };
    let old = instance().await;
    old.1.found(&login).await.unwrap();
    let before = sign_in(&old).await;

    client
        .put_secret_value()
        .secret_id("key")
        .secret_string(KEY.to_uppercase())
        .send()
        .await
        .unwrap();
    let new = instance().await;
    let during = sign_in(&new).await;
    assert!(accepts(&new, &before).await && accepts(&old, &during).await);
    clock.advance("6m");
    let after = sign_in(&new).await;
    assert!(accepts(&old, &after).await && accepts(&old, &before).await);

    client
        .update_secret_version_stage()
        .secret_id("key")
        .version_stage("AWSPREVIOUS")
        .remove_from_version_id(first)
        .send()
        .await
        .unwrap();
    clock.advance("5m");
    assert!(!accepts(&old, &before).await && accepts(&old, &after).await);

    proxy.inject(|_| Some(Fault::Failed));
    clock.advance("4m 10s");
    assert!(accepts(&old, &after).await, "a short outage is ridden out");
    clock.advance("1m");
    assert!(
        !accepts(&old, &after).await,
        "a key that may have been retired is not trusted"
    );
}
