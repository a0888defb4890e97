//! The `aura` command, as processes.

use crate::harness::{Cli, PASSWORD, User, column, http};
use futures_util::future::join_all;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::time::Duration;

#[tokio::test]
async fn dev_follows_edits_and_keeps_everything_across_restarts() {
    let cli = Cli::new();
    cli.run(&["init", "app"], "").await;
    cli.fails(5, &["init", "app"], "").await;
    assert_eq!(cli.json(&["validate", "app"]).await["commands"], 3);
    let mut dev = cli.start(&["dev", "app"]).await;
    cli.run(
        &[
            "call",
            "cmd:task.create",
            r#"{"title": "Ship \u001b[2J it"}"#,
        ],
        "",
    )
    .await;
    assert!(
        cli.fails(1, &["dev", "app", "--port", "0"], "")
            .await
            .contains("another Aura process")
    );

    let (file, good) = (
        cli.path("app/app.yaml"),
        std::fs::read_to_string(cli.path("app/app.yaml")).unwrap(),
    );
    std::fs::write(&file, good.replace("task.complete", "task.finish")).unwrap();
    dev.says("Version 2 is live").await;
    std::fs::write(&file, good.replace("to_state: done", "to_state: dome")).unwrap();
    assert!(dev.says("Still serving").await.contains("app.yaml:32:17"));
    assert!(
        cli.fails(2, &["validate", "app"], "")
            .await
            .contains("did you mean `done`?")
    );
    cli.write("huge.yaml", format!("{good}# {}\n", "x".repeat(4 << 20)));
    assert!(
        cli.fails(2, &["validate", "huge.yaml"], "")
            .await
            .contains("the most is 4 MB")
    );

    dev.child.kill().await.unwrap();
    let again = cli.start(&["dev", "app"]).await;
    assert_eq!(
        [again.text("password"), again.text("token")],
        [dev.text("password"), dev.text("token")]
    );
    assert!(cli.run(&["tools"], "").await.contains("cmd:task.finish"));
    assert!(
        cli.run(&["call", "list:task"], "")
            .await
            .contains(r"Ship \u{1b}[2J it")
    );
    cli.fails(2, &["dev", "app", "--port", "0", "--data", "new"], "")
        .await;

    #[cfg(unix)]
    for file in walk(&cli.path("home"))
        .iter()
        .filter(|file| file.extension().is_none_or(|extension| extension != "lock"))
    {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o077,
            0,
            "{file:?}"
        );
    }
}

#[cfg(unix)]
fn walk(path: &std::path::Path) -> Vec<std::path::PathBuf> {
    let inside = std::fs::read_dir(path)
        .into_iter()
        .flatten()
        .flat_map(|entry| walk(&entry.unwrap().path()));
    inside.chain([path.to_owned()]).collect()
}

#[tokio::test]
async fn dev_prints_settings_that_can_be_pasted() {
    use tokio::io::AsyncBufReadExt;
    let cli = Cli::new();
    let mut child = cli.command(&["dev", "--port", "0"]).spawn().unwrap();
    let (mut lines, mut printed) = (
        tokio::io::BufReader::new(child.stdout.take().unwrap()).lines(),
        Vec::new(),
    );
    while let Some(line) = lines
        .next_line()
        .await
        .unwrap()
        .filter(|line| !line.starts_with("Connect a client"))
    {
        printed.push(line);
    }
    assert!(
        printed.iter().any(
            |line| line.starts_with("  claude mcp add --transport http aura http://127.0.0.1:")
        )
    );
    let settings: Vec<Value> = printed
        .iter()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    let mut desktop = Cli::new();
    settings[0]["mcpServers"]["aura"]["env"]
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| desktop.set(name, value.as_str().unwrap()));
    let list = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "list_crm_customer" } });
    assert!(
        desktop
            .run(&["mcp", "serve"], &list.to_string())
            .await
            .contains("Acme Ltd")
    );
    for server in [
        &settings[1]["mcpServers"]["aura"],
        &settings[2]["servers"]["aura"],
    ] {
        let request = http().post(server["url"].as_str().unwrap()).header(
            "authorization",
            server["headers"]["Authorization"].as_str().unwrap(),
        );
        assert!(
            request
                .json(&list)
                .send()
                .await
                .unwrap()
                .text()
                .await
                .unwrap()
                .contains("Acme Ltd")
        );
    }
}

