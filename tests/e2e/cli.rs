//! The `aura` command as processes: making an app, and running it with `aura dev`.

use crate::harness::{Cli, User, http};
use futures_util::future::join_all;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

/// The exit codes of the `aura` command.
pub mod exit {
    pub const FAILED: i32 = 1;
    pub const INVALID: i32 = 2;
    pub const DENIED: i32 = 3;
    pub const NOT_FOUND: i32 = 4;
    pub const CONFLICT: i32 = 5;
    pub const TRY_LATER: i32 = 6;
}

pub const CONTACTS_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/contacts");
const APP_FILE: &str = "app/app.yaml";

/// Makes the starter app in the folder `app`, and gives the text of its file.
async fn init_app(cli: &Cli) -> String {
    cli.run(&["init", "app"], "").await;
    std::fs::read_to_string(cli.path(APP_FILE)).unwrap()
}

fn with_a_typo(app: &str) -> String {
    app.replace("to_state: done", "to_state: dome")
}

#[tokio::test]
async fn init_makes_a_valid_app_and_overwrites_nothing() {
    let cli = Cli::new();
    init_app(&cli).await;
    cli.fails(exit::CONFLICT, &["init", "app"], "").await;
    assert_eq!(cli.json(&["validate", "app"]).await["commands"], 3);
}

#[tokio::test]
async fn an_app_with_a_typo_is_neither_valid_nor_served() {
    let cli = Cli::new();
    let app = init_app(&cli).await;
    cli.write(APP_FILE, with_a_typo(&app));
    let said = cli.fails(exit::INVALID, &["validate", "app"], "").await;
    assert!(said.contains("did you mean `done`?"), "{said}");
    let dev = ["dev", "app", "--port", "0", "--data", "new"];
    cli.fails(exit::INVALID, &dev, "").await;
}

#[tokio::test]
async fn validate_refuses_a_huge_file() {
    const FOUR_MB: usize = 4 << 20;
    let cli = Cli::new();
    let app = init_app(&cli).await;
    cli.write("huge.yaml", format!("{app}# {}\n", "x".repeat(FOUR_MB)));
    let said = cli
        .fails(exit::INVALID, &["validate", "huge.yaml"], "")
        .await;
    assert!(said.contains("the most is 4 MB"), "{said}");
}

#[tokio::test]
async fn a_second_dev_on_the_same_data_is_refused() {
    let cli = Cli::new();
    init_app(&cli).await;
    let _first = cli.start(&["dev", "app"]).await;
    let said = cli
        .fails(exit::FAILED, &["dev", "app", "--port", "0"], "")
        .await;
    assert!(said.contains("another Aura process"), "{said}");
}

#[tokio::test]
async fn dev_follows_edits_and_keeps_everything_across_restarts() {
    let cli = Cli::new();
    let app = init_app(&cli).await;
    let mut dev = cli.start(&["dev", "app"]).await;
    let task = r#"{"title": "Ship \u001b[2J it"}"#;
    cli.run(&["call", "cmd:task.create", task], "").await;

    cli.write(APP_FILE, app.replace("task.complete", "task.finish"));
    dev.says("Version 2 is live").await;
    cli.write(APP_FILE, with_a_typo(&app));
    assert!(dev.says("Still serving").await.contains("app.yaml:32:17"));

    dev.child.kill().await.unwrap();
    let restarted = cli.start(&["dev", "app"]).await;
    assert_eq!(restarted.text("password"), dev.text("password"));
    assert_eq!(restarted.text("token"), dev.text("token"));
    assert!(cli.run(&["tools"], "").await.contains("cmd:task.finish"));
    // The title's control character is printed escaped, so that it cannot clear the terminal.
    let tasks = cli.run(&["call", "list:task"], "").await;
    assert!(tasks.contains(r"Ship \u{1b}[2J it"), "{tasks}");

    #[cfg(unix)]
    assert_private(&cli.path("home"));
}

/// Asserts that only the owner can use `path` and what is inside it, lock files apart.
#[cfg(unix)]
fn assert_private(path: &std::path::Path) {
    use std::os::unix::fs::MetadataExt;
    const GROUP_AND_OTHERS: u32 = 0o077;
    if path.extension().is_none_or(|extension| extension != "lock") {
        let mode = path.metadata().unwrap().mode();
        assert_eq!(mode & GROUP_AND_OTHERS, 0, "{path:?}");
    }
    if path.is_dir() {
        for entry in std::fs::read_dir(path).unwrap() {
            assert_private(&entry.unwrap().path());
        }
    }
}

/// The lines that `aura dev` prints as it starts.
async fn banner(dev: &mut Child) -> Vec<String> {
    let mut lines = BufReader::new(dev.stdout.as_mut().unwrap()).lines();
    let mut printed = Vec::new();
    while let Some(line) = lines.next_line().await.unwrap() {
        if line.starts_with("Connect a client") {
            break;
        }
        printed.push(line);
    }
    printed
}

