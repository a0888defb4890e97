//! Mail servers, and what Aura says when they fail.

use crate::harness::{Backend, Browser, CRM, TestApp, serve};
use async_trait::async_trait;
use aura_core::outbound::{Email, Mailer, Outbound};
use aura_core::{Aura, Code, Result};
use aura_outbound::Smtp;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

on_every_store!(
    a_mail_password_may_hold_a_slash,
    the_greeting_names_the_domain_of_the_sender,
    a_reset_does_not_wait_for_the_mail_server,
    nothing_says_sent_of_an_email_that_failed,
);

/// The URL of another instance on the same store, with this mail server or none.
pub async fn instance_with(app: &TestApp, mailer: Option<Box<dyn Mailer>>) -> String {
    let outbound = Outbound {
        mailer,
        ..app.outside.outbound()
    };
    let aura = Aura::new(app.store.clone(), app.clock.clone(), outbound, &app.seeds).unwrap();
    serve(Arc::new(aura)).await
}

/// Speaks SMTP on one connection, and gives the commands that it got.
async fn take_one_email(listener: TcpListener) -> Vec<String> {
    let (reader, mut writer) = listener.accept().await.unwrap().0.into_split();
    let mut lines = BufReader::new(reader).lines();
    let mut commands = Vec::new();
    writer.write_all(b"220 ready\r\n").await.unwrap();
    while let Some(command) = lines.next_line().await.unwrap() {
        let reply = match &command[..4] {
            "EHLO" => "250-hello\r\n250 AUTH PLAIN\r\n",
            "AUTH" => "235 welcome\r\n",
            "DATA" => {
                writer.write_all(b"354 go on\r\n").await.unwrap();
                while lines.next_line().await.unwrap().unwrap() != "." {}
                "250 taken\r\n"
            }
            "QUIT" => "221 bye\r\n",
            _ => "250 ok\r\n",
        };
        writer.write_all(reply.as_bytes()).await.unwrap();
        commands.push(command);
    }
    commands
}

/// The commands that an invitation sends to the server at `smtp://{credentials}ADDRESS{path}`.
async fn commands_of_an_invitation(app: &TestApp, credentials: &str, path: &str) -> Vec<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let commands = tokio::spawn(take_one_email(listener));
    let url = format!("smtp://{credentials}{address}{path}");
    let mailer = Smtp::at(&url.into(), Some("Aura <aura@example.com>")).unwrap();
    let admin = app.admin.at(&instance_with(app, Some(mailer)).await);
    admin
        .administer(
            "cmd:aura.user.invite",
            json!({ "email": "kim@example.com" }),
        )
        .await
        .ok();
    commands.await.unwrap()
}

async fn a_mail_password_may_hold_a_slash(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    for (written, meant) in [
        ("B+a/b=", "B+a/b="),
        ("25/a?b#c@d", "25/a?b#c@d"),
        ("a%2Fb", "a/b"),
    ] {
        let commands = commands_of_an_invitation(&app, &format!("user:{written}@"), "").await;
        let credentials = BASE64_STANDARD.encode(format!("\0user\0{meant}"));
        assert_eq!(commands[1], format!("AUTH PLAIN {credentials}"));
    }
}

async fn the_greeting_names_the_domain_of_the_sender(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    assert_eq!(
        commands_of_an_invitation(&app, "", "").await[0],
        "EHLO example.com"
    );
    assert_eq!(
        commands_of_an_invitation(&app, "", "/aura.example.org").await[0],
        "EHLO aura.example.org"
    );
}

struct Hanging;

#[async_trait]
impl Mailer for Hanging {
    async fn send(&self, _: &Email) -> Result<()> {
        std::future::pending().await
    }
}

async fn a_reset_does_not_wait_for_the_mail_server(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let url = instance_with(&app, Some(Box::new(Hanging))).await;
    let mut browser = Browser::at(&url).await;
    let form = [
        ("tenant", "acme"),
        ("email", &app.admin.email),
        ("purpose", "reset"),
    ];
    // The mail never ends, so this only keeps a failure from hanging the run.
    let page = tokio::time::timeout(
        Duration::from_secs(60),
        browser.post("/console/help", &form),
    )
    .await
    .unwrap();
    assert_eq!(page.location(), "/console/sign-in");
}

struct Refusing;

#[async_trait]
impl Mailer for Refusing {
    async fn send(&self, _: &Email) -> Result<()> {
        Err(Code::UpstreamFailed.because("The mail server did not take the mail."))
    }
}

async fn nothing_says_sent_of_an_email_that_failed(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let url = instance_with(&app, Some(Box::new(Refusing))).await;
    let admin = app.admin.at(&url);
    let invitation = json!({ "email": "kim@example.com", "idempotency_key": "kim" });
    let held = admin
        .call("cmd:aura.user.invite", invitation.clone())
        .await
        .held();
    let message = admin
        .decide("approve", &held)
        .await
        .error("upstream_failed");
    assert!(message.contains("did not take the mail"));

    let rows = admin.audit(json!({})).await;
    assert_eq!(rows[0]["command_code"], "mcp.cmd:aura.user.invite");
    assert_eq!(rows[0]["status"], "failed");
    assert_eq!(rows[0]["outcome_of"], rows[1]["id"]);

    let call = json!({ "name": "cmd:aura.user.invite", "arguments": invitation });
    let repeat = admin.rpc("/mcp", "tools/call", call).await.ok().to_string();
    assert!(repeat.contains("replay_of"), "{repeat}");
    assert!(!repeat.contains("Sent"), "{repeat}");
}
