//! Commands that change several records in one commit.

use crate::harness::{Answer, Backend, SHOP, TestApp, User, column, edited};
use aura_core::store::Table;
use futures_util::future::join_all;
use serde_json::{Value, json};

on_every_store!(
    racing_orders_never_oversell,
    an_order_is_whole_or_nothing,
    a_second_refund_waits_for_finance,
    a_cascade_is_whole_or_refused,
    the_longest_order_that_an_apply_allows_fits,
    whatever_commits_can_be_undone,
);

pub const DELETES: &str = "commands:
  - { code: order.delete, model_code: shop_order, cmd_risk_level: L2, execution_config: { type: delete, permissions: [shop.order.write] } }
  - { code: product.delete, model_code: shop_product, cmd_risk_level: L2, execution_config: { type: delete, permissions: [shop.product.write] } }
  - { code: line.add, model_code: shop_line, execution_config: { type: create, permissions: [shop.order.write], input_fields: [order, product, quantity, price] } }";

pub async fn product(user: &User, sku: &str, price: &str, stock: u32) -> String {
    user.call(
        "cmd:product.create",
        json!({ "sku": sku, "name": "Widget", "price": price, "stock": stock }),
    )
    .await
    .id()
}

pub fn order(lines: &[(&str, u32)]) -> Value {
    let lines: Vec<_> = lines
        .iter()
        .map(|(product, quantity)| json!({ "product": product, "quantity": quantity }))
        .collect();
    json!({ "buyer": "Kay", "door_code": "open-sesame", "lines": lines })
}

async fn stock(user: &User) -> Value {
    column(&user.rows("list:shop_product", json!({})).await, "stock")
}

async fn count(user: &User, model: &str) -> Value {
    user.call(&format!("list:{model}"), json!({ "with_total": true }))
        .await
        .ok()["total"]
        .take()
}

async fn racing_orders_never_oversell(backend: Backend) {
    let app = TestApp::start(backend, SHOP).await;
    let widget = product(&app.admin, "W", "1", 10).await;
    let clerks = [
        app.admin.clone(),
        app.admin.at(&app.second_instance().await),
    ];
    let answers =
        join_all((0..32).map(|n| clerks[n % 2].call("cmd:order.place", order(&[(&widget, 1)]))))
            .await;
    let refused = answers
        .into_iter()
        .filter(|answer| answer.json["error"].is_object())
        .map(|answer| answer.error("precondition_failed"));
    assert_eq!(refused.count(), 22);
    assert_eq!(
        [
            stock(&app.admin).await,
            count(&app.admin, "shop_order").await,
            count(&app.admin, "shop_line").await
        ],
        [json!([0]), json!(10), json!(10)]
    );
}

async fn an_order_is_whole_or_nothing(backend: Backend) {
    let app = TestApp::start(backend, SHOP).await;
    let clerk = app.user("cleo", &["clerk"]).await;
    let (a, b) = (
        product(&app.admin, "A", "0.10", 5).await,
        product(&app.admin, "B", "19.99", 1).await,
    );
    for (lines, short) in [([(&*a, 1), (&*b, 2)], &b), ([(&*a, 3), (&*a, 3)], &a)] {
        let message = app
            .unchanged_by(clerk.call("cmd:order.place", order(&lines)))
            .await
            .error("precondition_failed");
        assert_eq!(
            message,
            format!(
                "This would break a rule of the shop_product record {short}: `stock` must be at least 0"
            )
        );
    }

    let mut arguments = order(&[(&a, 2), (&b, 1), (&a, 1)]);
    arguments["dry_run"] = true.into();
    let preview = app
        .unchanged_by(clerk.call("cmd:order.place", arguments.clone()))
        .await
        .ok();
    (arguments["dry_run"], arguments["idempotency_key"]) = (Value::Null, "k".into());
    let answers = join_all((0..4).map(|_| clerk.call("cmd:order.place", arguments.clone()))).await;
    let placed: Vec<_> = answers
        .into_iter()
        .map(|answer| answer.ok()["record"].take())
        .collect();
    assert!(placed.iter().all(|record| *record == placed[0]) && placed[0]["total"] == "20.29");
    assert_eq!(stock(&clerk).await, json!([2, 0]));

    let row = clerk
        .audit(json!({ "record": placed[0]["id"] }))
        .await
        .remove(0);
    let stocks = |changes: &Value| {
        json!([
            column(changes, "model"),
            changes[4]["fields"],
            changes[0]["fields"]["total"]
        ])
    };
    assert_eq!(
        [&preview["risk"], &stocks(&preview["changes"])],
        [&json!("L2"), &stocks(&row["changes"])]
    );
    assert_eq!(
        row["changes"][4]["fields"],
        json!({ "stock": { "from": 5, "to": 2 } })
    );

    clerk
        .call("cmd:order.cancel", json!({ "id": placed[0]["id"] }))
        .await
        .ok();
    clerk
        .call("cmd:order.cancel", json!({ "id": placed[0]["id"] }))
        .await
        .error("precondition_failed");
    assert_eq!(stock(&clerk).await, json!([5, 1]));
    assert!(
        !app.store.text(Table::Audit).contains("open-sesame")
            && !preview.to_string().contains("open-sesame")
    );
}