#[tokio::test]
async fn a_team_is_set_up_on_serve() {
    let (mut admin, mut max) = (Cli::new(), Cli::new());
    assert!(
        admin
            .fails(2, &["serve", "--port", "0"], "")
            .await
            .contains("--admin EMAIL")
    );
    let server = admin
        .start(&["serve", "--tenant", "acme", "--admin", "ann@example.com"])
        .await;
    let (url, crm) = (
        server.text("url"),
        concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/crm"),
    );
    let login = |user| {
        [
            "login",
            "--url",
            url,
            "--tenant",
            "acme",
            "--user",
            user,
            "--password-stdin",
        ]
    };
    admin.fails(3, &login("ann@example.com"), "wrong").await;
    admin
        .run(
            &login("ann@example.com"),
            &format!("{}\n", server.text("password")),
        )
        .await;

    assert!(
        admin
            .run(&["apply", crm, "--dry-run"], "")
            .await
            .contains("created command customer.query")
    );
    assert!(
        admin
            .fails(3, &["apply", crm], "")
            .await
            .contains("AURA_PASSWORD")
    );
    admin.set("AURA_PASSWORD", server.text("password"));
    assert!(
        admin
            .run(&["apply", crm], "")
            .await
            .contains("Version 1 is live.")
    );
    admin
        .run(
            &[
                "users",
                "create",
                "max@example.com",
                "--role",
                "viewer",
                "--password-stdin",
            ],
            PASSWORD,
        )
        .await;
    admin
        .run(&["users", "set-roles", "max@example.com", "manager"], "")
        .await;
    admin.run(&["tenants", "create", "beta"], "").await;
    assert_eq!(
        column(&admin.json(&["tenants", "list"]).await["rows"], "name"),
        json!(["acme", "beta"])
    );
    User::login(url, "beta", "ann@example.com", server.text("password"))
        .await
        .ok();

    max.run(&login("max@example.com"), PASSWORD).await;
    max.set("AURA_PASSWORD", PASSWORD);
    let id = max
        .json(&["call", "cmd:customer.create", r#"{"name": "A"}"#])
        .await["record"]["id"]
        .take();
    let held = max
        .json(&[
            "call",
            "cmd:customer.set_credit",
            &json!({ "id": id, "credit_limit": "5" }).to_string(),
        ])
        .await;
    let approval = held["approval"]["id"].as_str().unwrap();
    max.fails(3, &["approvals", "approve", approval], "").await;
    assert!(
        admin
            .run(&["approvals", "list"], "")
            .await
            .contains(approval)
    );
    assert!(
        admin
            .run(&["approvals", "show", approval], "")
            .await
            .contains("credit_limit: (empty) -> 5.00")
    );
    assert_eq!(
        admin.json(&["approvals", "approve", approval]).await["status"],
        "executed"
    );

    max.fails(2, &["call", "cmd:customer.create", "{"], "")
        .await;
    max.fails(4, &["call", "../auth/login"], "").await;
    max.fails(
        5,
        &[
            "call",
            "cmd:customer.delete",
            &json!({ "id": id }).to_string(),
        ],
        "",
    )
    .await;
    let failures = admin
        .json(&[
            "audit",
            "--user",
            "max@example.com",
            "--success",
            "false",
            "--since",
            "1h",
        ])
        .await;
    assert_eq!(
        column(&failures["rows"], "command_code"),
        json!([
            "cmd:customer.delete",
            "../auth/login",
            "cmd:aura.approval.approve"
        ])
    );

    admin
        .run(&["users", "disable", "max@example.com"], "")
        .await;
    let refused = max.output(&["tools", "--json"], "").await;
    assert_eq!(
        serde_json::from_slice::<Value>(&refused.stdout).unwrap()["error"]["code"],
        "unauthenticated"
    );
    admin.set("AURA_API_URL", &url.replace("127.0.0.1", "localhost"));
    assert!(
        admin
            .fails(3, &["tools"], "")
            .await
            .contains("The saved sign-in is for")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn killing_the_server_under_load_loses_nothing() {
    let (cli, mut acknowledged) = (Cli::new(), BTreeSet::new());
    for round in 0..5 {
        let mut dev = cli.start(&["dev"]).await;
        let (admin, (progress, mut seen)) = (dev.admin(), tokio::sync::mpsc::unbounded_channel());
        let write = async |_| {
            let request = || {
                admin
                    .request(reqwest::Method::POST, "/api/tools/cmd:customer.create")
                    .json(&json!({ "name": "Load" }))
            };
            let mut ids = Vec::new();
            while let Ok(answer) = async { request().send().await?.json::<Value>().await }.await {
                ids.push(answer["record"]["id"].to_string());
                progress.send(()).unwrap();
            }
            ids
        };
        let kill = async {
            for _ in 0..60 {
                seen.recv().await;
            }
            tokio::time::sleep(Duration::from_millis(round * 7)).await;
            dev.child.kill().await.unwrap();
        };
        acknowledged.extend(
            tokio::join!(join_all((0..16).map(write)), kill)
                .0
                .into_iter()
                .flatten(),
        );
    }

    let dev = cli.start(&["dev"]).await;
    let ids = |rows: Value| {
        rows.as_array()
            .unwrap()
            .iter()
            .map(|row| row["id"].to_string())
            .collect::<BTreeSet<_>>()
    };
    let stored = ids(dev
        .admin()
        .rows("list:crm_customer", json!({ "limit": 200 }))
        .await);
    let rows = dev
        .admin()
        .audit(json!({ "command_code": "cmd:customer.create" }))
        .await;
    assert!(acknowledged.len() >= 300 && acknowledged.is_subset(&stored));
    assert_eq!(
        ids(rows.iter().map(|row| row["changes"][0].clone()).collect()),
        stored
    );
    assert_eq!(
        ids(dev
            .admin()
            .rows(
                "list:crm_customer",
                json!({ "keyword": "load", "limit": 200 })
            )
            .await)
        .len()
            + 5,
        stored.len()
    );
    assert_eq!(
        dev.admin().rows("nq:customers_by_status", json!({})).await[0]["customers"],
        stored.len() - 1
    );
}

#[tokio::test]
async fn a_runaway_agent_is_undone_and_the_trail_is_proved() {
    let mut cli = Cli::new();
    let mut dev = cli.start(&["dev"]).await;
    cli.set("AURA_PASSWORD", dev.text("password"));
    let token = cli
        .json(&["tokens", "create", "bot", "--max-writes", "100"])
        .await["token"]
        .take();
    let (admin, bot) = (
        dev.admin(),
        User::with_token(dev.text("url"), "", token.as_str().unwrap()),
    );
    let names = async || column(&admin.rows("list:crm_customer", json!({})).await, "name");
    let (before, known) = (
        names().await,
        column(&admin.rows("list:crm_customer", json!({})).await, "id"),
    );

    let junk = bot
        .call("cmd:customer.create", json!({ "name": "Junk" }))
        .await
        .id();
    bot.call(
        "cmd:deal.create",
        json!({ "title": "Junk", "customer": junk, "amount": 1 }),
    )
    .await
    .ok();
    for (id, name) in [
        (&json!(junk), "More junk"),
        (&known[4], "One"),
        (&known[4], "Two"),
        (&known[1], "Kept"),
    ] {
        bot.call("cmd:customer.update", json!({ "id": id, "name": name }))
            .await
            .ok();
    }
    for _ in 0..2 {
        let made = bot
            .call(
                "cmd:customer.create",
                json!({ "name": "Twice", "email": "twice@example.com" }),
            )
            .await
            .ok();
        bot.call("cmd:aura.undo", json!({ "call_id": made["call_id"] }))
            .await
            .ok();
    }
    let deletion = bot
        .call("cmd:customer.delete", json!({ "id": known[4] }))
        .await
        .held();
    cli.run(&["approvals", "approve", &deletion], "").await;
    let mended = admin
        .call(
            "cmd:customer.update",
            json!({ "id": known[1], "name": before[1] }),
        )
        .await
        .ok();

    let all = ["undo", "--token", "bot", "--since", "1h", "--json"];
    let preview = cli.json(&[&all[..5], &["--dry-run"]].concat()).await;
    assert_ne!(names().await, before);
    let output = cli.output(&all, "").await;
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), names().await), (Some(5), before));
    assert_eq!(
        [&preview["undone"], &preview["skipped"]],
        [&report["undone"], &report["skipped"]]
    );
    assert!(
        report["undone"].as_array().unwrap().len() == 10
            && report["skipped"][0]["reason"]
                .as_str()
                .unwrap()
                .contains("`name`")
    );
    assert!(
        cli.run(&["undo", mended["call_id"].as_str().unwrap()], "")
            .await
            .starts_with("Undid cmd:customer.update.")
    );
    assert!(
        cli.run(&["audit", "--record", known[4].as_str().unwrap()], "")
            .await
            .contains("name: One -> Two")
    );
    cli.run(&["tokens", "revoke", "bot"], "").await;
    assert_eq!(
        cli.run(&["audit", "export", "--token", "bot"], "")
            .await
            .lines()
            .count(),
        12
    );
    cli.fails(4, &["undo", "--token", "bto", "--since", "1h"], "")
        .await;

    cli.run(&["audit", "seal"], "").await;
    assert!(
        cli.run(&["audit", "verify"], "")
            .await
            .starts_with("The trail is intact.")
    );
    dev.child.kill().await.unwrap();
    let database = rusqlite::Connection::open(cli.path("home/dev/built-in/aura.db")).unwrap();
    let row = "SELECT key FROM items WHERE instr(body, CAST('\"name\":\"Kept\"' AS BLOB)) AND instr(key, CAST('/audit' AS BLOB))";
    assert_eq!(
        database
            .execute(&format!("DELETE FROM items WHERE key = ({row})"), [])
            .unwrap(),
        1
    );
    let _dev = cli.start(&["dev"]).await;
    let output = cli.output(&["audit", "verify"], "").await;
    assert!(
        output.status.code() == Some(5)
            && String::from_utf8(output.stdout)
                .unwrap()
                .contains("rows were removed: 1")
    );
}
