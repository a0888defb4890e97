//! The local server as a process: killed, stopped, out of disk, overloaded and backed up.

use crate::harness::upstream::Upstream;
use crate::harness::{Answer, Cli, User};
use crate::services;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::Child;

const DEV: [&str; 3] = ["dev", "--data", "data"];
const SERVE: [&str; 3] = ["serve", "--data", "data"];

/// The id of the new customer, if the server acknowledges it.
async fn try_to_create(admin: &User, city: &str) -> Option<String> {
    let request = admin
        .request(Method::POST, "/api/tools/cmd:customer.create")
        .json(&json!({ "name": "Kept", "city": city }));
    let response = request.send().await.ok()?;
    let answer: Value = response.json().await.ok()?;
    Some(answer["record"]["id"].as_str()?.to_owned())
}

/// Creates customers on several connections until each fails, and gives the ids that were
/// acknowledged.
async fn create_until_it_fails(admin: &User, city: &str) -> Vec<String> {
    const CONNECTIONS: usize = 4;
    let connection = async |_| {
        let mut ids = Vec::new();
        while let Some(id) = try_to_create(admin, city).await {
            ids.push(id);
        }
        ids
    };
    join_all((0..CONNECTIONS).map(connection)).await.concat()
}

/// Serves `folder`, and checks that it has every acknowledged record, with its index entries, its
/// count and its audit row.
async fn assert_whole(cli: &Cli, folder: &str, acknowledged: &[String]) {
    // The built-in CRM starts with these.
    const SAMPLE_CUSTOMERS: usize = 5;
    let server = cli.start(&["dev", "--data", folder]).await;
    let admin = server.admin();
    let search = json!({ "keyword": "kept", "fields": ["name"], "limit": 200 });
    let rows = admin.rows("list:crm_customer", search).await;
    let stored: BTreeSet<_> = rows
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["id"].as_str().unwrap())
        .collect();
    assert!(!acknowledged.is_empty());
    for id in acknowledged {
        assert!(stored.contains(id.as_str()), "{id} was lost");
    }

    let customers = stored.len() + SAMPLE_CUSTOMERS;
    let counting = json!({ "with_total": true, "limit": 1 });
    let page = admin.call("list:crm_customer", counting).await.ok();
    assert_eq!(page["total"], customers);
    let creates = json!({ "command_code": "cmd:customer.create", "success": true });
    assert_eq!(admin.audit(creates).await.len(), customers);
    let report = admin.call("cmd:aura.audit.verify", json!({})).await.ok();
    assert_eq!(report["ok"], true);
}

