//! Taking calls back.

use crate::effects::{DELETES, order, product};
use crate::harness::{Answer, Backend, CRM, Fault, SHOP, TestApp, User, column};
use aura_core::store::Table;
use serde_json::{Value, json};

on_every_store!(
    undoing_random_calls_in_reverse_finds_the_start,
    undo_loses_no_later_change,
    undo_needs_what_the_call_needed
);

async fn undo(user: &User, call: &Value) -> Answer {
    user.call("cmd:aura.undo", json!({ "call_id": call["call_id"] }))
        .await
}

/// The records, and what indexes, search and running totals say of them.
async fn state(user: &User) -> Value {
    let filter = |field, op, value: Value| json!({ "where": [{ "field": field, "op": op, "value": value }] });
    let reads = [
        ("list:shop_product", json!({})),
        (
            "list:shop_product",
            filter("sku", "in", json!(["A", "B", "C", "N0", "N1", "N2"])),
        ),
        ("list:shop_product", json!({ "keyword": "widget" })),
        ("list:shop_order", json!({ "keyword": "kay" })),
        ("list:shop_order", filter("status", "eq", json!("placed"))),
        ("list:shop_order", json!({ "sort": ["-status"] })),
        ("list:shop_line", json!({})),
        ("list:shop_line", json!({ "sort": ["product"] })),
        ("nq:takings", json!({})),
    ];
    let mut state = Vec::new();
    for (tool, arguments) in reads {
        let mut rows = user.rows(tool, arguments).await;
        let unversioned = |row: &mut Value| {
            row.as_object_mut()
                .unwrap()
                .retain(|name, _| name != "version" && name != "updated_at")
        };
        rows.as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(unversioned);
        state.push(rows);
    }
    state.into()
}

async fn undoing_random_calls_in_reverse_finds_the_start(backend: Backend) {
    let takings = "queries: [{ code: takings, model_code: shop_order, group_by: [status], aggregates: { n: count, sum: { sum: total }, back: { sum: refunded } } }]";
    let app = TestApp::start(backend, &[SHOP[0], DELETES, takings]).await;
    let (admin, mut random) = (&app.admin, fastrand::Rng::with_seed(11));
    let mut products = vec![
        product(admin, "A", "1.25", 40).await,
        product(admin, "B", "7", 30).await,
        product(admin, "C", "0.01", 5).await,
    ];
    let mut orders = vec![
        admin
            .call(
                "cmd:order.place",
                order(&[(&products[0], 2), (&products[1], 1)]),
            )
            .await
            .id(),
    ];
    let mut history = Vec::new();
    for step in 0..if backend == Backend::Sqlite { 120 } else { 40 } {
        let mut pick =
            |from: &[String]| from[random.usize(from.len().saturating_sub(4)..from.len())].clone();
        let (target, picked) = (
            json!({ "id": pick(&orders) }),
            [pick(&products), pick(&products)],
        );
        let (tool, mut arguments) = match random.usize(..9) {
            0 => (
                "cmd:product.create",
                json!({ "sku": format!("N{}", step % 3), "name": "Widget", "price": 3, "stock": 9 }),
            ),
            1 => ("cmd:product.delete", json!({ "id": picked[0] })),
            2 => ("cmd:order.cancel", target),
            3 => ("cmd:order.delete", target),
            4 => (
                "cmd:order.refund",
                json!({ "id": target["id"], "amount": "0.75" }),
            ),
            _ => (
                "cmd:order.place",
                order(
                    &[(picked[0].as_str(), random.u32(1..3)), (&picked[1], 1)]
                        [..random.usize(1..3)],
                ),
            ),
        };
        arguments["idempotency_key"] = step.to_string().into();
        let before = if step % 10 == 0 {
            Some(state(admin).await)
        } else {
            None
        };
        app.store.inject(match random.usize(..6) {
            0 => vec![Fault::LostAfterCommit],
            1 => vec![Fault::LostBeforeCommit],
            _ => vec![],
        });
        let (first, mut again) = (
            admin.call(tool, arguments.clone()).await.json,
            admin.call(tool, arguments).await.json,
        );
        assert!(first["error"].is_object() || first["record"] == again["record"]);
        if let Some(id) = again["record"]["id"]
            .as_str()
            .filter(|_| again["record"]["version"] == 1 && !tool.ends_with("delete"))
        {
            if tool == "cmd:order.place" {
                &mut orders
            } else {
                &mut products
            }
            .push(id.into());
        }
        again["call_id"] = again.get("replay_of").unwrap_or(&again["call_id"]).clone();
        history.push((before, again));
    }

    assert!(
        history
            .iter()
            .filter(|(_, call)| call["error"].is_null())
            .count()
            > history.len() / 3
    );
    for (before, call) in history.iter().rev() {
        if call["error"].is_null() {
            undo(admin, call).await.ok();
        }
        if let Some(before) = before {
            assert_eq!(&state(admin).await, before);
        }
    }
    assert!(!app.store.text(Table::Audit).contains("open-sesame"));
}

