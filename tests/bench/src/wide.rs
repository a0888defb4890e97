//! Calls that are harder than the five, each beside a plain `get` in the same run.

use crate::Options;
use crate::aura::{self, Aura};
use crate::browser::Browser;
use crate::http::{Endpoint, text};
use crate::load::{self, Request};
use crate::local::{Customer, Work};
use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};
use std::time::Instant;

async fn row(
    options: &Options,
    endpoint: &Endpoint,
    label: &str,
    request: &dyn Fn() -> Request,
) -> Result<()> {
    let alone = load::run(endpoint, 1, options.seconds / 10.0, request).await?;
    let many = load::run(endpoint, 32, options.seconds / 2.5, request).await?;
    println!(
        "| {label} | {:.2} | {:.0} | {:.1} |",
        alone.milliseconds(50),
        many.per_second,
        many.milliseconds(99)
    );
    Ok(())
}

fn call(tool: &str, arguments: Json, expected: &str) -> Request {
    Request::mcp(tool, &arguments.to_string(), expected, 2)
}

pub async fn calls(options: &Options) -> Result<()> {
    let aura = Aura::start(options, &["examples/crm"], &[])?;
    let (ids, password, mut admin) = (
        aura.add_customers(options.records).await?,
        aura.password()?,
        aura.endpoint.connect().await?,
    );
    let row = async |label: &str, request: &dyn Fn() -> Request| {
        row(options, &aura.endpoint, label, request).await
    };
    let get_as = |token: &String| Request {
        token: Some(token.clone()),
        ..aura::request(Work::Get, &ids)
    };
    println!(
        "\n| Call | Median ms, 1 connection | Calls a second, 32 | p99 ms, 32 |\n|---|---|---|---|"
    );
    row("get", &|| aura::request(Work::Get, &ids)).await?;
    let api = text(
        &admin
            .administer(
                "cmd:aura.token.create",
                &json!({ "name": "bench" }),
                &password,
            )
            .await?,
        "/result/token",
    )?;
    row("get with an API token", &|| get_as(&api)).await?;
    let oauth = Browser::signed_in(&aura).await?.connect_client().await?;
    row("get with an OAuth token", &|| get_as(&oauth)).await?;
    let (login, sign_in) = (
        json!({ "tenant": "demo", "email": "admin@example.com", "password": password }).to_string(),
        "/api/auth/login",
    );
    let sign_in = || Request {
        path: sign_in.into(),
        body: login.clone(),
        expected: ("token".into(), 1),
        token: None,
    };
    let beside = async {
        row("get while 8 connections sign in", &|| {
            aura::request(Work::Get, &ids)
        })
        .await
    };
    tokio::try_join!(
        beside,
        load::run(&aura.endpoint, 8, options.seconds / 2.0 + 0.2, &sign_in)
    )?;
    let list = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
    row("`tools/list` of the CRM", &|| Request {
        path: "/mcp".into(),
        body: list.into(),
        expected: ("inputSchema".into(), 20),
        token: None,
    })
    .await?;
    let word = || Customer::word(fastrand::usize(..ids.len()), ids.len());
    row("`search`", &|| {
        call("search", json!({ "query": word() }), "Acme")
    })
    .await?;

    let mut cursor = Json::Null;
    for _ in 0..ids.len() / 200 {
        cursor = admin
            .call(
                "list:crm_customer",
                &json!({ "limit": 180, "fields": ["name"], "cursor": cursor }),
            )
            .await?
            .get("next_cursor")
            .cloned()
            .into();
    }
    row("a page nine tenths down the list", &|| {
        call("list_crm_customer", json!({ "cursor": cursor }), "Acme")
    })
    .await?;
    let hot = || {
        call(
            "cmd_customer_update",
            json!({ "id": ids.first(), "city": word() }),
            "Acme",
        )
    };
    row("update of one hot record", &hot).await?;
    let notes = || (0..300).map(|_| word()).collect::<Vec<_>>().join(" ");
    row("create with 300 searchable words", &|| {
        call(
            "cmd_customer_create",
            json!({ "name": "Long", "notes": notes() }),
            "Long",
        )
    })
    .await?;

    let seller = json!({ "email": "sam@example.com", "password": password, "roles": ["sales"] });
    let held = admin
        .json(
            "/api/in-person/cmd:aura.user.create",
            &json!({ "password": password, "arguments": seller }),
        )
        .await?;
    admin
        .json(
            &format!("/api/approvals/{}/approve", text(&held, "/approval/id")?),
            &json!({ "password": password }),
        )
        .await?;
    let sam = Some(admin.sign_in("demo", "sam@example.com", &password).await?);
    let deal = || {
        call(
            "cmd_deal_create",
            json!({ "title": "Deal", "customer": fastrand::choice(&ids), "amount": "5" }),
            "Deal",
        )
    };
    row("create with a reference and a sequence", &deal).await?;
    load::run(&aura.endpoint, 1, 0.1, &|| Request {
        token: sam.clone(),
        ..deal()
    })
    .await?;
    row("list under a row rule, with titles", &|| Request {
        token: sam.clone(),
        ..call("list_crm_deal", json!({}), "Acme")
    })
    .await?;
    in_a_vault(options).await?;
    backfill(options).await
}

async fn in_a_vault(options: &Options) -> Result<()> {
    let aura = Aura::start(options, &["examples/contacts"], &[])?;
    let vault = text(
        &aura
            .endpoint
            .connect()
            .await?
            .call("cmd:aura.vault.create", &json!({ "name": "Home" }))
            .await?,
        "/record/id",
    )?;
    let create = || {
        call(
            "cmd_contact_create",
            json!({ "vault_id": vault, "first_name": format!("Ana{}", fastrand::u16(..)) }),
            "Ana",
        )
    };
    row(options, &aura.endpoint, "create in a vault", &create).await?;
    row(options, &aura.endpoint, "list in a vault", &|| {
        call("list_contact", json!({ "vault_id": vault }), "Ana")
    })
    .await
}

async fn backfill(options: &Options) -> Result<()> {
    let (aura, folder) = (
        Aura::start(options, &["examples/crm"], &[])?,
        tempfile::tempdir_in(&options.target)?,
    );
    let records = aura.add_customers(options.records * 10).await?.len();
    crate::lambda::write_app(folder.path(), 0)?;
    let file = folder.path().join("crm.yaml");
    std::fs::write(
        &file,
        std::fs::read_to_string(&file)?.replace(
            "code: city, type: string",
            "code: city, type: string, indexed: true",
        ),
    )?;
    let (started, output) = (
        Instant::now(),
        aura.cli(&["apply", &folder.path().to_string_lossy()])
            .output()?,
    );
    ensure!(
        String::from_utf8(output.stdout)?.contains("Version 2 is live"),
        "the apply failed"
    );
    println!(
        "\nAn apply filled a new index on {records} records in {:.1} s.",
        started.elapsed().as_secs_f64()
    );
    Ok(())
}
