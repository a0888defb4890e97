//! Refreshes that race, and tokens that are replayed.

use crate::harness::{Backend, Browser, CRM, TestApp};
use crate::oauth::{Client, crm_with_client, refused};
use futures_util::future::join_all;
use serde_json::{Value, json};
use std::process::Stdio;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

on_every_store!(
    refreshes_that_race_all_work,
    each_token_from_a_race_works_hours_later,
    a_late_replay_ends_the_connection_and_is_audited,
    an_unused_token_from_a_race_expires,
);

async fn connected(backend: Backend) -> (TestApp, Client, Value) {
    let (app, mut client) = crm_with_client(backend).await;
    let tokens = client.connect("write").await;
    (app, client, tokens)
}

async fn refreshes_that_race_all_work(backend: Backend) {
    let (app, client, first) = connected(backend).await;
    app.clock.advance("61m");
    for answer in join_all((0..10).map(|_| client.refresh(&first))).await {
        assert_eq!(client.status(&answer.ok()).await, 200);
    }
    app.clock.advance("76s");
    assert_eq!(client.status(&client.refresh(&first).await.ok()).await, 200);
}

async fn each_token_from_a_race_works_hours_later(backend: Backend) {
    let (app, client, first) = connected(backend).await;
    for answer in join_all((0..4).map(|_| client.refresh(&first))).await {
        app.clock.advance("3h");
        let renewed = client.refresh(&answer.ok()).await.ok();
        assert_eq!(client.status(&renewed).await, 200);
    }
}

async fn a_late_replay_ends_the_connection_and_is_audited(backend: Backend) {
    let (app, client, first) = connected(backend).await;
    client.refresh(&first).await.ok();
    app.clock.advance("9m");
    let newest = client.refresh(&first).await.ok();
    // The time runs from the first use, and a second does not extend it.
    app.clock.advance("2m");
    refused(client.refresh(&first).await, "used before");
    assert_eq!(client.status(&newest).await, 401);
    refused(client.refresh(&newest).await, "revoked");

    let row = &app.admin.audit(json!({})).await[0];
    assert_eq!(row["command_code"], "oauth.reuse");
    assert_eq!(row["status"], "failed");
    assert_eq!(
        row["changes"][0]["fields"]["clients"],
        json!({ "from": ["Agent"], "to": [] })
    );
}

async fn an_unused_token_from_a_race_expires(backend: Backend) {
    let (app, client, first) = connected(backend).await;
    let dropped = client.refresh(&first).await.ok();
    let kept = client.refresh(&first).await.ok();
    app.clock.advance("400h");
    let kept = client.refresh(&kept).await.ok();
    app.clock.advance("400h");
    refused(client.refresh(&dropped).await, "expired");
    client.refresh(&kept).await.ok();
}

/// Does what a line from the script asks for: consents in a browser, or lets its token expire.
async fn serve_script(app: &TestApp, request: &str) -> String {
    let Some((_, query)) = request.split_once("/oauth/authorize") else {
        assert_eq!(request, "expire");
        app.clock.advance("61m");
        return "expired".into();
    };
    let mut browser = Browser::signed_in(&app.url, &app.admin.email).await;
    let allow = [("answer", "allow"), ("access", "write")];
    browser
        .post(&format!("/console/connect{query}"), &allow)
        .await
        .location()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Node.js and the TypeScript SDK; .ci/run installs them and runs this"]
async fn the_typescript_sdk_makes_ten_calls_at_once_on_an_expired_token() {
    let app = TestApp::start(Backend::Sqlite, CRM).await;
    let mut node = tokio::process::Command::new("node")
        .args([
            concat!(env!("CARGO_MANIFEST_DIR"), "/clients/refresh.mjs"),
            &format!("{}/mcp", app.url),
        ])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut input = node.stdin.take().unwrap();
    let mut requests = BufReader::new(node.stdout.take().unwrap()).lines();
    while let Some(request) = requests.next_line().await.unwrap() {
        let answer = serve_script(&app, &request).await;
        let line = format!("{answer}\n");
        input.write_all(line.as_bytes()).await.unwrap();
    }
    assert!(node.wait().await.unwrap().success());
    let customers = app.admin.rows("list:crm_customer", json!({})).await;
    assert_eq!(customers.as_array().unwrap().len(), 30);
}
