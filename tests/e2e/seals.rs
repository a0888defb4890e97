//! The trail proves that nobody has changed it.

use crate::harness::{Backend, Browser, CRM, TestApp, column};
use aura_core::store::{Action, Expect, Item, Key, Table, Write};
use jiff::Timestamp;
use serde_json::{Value, json};

on_every_store!(
    verify_names_the_window_of_a_row_that_was_tampered_with,
    verify_names_a_seal_that_was_tampered_with,
    the_page_of_a_tampered_row_gives_no_duration,
    a_fault_gives_the_minutes_in_which_its_row_was_written,
    a_call_in_flight_is_no_false_alarm,
);

pub async fn verify(app: &TestApp, expect: &Value) -> Value {
    app.admin
        .call("cmd:aura.audit.verify", json!({ "expect": expect }))
        .await
        .ok()
}

/// Puts or deletes an item behind Aura's back.
pub async fn set(app: &TestApp, key: &Key, item: Option<Item>) {
    let action = match item {
        Some(item) => Action::Put {
            item,
            expires: None,
        },
        None => Action::Delete,
    };
    let write = Write {
        key: key.clone(),
        expect: Expect::Anything,
        action,
    };
    app.store.store.commit([write].into()).await.unwrap();
}

/// The writes to the audit table's partitions whose names end with `suffix`.
pub fn audit_writes(app: &TestApp, suffix: &str) -> Vec<Write> {
    let mut writes = app.store.writes(Table::Audit);
    writes.retain(|write| write.key.partition.name.ends_with(suffix));
    writes
}

/// The item that a write leaves, if any.
pub fn stored(write: &Write) -> Option<Item> {
    match &write.action {
        Action::Put { item, .. } => Some(item.clone()),
        _ => None,
    }
}

/// The item that a write leaves, with the first `from` replaced.
fn edited(write: &Write, from: &str, to: &str) -> Item {
    let mut item = stored(write).unwrap();
    let at = item
        .body
        .windows(from.len())
        .position(|window| window == from.as_bytes())
        .unwrap();
    item.body.splice(at..at + from.len(), to.bytes());
    item
}

/// Makes four calls, each after a seal, and gives the writes of their audit rows.
async fn calls_between_seals(app: &TestApp) -> Vec<Write> {
    let mut calls = Vec::new();
    for name in ["First", "Second", "Third", "Unsealed"] {
        app.clock.advance("2m");
        app.aura.seal_trails().await.unwrap();
        app.admin
            .call("cmd:customer.create", json!({ "name": name }))
            .await
            .ok();
        calls.push(app.store.writes(Table::Audit).pop().unwrap());
    }
    calls
}

/// An item that is changed behind Aura's back, and what `verify` must then report.
struct Tampering {
    original: Write,
    /// `None` deletes the item.
    replacement: Option<Item>,
    /// The numbers of the seals at fault. Null stands for what follows the last good one.
    faulty_seals: Value,
    problem: &'static str,
}

const EDITED_OR_ADDED: &str = "was edited or added";

impl Tampering {
    async fn assert_reported(self, app: &TestApp, expected_hash: &Value) {
        set(app, &self.original.key, self.replacement).await;
        let report = verify(app, expected_hash).await;
        assert_eq!(report["ok"], false, "{report}");
        assert_eq!(
            column(&report["faults"], "seal"),
            self.faulty_seals,
            "{report}"
        );
        let problem = report["faults"][0]["problem"].as_str().unwrap();
        assert!(problem.contains(self.problem), "{report}");

        // A query marks the rows that were edited or added, and no others.
        let rows = json!(app.admin.audit(json!({})).await).to_string();
        assert_eq!(rows.contains("tampered"), self.problem == EDITED_OR_ADDED);

        set(app, &self.original.key, stored(&self.original)).await;
        assert_eq!(verify(app, expected_hash).await["ok"], true);
    }
}