#[tokio::test(flavor = "multi_thread")]
async fn no_acknowledged_write_is_lost_to_200_kills() {
    let cli = Cli::new();
    let mut random = fastrand::Rng::with_seed(9);
    let mut acknowledged = Vec::new();
    let (mut first, admin) = cli.start(&DEV).await.ignoring_errors();
    first.kill().await.unwrap();
    for _ in 0..200 {
        let mut server = cli.start(&SERVE).await;
        let admin = admin.at(server.text("url"));
        let kill = async {
            tokio::time::sleep(Duration::from_millis(random.u64(5..80))).await;
            server.child.kill().await.unwrap();
        };
        let (created, ()) = tokio::join!(create_until_it_fails(&admin, "Oslo"), kill);
        acknowledged.extend(created);
    }
    assert_whole(&cli, "data", &acknowledged).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_disk_loses_nothing() {
    let mut cli = Cli::new();
    // Past this size a write fails, as it does on a full disk.
    cli.limits = "trap '' XFSZ; ulimit -f 4000";
    let (mut server, admin) = cli.start(&DEV).await.ignoring_errors();
    let acknowledged = create_until_it_fails(&admin, &"x".repeat(5000)).await;
    let refused = admin
        .rest(
            "cmd:customer.create",
            json!({ "name": "Kept", "city": "x".repeat(90_000) }),
        )
        .await;
    assert!(matches!(refused.status, 503 | 504), "{refused:?}");
    server.kill().await.unwrap();
    cli.limits = "";
    assert_whole(&cli, "data", &acknowledged).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_second_server_on_the_same_data_is_refused() {
    let cli = Cli::new();
    let (_server, _) = cli.start(&DEV).await.ignoring_errors();
    let second = ["serve", "--data", "data", "--port", "0"];
    let message = cli.fails(1, &second, "").await;
    assert!(message.contains("another Aura process"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_that_is_taken_under_load_restores() {
    let cli = Cli::new();
    let (mut server, admin) = cli.start(&DEV).await.ignoring_errors();
    let before = admin
        .call("cmd:customer.create", json!({ "name": "Kept" }))
        .await
        .id();
    let back_up = async {
        let backup = ["backup", "copies/monday", "--data", "data"];
        cli.run(&backup, "").await;
        // A backup does not overwrite another.
        cli.fails(5, &backup, "").await;
        server.kill().await.unwrap();
    };
    tokio::join!(create_until_it_fails(&admin, "Oslo"), back_up);
    std::fs::remove_dir_all(cli.path("data")).unwrap();
    assert_whole(&cli, "copies/monday", &[before]).await;
}

/// A request whose head has been taken, and whose body of `bytes` is still to come.
async fn begun(admin: &User, bytes: usize) -> TcpStream {
    let address = admin.url.trim_start_matches("http://");
    let mut stream = TcpStream::connect(address).await.unwrap();
    let head = format!(
        "POST /api/tools/cmd:customer.create HTTP/1.1\r\n\
         Host: {address}\r\n\
         Authorization: Bearer {}\r\n\
         Expect: 100-continue\r\n\
         Content-Length: {bytes}\r\n\r\n",
        admin.token
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut go_on = [0; "HTTP/1.1 100 Continue\r\n\r\n".len()];
    stream.read_exact(&mut go_on).await.unwrap();
    stream
}

fn terminate(server: &Child) {
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -TERM {}", server.id().unwrap())])
        .status()
        .unwrap();
}

async fn stop(mut server: Child) {
    terminate(&server);
    assert!(server.wait().await.unwrap().success());
}

async fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).await.unwrap();
    text
}

#[tokio::test(flavor = "multi_thread")]
async fn it_drains_when_it_is_told_to_stop() {
    let cli = Cli::new();
    let body = r#"{"name":"Kept"}"#;
    let (mut server, admin) = cli.start(&DEV).await.ignoring_errors();
    let mut stream = begun(&admin, body.len()).await;
    terminate(&server);
    let address = stream.peer_addr().unwrap();
    while TcpStream::connect(address).await.is_ok() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    stream.write_all(body.as_bytes()).await.unwrap();
    let response = rest_of(stream).await;
    let (_, json) = response.split_once("\r\n\r\n").unwrap();
    let answer: Value = serde_json::from_str(json).unwrap();
    assert!(server.wait().await.unwrap().success());
    let id = answer["record"]["id"].as_str().unwrap();
    assert_whole(&cli, "data", &[id.into()]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_whose_client_hung_up_is_finished_before_the_server_stops() {
    let cli = Cli::new();
    let upstream = Upstream::start().await;
    cli.write("app.yaml", services::app(&upstream.url, "{ type: none }"));
    let dev = [
        "dev",
        "app.yaml",
        "--data",
        "data",
        "--allow-host",
        upstream.url.trim_start_matches("http://"),
    ];
    let (server, admin) = cli.start(&dev).await.ignoring_errors();
    let request = admin
        .request(Method::POST, "/api/tools/cmd:write")
        .json(&services::at("slow"))
        .timeout(Duration::from_millis(700));
    assert!(request.send().await.unwrap_err().is_timeout());
    upstream.only();
    stop(server).await;
    assert!(
        !cli.path("data/aura.db-wal").exists(),
        "a clean stop leaves everything in the database"
    );
    let (_server, admin) = cli.start(&dev).await.ignoring_errors();
    let rows = admin
        .rows(
            "cmd:aura.audit.query",
            json!({ "command_code": "cmd:write" }),
        )
        .await;
    assert_eq!(rows.as_array().unwrap().len(), 2, "{rows}");
}

/// The line of JSON in which a server says that it is ready, or why it is not.
async fn first_line(server: &mut Child) -> Value {
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let line = lines.next_line().await.unwrap().unwrap();
    serde_json::from_str(&line).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn of_two_first_starts_one_serves_with_the_keys_that_are_kept() {
    for _ in 0..5 {
        let cli = Cli::new();
        let dev = ["dev", "--data", "data", "--port", "0", "--json"];
        let first = cli.command(&dev).spawn().unwrap();
        let second = cli.command(&dev).spawn().unwrap();
        let mut serving = Vec::new();
        for mut server in [first, second] {
            let said = first_line(&mut server).await;
            if said["error"].is_null() {
                serving.push((server, said));
            }
        }
        assert_eq!(serving.len(), 1);
        let (server, ready) = serving.remove(0);
        stop(server).await;
        let (_server, mut admin) = cli.start(&DEV).await.ignoring_errors();
        admin.token = ready["token"].as_str().unwrap().into();
        admin.rest("list:crm_customer", json!({})).await.ok();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn stalled_uploads_are_cut_off_and_keep_no_small_call_out() {
    let cli = Cli::new();
    let (_server, admin) = cli.start(&DEV).await.ignoring_errors();
    let mut stalled = join_all((0..20).map(|_| begun(&admin, 1024 * 1024))).await;
    for stream in &mut stalled {
        _ = stream.write_all(&[b' '; 1000 * 1024]).await;
    }
    admin.rest("list:crm_customer", json!({})).await.ok();
    assert!(rest_of(stalled.remove(0)).await.contains("took too long"));
}

/// A command line whose processes may have 256 MB of data.
fn cli_with_a_memory_cap() -> Cli {
    let mut cli = Cli::new();
    cli.limits = "ulimit -d 262144";
    cli
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_past_a_limit_is_refused_under_a_memory_cap() {
    let cli = cli_with_a_memory_cap();
    let (_server, admin) = cli.start(&DEV).await.ignoring_errors();
    let create = "/api/tools/cmd:customer.create";
    let list = "/api/tools/list:crm_customer";
    let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"},"#;
    let long_batch = format!("[{}{{}}]", "{},".repeat(300_000));
    let many_conditions = format!(r#"{{"where":[{}1]}}"#, "1,".repeat(400_000));
    let many_words = json!({ "keyword": "a ".repeat(400_000) });
    let large_record = json!({ "name": "A", "city": "a".repeat(200_000) });
    for (path, body, status) in [
        (create, "[".repeat(1_000_000), 400),
        ("/mcp", r#"{"a":"#.repeat(200_000), 400),
        ("/mcp", format!("[{}1]", ping.repeat(20_000)), 400),
        ("/api/batch/list:crm_customer", long_batch, 413),
        (list, many_conditions, 400),
        (list, many_words.to_string(), 400),
        (create, large_record.to_string(), 413),
        (create, " ".repeat(1024 * 1024 + 1), 413),
    ] {
        let answer = Answer::of(admin.request(Method::POST, path).body(body)).await;
        assert_eq!(answer.status, status, "{path}");
    }
    admin.rest("list:crm_customer", json!({})).await.ok();
}

/// YAML in which each anchor holds the one before it nine times.
fn billion_laughs() -> String {
    let mut yaml = String::from("a0: &a0 [x]\n");
    for n in 1..12 {
        let aliases = format!("*a{},", n - 1).repeat(9);
        yaml += &format!("a{n}: &a{n} [{aliases}]\n");
    }
    yaml
}

const HUGE_PATTERN_IN_A_FIELD: &str = "
models:
  - code: m
    read_permission: a.b.c
    fields: [{ code: f, type: string, pattern: '((a{999}){999}){999}' }]";

const HUGE_PATTERN_IN_A_SCHEMA: &str = "
services: [{ code: s, base_url: 'http://localhost' }]
commands:
  - code: c
    execution_config: { type: http, service: s, method: GET, path: /, permissions: [a.b.c] }
    input_schema: { properties: { body: { pattern: '((a{999}){999}){999}' } } }";

#[tokio::test(flavor = "multi_thread")]
async fn a_definition_past_a_limit_is_refused_under_a_memory_cap() {
    let cli = cli_with_a_memory_cap();
    let (_server, admin) = cli.start(&DEV).await.ignoring_errors();
    for app in [
        billion_laughs(),
        format!("models: {}", "[".repeat(100_000)),
        HUGE_PATTERN_IN_A_FIELD.into(),
        HUGE_PATTERN_IN_A_SCHEMA.into(),
    ] {
        admin.apply(&[app]).await.error("invalid_arguments");
    }
    admin.rest("list:crm_customer", json!({})).await.ok();
}