async fn undo_loses_no_later_change(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let admin = &app.admin;
    let created = admin
        .call(
            "cmd:customer.create",
            json!({ "name": "A", "email": "a@example.com", "status": "archived" }),
        )
        .await
        .ok();
    let id = &created["record"]["id"];
    let update = async |field: &str, value: &str| {
        admin
            .call("cmd:customer.update", json!({ "id": id, field: value }))
            .await
            .ok()
    };
    let (renamed, moved, moved_again) = (
        update("name", "B").await,
        update("city", "Oslo").await,
        update("city", "Lima").await,
    );
    let refused = async |call: &Value, why: &str| {
        let message = app.unchanged_by(undo(admin, call)).await.error("conflict");
        assert!(message.contains(why), "{message}");
    };
    refused(
        &moved,
        &format!(
            "`city` of crm_customer {} has changed since",
            id.as_str().unwrap()
        ),
    )
    .await;
    let reverted = undo(admin, &renamed).await.ok();
    refused(&renamed, "already been undone").await;
    refused(&created, "`city`").await;
    let redone = undo(admin, &reverted).await.ok();
    assert_eq!(
        admin
            .call(
                "cmd:aura.undo",
                json!({ "call_id": renamed["call_id"], "dry_run": true })
            )
            .await
            .ok()["status"],
        "dry_run"
    );
    refused(&reverted, "already been undone").await;
    assert_eq!(redone["undone"]["tool"], "cmd:aura.undo");

    let deleted = admin
        .administer("cmd:customer.delete", json!({ "id": id }))
        .await
        .ok();
    refused(&moved_again, "has since been deleted").await;
    let rival = admin
        .call(
            "cmd:customer.create",
            json!({ "name": "C", "email": "A@example.com" }),
        )
        .await
        .ok();
    refused(&deleted, "already has this `email`").await;
    let deal = admin
        .call(
            "cmd:deal.create",
            json!({ "title": "T", "customer": rival["record"]["id"], "amount": 1 }),
        )
        .await
        .ok();
    refused(&rival, "A crm_deal record refers to").await;
    undo(admin, &deal).await.ok();
    undo(admin, &rival).await.ok();
    admin
        .decide("approve", &undo(admin, &deleted).await.held())
        .await
        .ok();

    let record = admin
        .call("get:crm_customer", json!({ "id": id }))
        .await
        .ok()["record"]
        .take();
    assert_eq!(
        json!([
            record["name"],
            record["city"],
            record["created_at"],
            record["version"]
        ]),
        json!(["B", "Lima", created["record"]["created_at"], 7])
    );
    let history = admin
        .rows("cmd:aura.audit.query", json!({ "record": id, "limit": 3 }))
        .await;
    let actions: Vec<_> = history
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["changes"][0]["action"].as_str().unwrap())
        .collect();
    assert_eq!(
        actions,
        [&["created", "deleted"][..], &["updated"; 5], &["created"]].concat()
    );
    assert_eq!(
        column(
            &admin
                .audit(json!({ "record": rival["record"]["id"] }))
                .await
                .into(),
            "command_code"
        ),
        json!(["mcp.cmd:aura.undo", "mcp.cmd:customer.create"])
    );
}

async fn undo_needs_what_the_call_needed(backend: Backend) {
    let auditor = "roles: [{ code: auditor, permissions: [aura.audit.read] }]";
    let app = TestApp::start(backend, &[CRM[0], auditor]).await;
    let (sam, kim, max) = (
        app.user("sam", &["sales"]).await,
        app.user("kim", &["sales", "auditor"]).await,
        app.user("max", &["manager"]).await,
    );
    let customer = sam
        .call("cmd:customer.create", json!({ "name": "A" }))
        .await
        .ok();
    let id = &customer["record"]["id"];
    let deal = sam
        .call(
            "cmd:deal.create",
            json!({ "title": "T", "customer": id, "amount": 1 }),
        )
        .await
        .ok();
    let held = max
        .call(
            "cmd:customer.set_credit",
            json!({ "id": id, "credit_limit": 5 }),
        )
        .await
        .json;
    let credit = app
        .admin
        .decide("approve", held["approval"]["id"].as_str().unwrap())
        .await
        .ok()["result"]
        .take();
    let read = sam.call("get:crm_customer", json!({ "id": id })).await.ok();
    let refusals = async {
        undo(&sam, &credit).await.error("not_found");
        undo(&kim, &deal).await.error("not_found");
        assert!(
            undo(&kim, &credit)
                .await
                .error("forbidden")
                .contains("crm.credit.write")
        );
        assert!(
            undo(&sam, &customer)
                .await
                .error("conflict")
                .contains("a field of crm_customer")
        );
        assert!(
            undo(&sam, &read)
                .await
                .error("precondition_failed")
                .contains("changed no record")
        );
        assert!(
            undo(&max, &held)
                .await
                .error("precondition_failed")
                .contains("get_approval")
        );
    };
    app.unchanged_by(refusals).await;

    let approval = undo(&max, &credit).await.held();
    max.decide("approve", &approval).await.error("forbidden");
    app.admin.decide("approve", &approval).await.ok();
    app.clock.advance("721h");
    let sam = User::sign_in(&app.url, "acme", &sam.email).await;
    assert!(
        undo(&sam, &deal)
            .await
            .error("precondition_failed")
            .contains("30 days")
    );
}
