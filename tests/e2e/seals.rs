//! The trail proves that nobody has changed it.

use crate::harness::{Backend, CRM, TestApp, column};
use aura_core::store::{Action, Expect, Item, Key, Table, Write};
use serde_json::{Value, json};

on_every_store!(
    verify_names_the_window_that_was_tampered_with,
    a_call_in_flight_is_no_false_alarm
);

async fn verify(app: &TestApp, expect: &Value) -> Value {
    app.admin
        .call("cmd:aura.audit.verify", json!({ "expect": expect }))
        .await
        .ok()
}

/// Writes behind Aura's back.
async fn set(app: &TestApp, key: &Key, item: Option<Item>) {
    let action = item.map_or(Action::Delete, |item| Action::Put {
        item,
        expires: None,
    });
    app.store
        .store
        .commit(
            [Write {
                key: key.clone(),
                expect: Expect::Anything,
                action,
            }]
            .into(),
        )
        .await
        .unwrap();
}

async fn verify_names_the_window_that_was_tampered_with(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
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
    let intact = verify(&app, &Value::Null).await;
    assert_eq!(
        json!([intact["ok"], intact["seals"], intact["unsealed_rows"]]),
        json!([true, 4, 1])
    );

    let stored = |write: &Write| {
        if let Action::Put { item, .. } = &write.action {
            Some(item.clone())
        } else {
            None
        }
    };
    let edited = |write: &Write, from: &str, to: &str| {
        let mut item = stored(write).unwrap();
        let at = item
            .body
            .windows(from.len())
            .position(|window| window == from.as_bytes())
            .unwrap();
        item.body.splice(at..at + from.len(), to.bytes());
        Some(item)
    };
    let seals: Vec<_> = app
        .store
        .writes(Table::Audit)
        .into_iter()
        .filter(|write| write.key.partition.name.ends_with("seals"))
        .collect();
    let mut beside = calls[1].clone();
    (beside.key.sort[15], beside.action) = (beside.key.sort[15] ^ 1, Action::Delete);
    let cases = [
        (
            &calls[1],
            edited(&calls[1], "Second", "Sacond"),
            json!([3]),
            "was edited or added",
        ),
        (&calls[1], None, json!([3]), "rows were removed: 1"),
        (
            &beside,
            stored(&calls[1]),
            json!([3]),
            "was edited or added",
        ),
        (
            &calls[0],
            stored(&calls[2]),
            json!([2]),
            "was edited or added",
        ),
        (
            &calls[3],
            edited(&calls[3], "Unsealed", ""),
            json!([null]),
            "was edited or added",
        ),
        (&seals[1], None, json!([2]), "its seal is missing"),
        (
            &seals[2],
            edited(&seals[2], "\"count\":1", "\"count\":0"),
            json!([null, 3]),
            "seal that follows was edited",
        ),
        (
            &seals[3],
            None,
            json!([null]),
            "the expected seal is missing",
        ),
    ];
    for (original, tampered, windows, problem) in cases {
        set(&app, &original.key, tampered).await;
        let report = verify(&app, &intact["hash"]).await;
        assert_eq!(
            [&report["ok"], &column(&report["faults"], "seal")],
            [&json!(false), &windows],
            "{report}"
        );
        assert_eq!(
            json!(app.admin.audit(json!({})).await)
                .to_string()
                .contains("tampered"),
            problem.contains("or added")
        );
        assert!(
            report["faults"][0]["problem"]
                .as_str()
                .unwrap()
                .contains(problem),
            "{report}"
        );
        set(&app, &original.key, stored(original)).await;
    }
    assert_eq!(verify(&app, &intact["hash"]).await["ok"], true);

    set(&app, &calls[1].key, None).await;
    let fault = verify(&app, &Value::Null).await["faults"][0].take();
    let id = app
        .admin
        .rows("list:crm_customer", json!({ "keyword": "second" }))
        .await[0]["created_at"]
        .take();
    let [from, time, until] = [&fault["from"], &id, &fault["until"]]
        .map(|time| time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert!(from <= time && time < until && until.duration_since(from).as_mins() < 3);
}

async fn a_call_in_flight_is_no_false_alarm(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let create = async || {
        app.admin
            .call(
                "cmd:deal.create",
                json!({ "title": "T", "customer": "", "amount": 1 }),
            )
            .await
    };
    let customer = app
        .admin
        .call("cmd:customer.create", json!({ "name": "A" }))
        .await
        .id();
    create().await.error("invalid_arguments");
    // This call begins before the seal, waits for a sequence number, and writes its row after.
    let slow = app.admin.call(
        "cmd:deal.create",
        json!({ "title": "T", "customer": customer, "amount": 1 }),
    );
    let (slow, sealed) = app
        .store
        .overtake(slow, app.admin.call("cmd:aura.audit.seal", json!({})))
        .await;
    assert_eq!(
        (
            slow.ok()["record"]["version"].as_u64(),
            sealed.ok()["seals"].as_u64()
        ),
        (Some(1), Some(1))
    );
    assert_eq!(verify(&app, &Value::Null).await["faults"], json!([]));

    app.clock.advance("2m");
    app.aura.seal_trails().await.unwrap();
    let rows = app
        .store
        .writes(Table::Audit)
        .iter()
        .filter(|write| write.key.partition.name.ends_with("audit"))
        .count();
    let report = verify(&app, &Value::Null).await;
    assert_eq!(
        json!([report["ok"], report["sealed_rows"], report["unsealed_rows"]]),
        json!([true, rows, 0])
    );
}
