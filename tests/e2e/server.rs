//! The local server as a process: killed, stopped, out of disk, overloaded and backed up.

use crate::harness::upstream::Upstream;
use crate::harness::{Answer, Cli, User, column};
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

/// Creates customers on four connections until each fails, and gives the ids that were acknowledged.
async fn create_until_it_fails(admin: &User, notes: &str) -> Vec<String> {
    let create = async |_| {
        let mut ids = Vec::new();
        loop {
            let request = admin
                .request(Method::POST, "/api/tools/cmd:customer.create")
                .json(&json!({ "name": "Kept", "city": notes }));
            let answer = async { request.send().await?.json::<Value>().await }
                .await
                .unwrap_or_default();
            let Some(id) = answer["record"]["id"].as_str() else {
                return ids;
            };
            ids.push(id.to_owned());
        }
    };
    futures_util::future::join_all((0..4).map(create))
        .await
        .concat()
}

/// Serves `folder`, and checks that it has every acknowledged record, with its index entries, its count and its audit row.
async fn assert_whole(cli: &Cli, folder: &str, acknowledged: &[String]) {
    let server = cli.start(&["dev", "--data", folder]).await;
    let admin = server.admin();
    let ids = column(
        &admin
            .rows(
                "list:crm_customer",
                json!({ "keyword": "kept", "fields": ["name"], "limit": 200 }),
            )
            .await,
        "id",
    );
    let stored: BTreeSet<_> = ids
        .as_array()
        .unwrap()
        .iter()
        .map(|id| id.as_str().unwrap())
        .collect();
    assert!(!acknowledged.is_empty() && acknowledged.iter().all(|id| stored.contains(id.as_str())));
    // The built-in CRM starts with five.
    assert_eq!(
        admin
            .call(
                "list:crm_customer",
                json!({ "with_total": true, "limit": 1 })
            )
            .await
            .ok()["total"],
        stored.len() + 5
    );
    assert_eq!(
        admin
            .audit(json!({ "command_code": "cmd:customer.create", "success": true }))
            .await
            .len(),
        stored.len() + 5
    );
    assert_eq!(
        admin.call("cmd:aura.audit.verify", json!({})).await.ok()["ok"],
        true
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn no_acknowledged_write_is_lost_to_200_kills() {
    let (cli, mut random, mut acknowledged) = (Cli::new(), fastrand::Rng::with_seed(9), Vec::new());
    let (mut first, admin) = cli.start(&DEV).await.ignoring_errors();
    first.kill().await.unwrap();
    for _ in 0..200 {
        let mut server = cli.start(&SERVE).await;
        let admin = admin.at(server.text("url"));
        let kill = async {
            tokio::time::sleep(Duration::from_millis(random.u64(5..80))).await;
            server.child.kill().await.unwrap();
        };
        acknowledged.extend(tokio::join!(create_until_it_fails(&admin, "Oslo"), kill).0);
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
async fn a_backup_that_is_taken_under_load_restores() {
    let cli = Cli::new();
    let (mut server, admin) = cli.start(&DEV).await.ignoring_errors();
    assert!(
        cli.fails(1, &[&SERVE[..], &["--port", "0"]].concat(), "")
            .await
            .contains("another Aura process")
    );
    let before = admin
        .call("cmd:customer.create", json!({ "name": "Kept" }))
        .await
        .id();
    let back_up = async {
        cli.run(&["backup", "copies/monday", "--data", "data"], "")
            .await;
        cli.fails(5, &["backup", "copies/monday", "--data", "data"], "")
            .await;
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
        "POST /api/tools/cmd:customer.create HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {}\r\n",
        admin.token
    );
    stream
        .write_all(
            format!("{head}Expect: 100-continue\r\nContent-Length: {bytes}\r\n\r\n").as_bytes(),
        )
        .await
        .unwrap();
    stream.read_exact(&mut [0; 25]).await.unwrap();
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
    let (cli, body) = (Cli::new(), r#"{"name":"Kept"}"#);
    let (mut server, admin) = cli.start(&DEV).await.ignoring_errors();
    let mut stream = begun(&admin, body.len()).await;
    terminate(&server);
    while TcpStream::connect(stream.peer_addr().unwrap())
        .await
        .is_ok()
    {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    stream.write_all(body.as_bytes()).await.unwrap();
    let answer: Value =
        serde_json::from_str(rest_of(stream).await.split_once("\r\n\r\n").unwrap().1).unwrap();
    assert!(server.wait().await.unwrap().success());
    assert_whole(
        &cli,
        "data",
        &[answer["record"]["id"].as_str().unwrap().into()],
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_whose_client_hung_up_is_finished_before_the_server_stops() {
    let (cli, upstream) = (Cli::new(), Upstream::start().await);
    cli.write(
        "app.yaml",
        crate::services::app(&upstream.url, "{ type: none }"),
    );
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
        .json(&crate::services::at("slow"));
    assert!(
        request
            .timeout(Duration::from_millis(700))
            .send()
            .await
            .unwrap_err()
            .is_timeout()
    );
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

#[tokio::test(flavor = "multi_thread")]
async fn of_two_first_starts_one_serves_with_the_keys_that_are_kept() {
    for _ in 0..5 {
        let cli = Cli::new();
        let start = |_| {
            cli.command(&["dev", "--data", "data", "--port", "0", "--json"])
                .spawn()
                .unwrap()
        };
        let ready = async |mut server: Child| {
            let line = BufReader::new(server.stdout.take().unwrap())
                .lines()
                .next_line()
                .await
                .unwrap();
            Some((
                server,
                serde_json::from_str::<Value>(&line.unwrap()).unwrap(),
            ))
            .filter(|(_, said)| said["error"].is_null())
        };
        let serving: Vec<_> = join_all([0, 1].map(start).map(ready))
            .await
            .into_iter()
            .flatten()
            .collect();
        let [(server, ready)] = <[_; 1]>::try_from(serving).unwrap();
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

#[tokio::test(flavor = "multi_thread")]
async fn what_is_past_a_limit_is_refused_under_a_memory_cap() {
    let mut cli = Cli::new();
    cli.limits = "ulimit -d 262144";
    let (_server, admin) = cli.start(&DEV).await.ignoring_errors();
    let post = async |path: &str, body: String| {
        Answer::of(admin.request(Method::POST, path).body(body)).await
    };
    let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"},"#;
    for (path, body, status) in [
        ("/api/tools/cmd:customer.create", "[".repeat(1_000_000), 400),
        ("/mcp", r#"{"a":"#.repeat(200_000), 400),
        ("/mcp", format!("[{}1]", ping.repeat(20_000)), 400),
        (
            "/api/batch/list:crm_customer",
            format!("[{}{{}}]", "{},".repeat(300_000)),
            413,
        ),
        (
            "/api/tools/list:crm_customer",
            format!(r#"{{"where":[{}1]}}"#, "1,".repeat(400_000)),
            400,
        ),
        (
            "/api/tools/list:crm_customer",
            json!({ "keyword": "a ".repeat(400_000) }).to_string(),
            400,
        ),
        (
            "/api/tools/cmd:customer.create",
            json!({ "name": "A", "city": "a".repeat(200_000) }).to_string(),
            413,
        ),
        (
            "/api/tools/cmd:customer.create",
            " ".repeat(1024 * 1024 + 1),
            413,
        ),
    ] {
        assert_eq!(post(path, body).await.status, status, "{path}");
    }
    let laughs: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)))
        .collect();
    let field = |pattern: &str| {
        format!(
            "models: [{{ code: m, read_permission: a.b.c, fields: [{{ code: f, type: string, pattern: '{pattern}' }}] }}]"
        )
    };
    let schema = "services: [{ code: s, base_url: 'http://localhost' }]\ncommands: [{ code: c, execution_config: { type: http, service: s, method: GET, path: /, permissions: [a.b.c] }, \
        input_schema: { properties: { body: { pattern: '((a{999}){999}){999}' } } } }]";
    for app in [
        format!("a0: &a0 [x]\n{laughs}"),
        format!("models: {}", "[".repeat(100_000)),
        field("((a{999}){999}){999}"),
        schema.into(),
    ] {
        admin.apply(&[app]).await.error("invalid_arguments");
    }
    admin.rest("list:crm_customer", json!({})).await.ok();
}
