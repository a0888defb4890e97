//! Audit rows that go on in parts.

use crate::harness::{ARCHIVE, Backend, Browser, Cli, TestApp, User, column, edited};
use crate::large_calls::{sheets, shown_and_left_out};
use crate::seals::{audit_writes, set, stored, verify};
use aura_core::limits::PAGE_BYTES;
use serde_json::{Value, json};

on_every_store!(
    the_trail_holds_every_value_of_a_large_call,
    verify_names_a_row_whose_part_was_tampered_with,
    a_long_row_is_screened_like_any_other,
    long_arguments_are_kept_whole,
);

/// Text that does not compress.
fn noise(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(3);
    (0..bytes).map(|_| random.alphanumeric()).collect()
}

async fn row(reader: &User, filters: Value) -> Value {
    reader.call("cmd:aura.audit.query", filters).await.ok()["rows"][0].take()
}

async fn the_trail_holds_every_value_of_a_large_call(backend: Backend) {
    // That is more than one of DynamoDB's transactions holds.
    const SHEETS: usize = 50;
    let app = TestApp::start(backend, ARCHIVE).await;
    let admin = &app.admin;
    let body = noise(90 * 1024);
    let created = admin
        .call("cmd:box.create", sheets(SHEETS, &body))
        .await
        .ok();

    let listed = row(admin, json!({ "command_code": "cmd:box.create" })).await;
    assert!(listed.to_string().len() < PAGE_BYTES);
    assert_eq!(shown_and_left_out(&listed), (1, SHEETS as u64));

    let export = ["audit", "export", "--command", "cmd:box.create"];
    let exported: Value = serde_json::from_str(&Cli::of(admin).run(&export, "").await).unwrap();
    assert_eq!(shown_and_left_out(&exported), (SHEETS + 1, 0));
    assert!(exported["arguments"] == sheets(SHEETS, &body));
    let changes = &exported["changes"].as_array().unwrap()[1..];
    for (change, number) in changes.iter().zip(1..) {
        assert_eq!(change["fields"]["number"]["to"], number);
        assert!(change["fields"]["body"]["to"] == body);
    }

    // A record's history passes through long rows, and has that record's change of each.
    let rewrite = json!({ "id": created["record"]["id"], "body": "short" });
    admin.administer("cmd:box.rewrite", rewrite).await.ok();
    let sheet = &changes[SHEETS - 2]["id"];
    let history = admin.audit(json!({ "record": sheet })).await;
    assert_eq!(history.len(), 2);
    for (row, text) in history.iter().zip(["short", &body]) {
        assert_eq!(column(&row["changes"], "id"), json!([sheet]));
        assert!(row["changes"][0]["fields"]["body"]["to"] == text);
    }

    let mut browser = Browser::signed_in(&app.url, &admin.email).await;
    let call = created["call_id"].as_str().unwrap();
    let page = browser
        .get(&format!("/console/audit/{call}?skip_changes=7"))
        .await;
    page.says(200, changes[6]["id"].as_str().unwrap())
        .says(200, "?skip_changes=8");
    assert_eq!(verify(&app, &Value::Null).await["ok"], true);
}

async fn verify_names_a_row_whose_part_was_tampered_with(backend: Backend) {
    let app = TestApp::start(backend, ARCHIVE).await;
    let arguments = sheets(12, &noise(45 * 1024));
    let call = app.admin.call("cmd:box.create", arguments).await.ok()["call_id"].take();
    app.clock.advance("2m");
    app.aura.seal_trails().await.unwrap();
    let parts = audit_writes(&app, "audit-parts");
    let (first, last) = (&parts[0], parts.last().unwrap());
    let mut edited = stored(last).unwrap();
    *edited.body.last_mut().unwrap() ^= 1;

    for replacement in [Some(edited), stored(first), None] {
        set(&app, &last.key, replacement).await;
        let report = verify(&app, &Value::Null).await;
        let problem = format!(
            "a part of the row {} was edited, moved or removed",
            call.as_str().unwrap()
        );
        assert_eq!(column(&report["faults"], "problem"), json!([problem]));
        let end = row(&app.admin, json!({ "call": call, "skip_changes": 12 })).await;
        assert_eq!(end["status"], "tampered");
    }
    set(&app, &last.key, stored(last)).await;
    assert_eq!(verify(&app, &Value::Null).await["ok"], true);
}

async fn a_long_row_is_screened_like_any_other(backend: Backend) {
    let app = TestApp::start(backend, ARCHIVE).await;
    let auditor = app.user("ada", &["auditor"]).await;
    // The auditor sees the sheets with a positive number, and no remark.
    let numbers = [-3, 1, -2, 2, -1, 3, 0];
    let arguments =
        json!({ "numbers": numbers, "body": "b".repeat(15_000), "remark": "r".repeat(60_000) });
    let call = app.admin.call("cmd:box.create", arguments).await.ok()["call_id"].take();
    assert!(!audit_writes(&app, "audit-parts").is_empty());

    let listed = row(&auditor, json!({ "command_code": "cmd:box.create" })).await;
    assert_eq!(listed["arguments_cut"], Value::Null);
    let start = row(&auditor, json!({ "call": call })).await;
    assert_eq!(start, listed);
    assert_eq!(shown_and_left_out(&start), (3, 1));
    assert!(!start.to_string().contains("rrr"));
    let end = row(&auditor, json!({ "call": call, "skip_changes": 3 })).await;
    assert_eq!(shown_and_left_out(&end), (1, 0));
    assert_eq!(end["changes"][0]["fields"]["number"]["to"], 3);

    let without_call = auditor.call("cmd:aura.audit.query", json!({ "skip_changes": 3 }));
    assert!(
        without_call
            .await
            .error("invalid_arguments")
            .contains("`call`")
    );
}

async fn long_arguments_are_kept_whole(backend: Backend) {
    let files = edited(
        ARCHIVE,
        "body: $input.body, remark: $input.remark",
        "body: $input.body",
    );
    let app = TestApp::start(backend, &[&files[0]]).await;
    let arguments = json!({ "numbers": [1], "remark": "r".repeat(500_000) });
    let call = app
        .admin
        .call("cmd:box.create", arguments.clone())
        .await
        .ok()["call_id"]
        .take();

    let listed = row(&app.admin, json!({ "command_code": "cmd:box.create" })).await;
    assert_eq!(listed["arguments_cut"], true);
    assert_eq!(
        listed["arguments"]["remark"],
        "[500002 bytes; ask for this call alone]"
    );
    assert_eq!(shown_and_left_out(&listed), (2, 0));
    assert!(row(&app.admin, json!({ "call": call })).await["arguments"] == arguments);
}