#[tokio::test]
async fn dev_prints_settings_that_can_be_pasted() {
    let cli = Cli::new();
    let mut dev = cli.command(&["dev", "--port", "0"]).spawn().unwrap();
    let printed = banner(&mut dev).await;
    let command = "  claude mcp add --transport http aura http://127.0.0.1:";
    assert!(printed.iter().any(|line| line.starts_with(command)));
    let settings: Vec<Value> = printed
        .iter()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    let list = json!({
        "jsonrpc": "2.0", "id": 1, "method": "tools/call",
        "params": { "name": "list_crm_customer" },
    });

    let over_stdio = &settings[0]["mcpServers"]["aura"];
    let mut desktop = Cli::new();
    for (name, value) in over_stdio["env"].as_object().unwrap() {
        desktop.set(name, value.as_str().unwrap());
    }
    let answer = desktop.run(&["mcp", "serve"], &list.to_string()).await;
    assert!(answer.contains("Acme Ltd"), "{answer}");

    let over_http = [
        &settings[1]["mcpServers"]["aura"],
        &settings[2]["servers"]["aura"],
    ];
    for server in over_http {
        let url = server["url"].as_str().unwrap();
        let authorization = server["headers"]["Authorization"].as_str().unwrap();
        let request = http().post(url).header("authorization", authorization);
        let response = request.json(&list).send().await.unwrap();
        assert!(response.text().await.unwrap().contains("Acme Ltd"));
    }
}

#[tokio::test]
async fn a_vault_is_found_by_its_name() {
    let cli = Cli::new();
    let dev = cli.start(&["dev", CONTACTS_FOLDER]).await;
    dev.admin()
        .call("cmd:aura.vault.create", json!({ "name": "Family" }))
        .await
        .ok();
    cli.run(&["vaults", "rename", "Family", "Kin"], "").await;
    let members = cli.run(&["vaults", "members", "Kin"], "").await;
    assert!(members.contains("admin@example.com  manager"), "{members}");
}

const KILLS: usize = 5;
const WRITERS: usize = 16;
const WRITES_BEFORE_A_KILL: usize = 60;
/// The customers that `aura dev` puts in its built-in app. One of them is archived.
const SAMPLE_CUSTOMERS: usize = 5;

async fn try_to_create_customer(admin: &User) -> reqwest::Result<Value> {
    let request = admin.request(reqwest::Method::POST, "/api/tools/cmd:customer.create");
    let response = request.json(&json!({ "name": "Load" })).send().await?;
    response.json().await
}

/// Creates customers until the server is gone, and gives the ids that it acknowledged.
async fn write_until_killed(admin: &User, progress: &UnboundedSender<()>) -> Vec<String> {
    let mut ids = Vec::new();
    while let Ok(answer) = try_to_create_customer(admin).await {
        ids.push(answer["record"]["id"].to_string());
        progress.send(()).unwrap();
    }
    ids
}

/// Starts a server, kills it `delay` after it is under load, and gives the ids that it acknowledged.
async fn kill_under_load(cli: &Cli, delay: Duration) -> Vec<String> {
    let mut dev = cli.start(&["dev"]).await;
    let admin = dev.admin();
    let (progress, mut acknowledgements) = unbounded_channel();
    let writers = join_all((0..WRITERS).map(|_| write_until_killed(&admin, &progress)));
    let kill = async {
        for _ in 0..WRITES_BEFORE_A_KILL {
            acknowledgements.recv().await;
        }
        tokio::time::sleep(delay).await;
        dev.child.kill().await.unwrap();
    };
    let (ids, ()) = tokio::join!(writers, kill);
    ids.concat()
}

async fn customer_ids(admin: &User, query: Value) -> BTreeSet<String> {
    let rows = admin.rows("list:crm_customer", query).await;
    let rows = rows.as_array().unwrap();
    rows.iter().map(|row| row["id"].to_string()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn killing_the_server_under_load_loses_nothing() {
    let cli = Cli::new();
    let mut acknowledged = BTreeSet::new();
    for round in 0..KILLS {
        let delay = Duration::from_millis(7 * round as u64);
        acknowledged.extend(kill_under_load(&cli, delay).await);
    }
    assert!(acknowledged.len() >= KILLS * WRITES_BEFORE_A_KILL);

    let dev = cli.start(&["dev"]).await;
    let admin = dev.admin();
    let stored = customer_ids(&admin, json!({ "limit": 200 })).await;
    assert!(acknowledged.is_subset(&stored));

    // The trail, the word index and the counters all agree with the records.
    let rows = admin
        .audit(json!({ "command_code": "cmd:customer.create" }))
        .await;
    let audited: BTreeSet<_> = rows
        .iter()
        .map(|row| row["changes"][0]["id"].to_string())
        .collect();
    assert_eq!(audited, stored);
    let found = customer_ids(&admin, json!({ "keyword": "load", "limit": 200 })).await;
    assert_eq!(found.len() + SAMPLE_CUSTOMERS, stored.len());
    let by_status = admin.rows("nq:customers_by_status", json!({})).await;
    assert_eq!(by_status[0]["customers"], stored.len() - 1);
}
