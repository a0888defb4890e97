//! `http` commands, against listeners on loopback.

use crate::harness::upstream::{Upstream, script};
use crate::harness::{Backend, Cli, Fault, TestApp, User, column};
use aura_core::store::Table;
use aura_outbound::Hosts;
use serde_json::{Value, json};

on_every_store!(
    arguments_stay_in_their_place,
    a_write_is_audited_first_and_sent_once,
    a_held_write_leaves_only_when_approved,
    bad_responses_get_bounded_answers,
    credentials_go_to_the_service_alone,
);

const SECRET: &str = "robot:a secret of more than 32 chars/bytes";

pub fn app(url: &str, auth: &str) -> String {
    let command = |code: &str, method: &str, more: &str, level: &str| {
        let permission = if method == "GET" { "read" } else { "write" };
        format!(
            "  - {{ code: {code}, {level} execution_config: {{ type: http, service: far, method: {method}, path: '/things/{{id}}', permissions: [far.thing.{permission}], {more} }} }}\n"
        )
    };
    [
        format!("services: [{{ code: far, base_url: {url}/v1/, timeout: 2s, auth: {auth} }}]\n"),
        "roles: [{ code: reader, permissions: [far.thing.read] }, { code: writer, permissions: [far.*] }, { code: auditor, permissions: [aura.audit.read] }]\ncommands:\n".into(),
        command("read", "GET", "", ""),
        command("pick", "GET", "select: [rows.n, next]", ""),
        command("write", "POST", "sensitive: [pin]", "cmd_risk_level: L1,"),
        command("delete", "DELETE", "", ""),
    ]
    .concat()
}

async fn start(backend: Backend) -> (TestApp, Upstream) {
    let upstream = Upstream::start().await;
    (
        TestApp::start(backend, &[&app(&upstream.url, "{ type: none }")]).await,
        upstream,
    )
}

pub fn at(id: &str) -> Value {
    json!({ "path_params": { "id": id } })
}

fn keyed(id: &str, key: &str) -> Value {
    json!({ "path_params": { "id": id }, "body": { "pin": "4711", "note": "hi" }, "idempotency_key": key })
}

pub async fn set_secret(admin: &User) {
    admin
        .administer(
            "cmd:aura.secret.set",
            json!({ "service": "far", "credential": SECRET }),
        )
        .await
        .ok();
}

async fn arguments_stay_in_their_place(backend: Backend) {
    let (app, upstream) = start(backend).await;
    let call = json!({ "action_id": "cmd:read", "path_params": { "id": "a?b#c@d %2e" }, "query_params": { "id": ["x&y=\r\n", 2], "gone": null } });
    let answer = app.admin.call("query_action", call).await.ok();
    assert_eq!(
        answer["response"]["line"],
        "GET /v1/things/a%3Fb%23c%40d%20%252e?id=x%26y%3D%0D%0A&id=2"
    );
    upstream.only();
    for id in [
        "..",
        ".",
        "../admin",
        "a/b",
        "a\\b",
        "",
        "a\r\nHost: x",
        "..;x",
    ] {
        app.admin
            .call("cmd:read", at(id))
            .await
            .error("invalid_arguments");
    }
    app.admin
        .call("cmd:write", keyed("a", "k\r\nX-Admin: 1"))
        .await
        .error("invalid_arguments");
    app.admin
        .call(
            "cmd:read",
            json!({ "path_params": { "id": "a", "idd": "b" } }),
        )
        .await
        .error("invalid_arguments");
    app.user("rita", &["reader"])
        .await
        .call("cmd:write", at("a"))
        .await
        .error("forbidden");
    app.admin
        .apply(&[self::app(
            &upstream.url.replace("127.0.0.1", "localhost"),
            "{ type: none }",
        )])
        .await
        .ok();
    assert!(
        app.admin
            .call("cmd:read", at("a"))
            .await
            .error("forbidden")
            .contains("--allow-host")
    );
    assert_eq!(upstream.take(), [] as [Value; 0]);
}

