//! The `aura` command after an agent has run wild: reading, undoing and proving what it did.

use crate::cli::exit;
use crate::crm::create_customer;
use crate::harness::{Cli, User, column};
use serde_json::{Value, json};
use tokio::process::Child;

const UNDO_THE_BOT: [&str; 5] = ["undo", "--token", "bot", "--since", "1h"];

/// A dev server on which the API token `bot` has done damage, of which the admin has mended a part.
struct Runaway {
    cli: Cli,
    admin: User,
    server: Child,
    names_before: Value,
    /// The id of the sample customer that the bot renamed twice, and then had deleted.
    deleted_customer: String,
    /// The id of the call with which the admin gave a customer its name back.
    mending_call: String,
}

async fn customers(admin: &User, field: &str) -> Value {
    column(&admin.rows("list:crm_customer", json!({})).await, field)
}

async fn rename(user: &User, customer: &str, name: &str) -> Value {
    let change = json!({ "id": customer, "name": name });
    user.call("cmd:customer.update", change).await.ok()
}

/// Makes ten calls. The one that renames a customer to "Kept" is the one that the admin mends.
async fn run_wild(bot: &User, renamed_twice: &str, renamed_once: &str) {
    let junk = create_customer(bot, json!({ "name": "Junk" })).await.id();
    let deal = json!({ "title": "Junk", "customer": junk, "amount": 1 });
    bot.call("cmd:deal.create", deal).await.ok();
    rename(bot, &junk, "More junk").await;
    rename(bot, renamed_twice, "One").await;
    rename(bot, renamed_twice, "Two").await;
    rename(bot, renamed_once, "Kept").await;
    for _ in 0..2 {
        let fields = json!({ "name": "Twice", "email": "twice@example.com" });
        let created = create_customer(bot, fields).await.ok();
        bot.call("cmd:aura.undo", json!({ "call_id": created["call_id"] }))
            .await
            .ok();
    }
}

impl Runaway {
    async fn start() -> Self {
        let mut cli = Cli::new();
        let dev = cli.start(&["dev"]).await;
        cli.set("AURA_PASSWORD", dev.text("password"));
        let (server, admin) = dev.ignoring_errors();
        let created = cli
            .json(&["tokens", "create", "bot", "--max-writes", "100"])
            .await;
        let bot = User::with_token(&admin.url, "", created["token"].as_str().unwrap());

        let names_before = customers(&admin, "name").await;
        let ids = customers(&admin, "id").await;
        let archived = ids[4].as_str().unwrap();
        let mended = ids[1].as_str().unwrap();
        run_wild(&bot, archived, mended).await;
        let deletion = bot
            .call("cmd:customer.delete", json!({ "id": archived }))
            .await
            .held();
        cli.run(&["approvals", "approve", &deletion], "").await;
        let mending = rename(&admin, mended, names_before[1].as_str().unwrap()).await;
        Self {
            cli,
            admin,
            server,
            names_before,
            deleted_customer: archived.to_owned(),
            mending_call: mending["call_id"].as_str().unwrap().to_owned(),
        }
    }

    /// Undoes the bot's calls, and gives the report. The command fails, as it must skip the mended call.
    async fn undo_the_bot(&self) -> Value {
        let undo = [&UNDO_THE_BOT[..], &["--json"]].concat();
        let output = self.cli.output(&undo, "").await;
        assert_eq!(output.status.code(), Some(exit::CONFLICT));
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

#[tokio::test]
async fn a_runaway_agent_is_undone_as_the_preview_says() {
    let runaway = Runaway::start().await;
    let Runaway { cli, admin, .. } = &runaway;
    let preview = cli
        .json(&[&UNDO_THE_BOT[..], &["--dry-run"]].concat())
        .await;
    assert_ne!(customers(admin, "name").await, runaway.names_before);

    let report = runaway.undo_the_bot().await;
    assert_eq!(customers(admin, "name").await, runaway.names_before);
    assert_eq!(preview["undone"], report["undone"]);
    assert_eq!(preview["skipped"], report["skipped"]);
    assert_eq!(report["undone"].as_array().unwrap().len(), 10);
    let reason = report["skipped"][0]["reason"].as_str().unwrap();
    assert!(reason.contains("`name`"), "{reason}");

    let said = cli.run(&["undo", &runaway.mending_call], "").await;
    assert!(said.starts_with("Undid cmd:customer.update."), "{said}");
    let misspelt = ["undo", "--token", "bto", "--since", "1h"];
    cli.fails(exit::NOT_FOUND, &misspelt, "").await;
}

#[tokio::test]
async fn the_trail_still_tells_what_an_undone_and_revoked_agent_did() {
    let runaway = Runaway::start().await;
    let cli = &runaway.cli;
    runaway.undo_the_bot().await;
    let history = cli
        .run(&["audit", "--record", &runaway.deleted_customer], "")
        .await;
    assert!(history.contains("name: One -> Two"), "{history}");

    cli.run(&["tokens", "revoke", "bot"], "").await;
    let exported = cli.run(&["audit", "export", "--token", "bot"], "").await;
    assert_eq!(exported.lines().count(), 12);
}

#[tokio::test]
async fn a_row_that_is_removed_from_a_sealed_trail_is_missed() {
    let mut runaway = Runaway::start().await;
    let cli = &runaway.cli;
    runaway.undo_the_bot().await;
    cli.run(&["audit", "seal"], "").await;
    let said = cli.run(&["audit", "verify"], "").await;
    assert!(said.starts_with("The trail is intact."), "{said}");

    runaway.server.kill().await.unwrap();
    let database = rusqlite::Connection::open(cli.path("home/dev/built-in/aura.db")).unwrap();
    // So few rows have not been packed yet.
    let remove_row = r#"DELETE FROM recent WHERE instr(body, CAST('"name":"Kept"' AS BLOB))"#;
    assert_eq!(database.execute(remove_row, []).unwrap(), 1);

    let _restarted = cli.start(&["dev"]).await;
    let output = cli.output(&["audit", "verify"], "").await;
    assert_eq!(output.status.code(), Some(exit::CONFLICT));
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(said.contains("rows were removed: 1"), "{said}");
}