async fn verify_names_the_window_of_a_row_that_was_tampered_with(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let calls = calls_between_seals(&app).await;
    let intact = verify(&app, &Value::Null).await;
    assert_eq!(intact["ok"], true);
    assert_eq!(intact["seals"], 4);
    assert_eq!(intact["unsealed_rows"], 1);

    // A key next to that of the second call, under which nothing is stored.
    let mut vacant = calls[1].clone();
    vacant.key.sort[15] ^= 1;
    vacant.action = Action::Delete;
    let forgery = |original: &Write, replacement, faulty_seals| Tampering {
        original: original.clone(),
        replacement,
        faulty_seals,
        problem: EDITED_OR_ADDED,
    };
    let cases = [
        forgery(
            &calls[1],
            Some(edited(&calls[1], "Second", "Sacond")),
            json!([3]),
        ),
        forgery(&vacant, stored(&calls[1]), json!([3])),
        forgery(&calls[0], stored(&calls[2]), json!([2])),
        forgery(
            &calls[3],
            Some(edited(&calls[3], "Unsealed", "")),
            json!([null]),
        ),
        Tampering {
            original: calls[1].clone(),
            replacement: None,
            faulty_seals: json!([3]),
            problem: "rows were removed: 1",
        },
    ];
    for tampering in cases {
        tampering.assert_reported(&app, &intact["hash"]).await;
    }
}

async fn the_page_of_a_tampered_row_gives_no_duration(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let arguments = json!({ "name": "First" });
    let created = app.admin.call("cmd:customer.create", arguments).await.ok();
    let row = app.store.writes(Table::Audit).pop().unwrap();
    let path = format!("/console/audit/{}", created["call_id"].as_str().unwrap());
    let mut browser = Browser::signed_in(&app.url, &app.admin.email).await;
    browser.get(&path).await.says(200, " ms<");

    set(&app, &row.key, Some(edited(&row, "First", "Forst"))).await;
    let page = browser.get(&path).await.says(200, "tampered");
    assert!(!page.html.contains(" ms<"), "{}", page.html);
}

async fn verify_names_a_seal_that_was_tampered_with(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    calls_between_seals(&app).await;
    let intact = verify(&app, &Value::Null).await;
    let seals = audit_writes(&app, "seals");
    let cases = [
        Tampering {
            original: seals[1].clone(),
            replacement: None,
            faulty_seals: json!([2]),
            problem: "its seal is missing",
        },
        Tampering {
            original: seals[2].clone(),
            replacement: Some(edited(&seals[2], "\"count\":1", "\"count\":0")),
            faulty_seals: json!([null, 3]),
            problem: "seal that follows was edited",
        },
        Tampering {
            original: seals[3].clone(),
            replacement: None,
            faulty_seals: json!([null]),
            problem: "the expected seal is missing",
        },
    ];
    for tampering in cases {
        tampering.assert_reported(&app, &intact["hash"]).await;
    }
}

fn timestamp(text: &Value) -> Timestamp {
    text.as_str().unwrap().parse().unwrap()
}

async fn a_fault_gives_the_minutes_in_which_its_row_was_written(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let calls = calls_between_seals(&app).await;
    set(&app, &calls[1].key, None).await;
    let fault = verify(&app, &Value::Null).await["faults"][0].take();
    let from = timestamp(&fault["from"]);
    let until = timestamp(&fault["until"]);

    let second = json!({ "keyword": "second" });
    let customers = app.admin.rows("list:crm_customer", second).await;
    let created_at = timestamp(&customers[0]["created_at"]);
    assert!((from..until).contains(&created_at));
    assert!(until.duration_since(from).as_mins() < 3);
}

async fn a_call_in_flight_is_no_false_alarm(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let create_deal = async |customer: &str| {
        let deal = json!({ "title": "T", "customer": customer, "amount": 1 });
        app.admin.call("cmd:deal.create", deal).await
    };
    let customer = app
        .admin
        .call("cmd:customer.create", json!({ "name": "A" }))
        .await
        .id();
    create_deal("").await.error("invalid_arguments");

    // This call begins before the seal, waits for a sequence number, and writes its row after.
    let slow = create_deal(&customer);
    let seal = app.admin.call("cmd:aura.audit.seal", json!({}));
    let (slow, sealed) = app.store.overtake(slow, seal).await;
    assert_eq!(slow.ok()["record"]["version"], 1);
    assert_eq!(sealed.ok()["seals"], 1);
    assert_eq!(verify(&app, &Value::Null).await["faults"], json!([]));

    app.clock.advance("2m");
    app.aura.seal_trails().await.unwrap();
    let rows = audit_writes(&app, "audit").len();
    let report = verify(&app, &Value::Null).await;
    assert_eq!(report["ok"], true);
    assert_eq!(report["sealed_rows"], rows);
    assert_eq!(report["unsealed_rows"], 0);
}