async fn a_second_refund_waits_for_finance(backend: Backend) {
    let app = TestApp::start(backend, SHOP).await;
    let (clerk, finn) = (
        app.user("cleo", &["clerk"]).await,
        app.user("finn", &["finance"]).await,
    );
    let id = clerk
        .call(
            "cmd:order.place",
            order(&[(&product(&app.admin, "A", "1000", 1).await, 1)]),
        )
        .await
        .id();
    let refund = async |amount: u32, dry_run: bool| {
        clerk
            .call(
                "cmd:order.refund",
                json!({ "id": id, "amount": amount, "dry_run": dry_run }),
            )
            .await
    };
    let mut both = join_all([refund(300, false), refund(300, false)]).await;
    both.sort_by_key(Answer::is_held);
    let (approval, ran) = (both.pop().unwrap().held(), both.pop().unwrap().ok());
    assert_eq!(ran["record"]["refunded"], "300.00");
    assert_eq!(
        refund(701, false).await.error("precondition_failed"),
        "That is more than is left to refund."
    );

    let (preview, pending) = (
        refund(300, true).await.ok(),
        finn.call("get_approval", json!({ "id": approval }))
            .await
            .ok(),
    );
    assert_eq!(
        [&preview["risk"], &preview["changes"]],
        [&pending["risk"], &pending["changes"]]
    );
    clerk.decide("approve", &approval).await.error("forbidden");
    let elsewhere = finn.at(&app.second_instance().await);
    let (first, second) = tokio::join!(
        finn.decide("approve", &approval),
        elsewhere.decide("approve", &approval)
    );
    assert_eq!(first.status + second.status, 200 + 409);
    assert_eq!(
        clerk.call("get:shop_order", json!({ "id": id })).await.ok()["record"]["refunded"],
        "600.00"
    );
}

async fn a_cascade_is_whole_or_refused(backend: Backend) {
    let app = TestApp::start(backend, &[SHOP[0], DELETES]).await;
    let (admin, widget) = (&app.admin, product(&app.admin, "W", "1", 100).await);
    let place = async || {
        admin
            .call("cmd:order.place", order(&[(&widget, 1), (&widget, 2)]))
            .await
            .id()
    };
    let add_line = async |order: &str| {
        admin
            .call(
                "cmd:line.add",
                json!({ "order": order, "product": widget, "quantity": 1, "price": 1 }),
            )
            .await
    };
    let (small, large, cancelled) = (place().await, place().await, place().await);
    assert!(
        admin
            .call("cmd:product.delete", json!({ "id": widget }))
            .await
            .error("conflict")
            .contains("shop_line")
    );

    // A line that arrives while the commit is on its way is deleted, or put back in stock, with the others.
    let (deleted, added) = app
        .store
        .overtake(
            admin.call("cmd:order.delete", json!({ "id": small })),
            add_line(&small),
        )
        .await;
    let (_, _, lines) = (deleted.ok(), added.ok(), count(admin, "shop_line").await);
    let (cancel, added) = app
        .store
        .overtake(
            admin.call("cmd:order.cancel", json!({ "id": cancelled })),
            add_line(&cancelled),
        )
        .await;
    let (_, _, left) = (cancel.ok(), added.ok(), stock(admin).await);
    assert_eq!([lines, left], [json!(4), json!([95])]);

    for (lines, tool) in [(30, "cmd:order.delete"), (75, "cmd:order.cancel")] {
        for _ in 0..lines {
            add_line(&large).await.ok();
        }
        let message = app
            .unchanged_by(admin.call(tool, json!({ "id": large })))
            .await
            .error("too_large");
        assert!(
            message.contains("First delete or move") && message.contains("shop_line"),
            "{message}"
        );
    }
}

async fn the_longest_order_that_an_apply_allows_fits(backend: Backend) {
    let shop = edited(SHOP, "max: 10", "max: 17").remove(0) + "settings: { approval_from: L2 }";
    let app = TestApp::start(backend, &[&shop]).await;
    let products =
        join_all((0..17).map(async |n| product(&app.admin, &n.to_string(), "1", 1).await)).await;
    let mut arguments = order(
        &products
            .iter()
            .map(|id| (id.as_str(), 1))
            .collect::<Vec<_>>(),
    );
    arguments["buyer"] = (0..40)
        .map(|n| format!("name{n} "))
        .collect::<String>()
        .into();
    let placed = app
        .admin
        .administer("cmd:order.place", arguments)
        .await
        .ok();
    assert_eq!(
        app.admin
            .call("list:shop_order", json!({ "keyword": "name39" }))
            .await
            .ok()["rows"][0],
        placed["record"]
    );
    app.admin
        .administer("cmd:aura.undo", json!({ "call_id": placed["call_id"] }))
        .await
        .ok();
    assert_eq!(stock(&app.admin).await, json!(vec![1; 17]));
}

async fn whatever_commits_can_be_undone(backend: Backend) {
    let app = TestApp::start(backend, &[SHOP[0], DELETES]).await;
    let id = app
        .admin
        .call(
            "cmd:order.place",
            order(&[(&product(&app.admin, "W", "1", 1).await, 1)]),
        )
        .await
        .id();
    for lines in 1.. {
        let deleted = app
            .admin
            .call("cmd:order.delete", json!({ "id": id }))
            .await;
        if deleted.json["error"]["code"] == "too_large" {
            return assert!(lines > 15);
        }
        app.admin
            .call(
                "cmd:aura.undo",
                json!({ "call_id": deleted.ok()["call_id"] }),
            )
            .await
            .ok();
        let line = json!({ "order": id, "product": product(&app.admin, &lines.to_string(), "1", 1).await, "quantity": 1, "price": 1 });
        app.admin.call("cmd:line.add", line).await.ok();
    }
}