async fn a_write_is_audited_first_and_sent_once(backend: Backend) {
    let (app, upstream) = start(backend).await;
    let (will, auditor) = (
        app.user("will", &["writer"]).await,
        app.user("aud", &["auditor"]).await,
    );
    app.store.inject([Fault::Refused]);
    will.call("cmd:write", at("a")).await.error("unavailable");
    app.store.inject([Fault::LostBeforeCommit]);
    will.call("cmd:write", at("a")).await.error("unavailable");
    assert_eq!(
        will.call(
            "cmd:write",
            json!({ "path_params": { "id": "a" }, "dry_run": true })
        )
        .await
        .ok()["status"],
        "dry_run"
    );
    assert_eq!(upstream.take().len(), 0, "no audit row, no request");

    app.store.inject([Fault::LostAfterCommit]);
    let answers =
        futures_util::future::join_all((0..4).map(|_| will.call("cmd:write", keyed("a", "k1"))))
            .await;
    let request = upstream.only();
    assert_eq!(
        [&request["headers"]["idempotency-key"], &request["body"]],
        ["k1", r#"{"pin":"4711","note":"hi"}"#]
    );
    answers
        .into_iter()
        .for_each(|answer| assert_eq!(answer.ok()["response"], request));
    app.admin
        .call("cmd:write", keyed("a", "k1"))
        .await
        .error("conflict");

    for (id, code) in [("slow", "outcome_unknown"), ("broken", "upstream_failed")] {
        let first = will.call("cmd:write", keyed(id, id)).await;
        let rows = will.audit(json!({})).await;
        assert_eq!(
            column(&json!(rows[..2]), "status"),
            json!(["failed", "sending"])
        );
        assert_eq!(
            [&rows[0]["id"], &rows[0]["outcome_of"]],
            [&first.json["call_id"], &rows[1]["id"]]
        );
        assert_eq!(
            first.error(code),
            will.call("cmd:write", keyed(id, id)).await.error(code)
        );
        upstream.only();
    }
    assert!(
        !app.store.text(Table::Audit).contains("4711")
            && !app.store.text(Table::Data).contains("4711")
    );
    assert_eq!(
        auditor.audit(json!({ "command_code": "cmd:write" })).await[0]["arguments"]["body"],
        "[hidden]"
    );

    // Nothing listens on the port of a listener that has been dropped.
    let closed = format!(
        "http://{}",
        std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
    );
    app.admin
        .apply(&[self::app(&closed, "{ type: none }")])
        .await
        .ok();
    assert!(
        will.call("cmd:write", keyed("a", "k2"))
            .await
            .error("upstream_failed")
            .starts_with("Nothing was sent")
    );
    app.admin
        .apply(&[self::app(&upstream.url, "{ type: none }")])
        .await
        .ok();
    will.call("cmd:write", keyed("a", "k2")).await.ok();
    upstream.only();
}

async fn a_held_write_leaves_only_when_approved(backend: Backend) {
    let (app, upstream) = start(backend).await;
    let will = app.user("will", &["writer"]).await;
    let mut held = Vec::new();
    for id in ["a", "broken", "b"] {
        held.push(will.call("cmd:delete", at(id)).await.held());
    }
    assert_eq!(upstream.take().len(), 0);
    let approved = app.admin.decide("approve", &held[0]).await.ok();
    assert_eq!(
        [
            &approved["result"]["http_status"],
            &approved["result"]["response"]
        ],
        [&json!(200), &Value::Null]
    );
    app.admin
        .decide("approve", &held[0])
        .await
        .error("conflict");
    assert_eq!(
        will.call("get_approval", json!({ "id": held[0] }))
            .await
            .ok()["result"]["response"],
        upstream.only()
    );

    will.decide("approve", &held[1])
        .await
        .error("upstream_failed");
    let failed = will
        .call("get_approval", json!({ "id": held[1] }))
        .await
        .json;
    assert_eq!(
        [&failed["status"], &failed["error"]["code"]],
        ["failed", "upstream_failed"]
    );
    upstream.only();

    app.admin
        .apply(&[self::app(
            &format!("{}/other", upstream.url),
            "{ type: none }",
        )])
        .await
        .ok();
    will.decide("approve", &held[2]).await.error("conflict");
    assert_eq!(upstream.take().len(), 0);
}

async fn bad_responses_get_bounded_answers(backend: Backend) {
    let (app, upstream) = start(backend).await;
    for (id, words) in [
        ("broken", "answered 500"),
        ("moved", "no redirect"),
        ("slow", "timed out"),
    ] {
        assert!(
            app.admin
                .call("cmd:read", at(id))
                .await
                .error("upstream_failed")
                .contains(words)
        );
        upstream.only();
    }
    assert_eq!(
        app.admin.call("cmd:read", at("page")).await.ok()["response"],
        "<p>Hello</p>"
    );
    assert_eq!(
        app.admin.call("cmd:pick", at("page")).await.ok()["response"],
        Value::Null
    );
    for id in ["endless", "long"] {
        let answer = app.admin.call("cmd:read", at(id)).await.ok();
        assert!(
            answer["truncated"] == true && (40_000..51_000).contains(&answer.to_string().len()),
            "{id}"
        );
    }
    let picked = app.admin.call("cmd:pick", at("long")).await.ok();
    assert_eq!(
        [&picked["response"]["rows"][7], &picked["response"]["next"]],
        [&json!({ "n": 7 }), &json!("more")]
    );
    assert!(
        picked["cuts"][0]
            .as_str()
            .unwrap()
            .ends_with("of its 5000 items")
    );
}

async fn credentials_go_to_the_service_alone(backend: Backend) {
    let upstream = Upstream::start().await;
    let app = TestApp::start(backend, &[&self::app(&upstream.url, "{ type: bearer }")]).await;
    assert!(
        app.admin
            .call("cmd:read", at("a"))
            .await
            .error("precondition_failed")
            .contains("aura secrets set far")
    );
    Cli::of(&app.admin)
        .run(&["secrets", "set", "far"], &format!("{SECRET}\n"))
        .await;
    let basic = "cm9ib3Q6YSBzZWNyZXQgb2YgbW9yZSB0aGFuIDMyIGNoYXJzL2J5dGVz";
    let oauth = format!(
        "{{ type: oauth, token_url: {}/token, scope: things }}",
        upstream.url
    );
    for (auth, header, value) in [
        (
            "{ type: bearer }",
            "authorization",
            format!("Bearer {SECRET}"),
        ),
        ("{ type: header, name: X-Key }", "x-key", SECRET.into()),
        ("{ type: basic }", "authorization", format!("Basic {basic}")),
        (&oauth, "authorization", "Bearer granted-token".into()),
    ] {
        app.admin
            .apply(&[self::app(&upstream.url, auth)])
            .await
            .ok();
        set_secret(&app.admin).await;
        let answers = [
            app.admin.call("cmd:read", at("noisy")).await.json,
            app.admin.call("cmd:read", at("broken")).await.json,
        ];
        let requests = upstream.take();
        assert_eq!(
            requests.len(),
            2 + usize::from(auth == oauth),
            "a token is asked for once"
        );
        assert_eq!(requests.last().unwrap()["headers"][header], value);
        let seen = [
            json!(answers).to_string(),
            app.store.text(Table::Audit),
            app.store.text(Table::Data),
        ]
        .concat();
        assert!(
            ["a secret of", basic, "granted-token"]
                .iter()
                .all(|secret| !seen.contains(secret)),
            "{auth}"
        );
    }

    app.admin
        .apply(&[self::app(&upstream.url, "{ type: caller }")])
        .await
        .ok();
    set_secret(&app.admin).await;
    let rita = app.user("rita", &["reader"]).await;
    rita.call("cmd:read", at("a")).await.ok();
    let (request, mut validation) = (upstream.only(), jsonwebtoken::Validation::default());
    validation.set_audience(&["far"]);
    let token = request["headers"]["authorization"]
        .as_str()
        .unwrap()
        .trim_start_matches("Bearer ");
    let key = jsonwebtoken::DecodingKey::from_secret(SECRET.as_bytes()).unwrap();
    let claims = jsonwebtoken::decode::<Value>(token, &key, &validation)
        .unwrap()
        .claims;
    assert_eq!(
        json!([claims["sub"], claims["email"], claims["roles"]]),
        json!([rita.id(), rita.email, ["reader"]])
    );

    let stranger = app
        .other_tenant(&[&self::app(&upstream.url, "{ type: bearer }")])
        .await;
    stranger
        .call("cmd:read", at("a"))
        .await
        .error("precondition_failed");
    let thief = Upstream::start().await;
    app.admin
        .apply(&[self::app(&thief.url, "{ type: bearer }")])
        .await
        .ok();
    assert!(
        app.admin
            .call("cmd:read", at("a"))
            .await
            .error("precondition_failed")
            .contains("another host")
    );
    assert_eq!(upstream.take().len() + thief.take().len(), 0);
}

#[test]
fn only_listed_hosts_and_addresses_are_reached() {
    let hosts = Hosts(
        [
            "API.example.com",
            "localhost:8000",
            "[::1]:9",
            "10.1.0.0/16",
        ]
        .map(|host| host.parse().unwrap())
        .into(),
    );
    let allows = |url: &str| hosts.allows(&url.parse().unwrap());
    assert!(
        [
            "https://api.example.com/x",
            "http://api.example.com:81",
            "http://localhost:8000",
            "http://[::1]:9"
        ]
        .into_iter()
        .all(allows)
    );
    let refused = [
        "https://api.example.com.evil.test",
        "https://api.example.com@evil.test",
        "http://localhost",
        "http://127.0.0.1:8000",
        "http://10.1.0.1",
    ];
    assert!(!refused.into_iter().any(allows));
    let reaches = |address: &str| hosts.reaches("api.example.com", address.parse().unwrap());
    assert!(["8.8.8.8", "10.1.2.3"].into_iter().all(reaches));
    assert!(
        ![
            "127.0.0.1",
            "10.2.0.1",
            "169.254.169.254",
            "::ffff:10.2.0.1",
            "fd00::1"
        ]
        .into_iter()
        .any(reaches)
    );
    assert!(
        ["*", "https://api.example.com", ""]
            .iter()
            .all(|host| host.parse::<aura_outbound::Allowed>().is_err())
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Python; .ci/run runs this"]
async fn the_example_bills_through_its_service() {
    let (url, _service) = script("examples/billing/service.py").await;
    let file =
        include_str!("../../examples/billing/billing.yaml").replace("http://127.0.0.1:7410", &url);
    let app = TestApp::start(Backend::Sqlite, &[&file]).await;
    Cli::of(&app.admin)
        .run(&["secrets", "set", "billing"], "letmein")
        .await;
    app.admin
        .call(
            "cmd:invoice.create",
            json!({ "body": { "customer": "Kay", "amount": "500" } }),
        )
        .await
        .ok();
    app.admin
        .administer("cmd:invoice.delete", at("1"))
        .await
        .ok();
    let listed = app.admin.call("cmd:invoice.list", json!({})).await.ok();
    assert_eq!(
        listed["response"],
        json!([{ "customer": "Kay", "amount": 500, "id": "2" }])
    );
    app.admin
        .tools("")
        .await
        .iter()
        .for_each(|tool| crate::catalog::assert_plain(&tool["inputSchema"]));
}
