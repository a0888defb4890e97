//! Commands that change several records in one commit.

use crate::approvals::assert_one_of_two_approves;
use crate::harness::{Answer, Backend, SHOP, TestApp, User, column};
use aura_core::store::Table;
use futures_util::future::join_all;
use serde_json::{Value, json};

on_every_store!(
    racing_orders_never_oversell,
    an_order_is_whole_or_nothing,
    racing_repeats_of_an_order_place_it_once,
    a_preview_shows_the_changes_that_the_trail_records,
    cancelling_an_order_restocks_it_once,
    a_second_refund_waits_for_finance,
    a_product_that_is_on_a_line_cannot_be_deleted,
    a_line_that_arrives_during_a_cascade_is_part_of_it,
);

pub const DELETES: &str = "commands:
  - { code: order.delete, model_code: shop_order, cmd_risk_level: L2, execution_config: { type: delete, permissions: [shop.order.write] } }
  - { code: product.delete, model_code: shop_product, cmd_risk_level: L2, execution_config: { type: delete, permissions: [shop.product.write] } }
  - { code: line.add, model_code: shop_line, execution_config: { type: create, permissions: [shop.order.write], input_fields: [order, product, quantity, price] } }";

/// The sensitive value that every order has.
const DOOR_CODE: &str = "open-sesame";

pub async fn product(user: &User, sku: &str, price: &str, stock: u32) -> String {
    let fields = json!({ "sku": sku, "name": "Widget", "price": price, "stock": stock });
    user.call("cmd:product.create", fields).await.id()
}

/// The arguments of `cmd:order.place`, from pairs of a product's id and a quantity.
pub fn order(lines: &[(&str, u32)]) -> Value {
    let lines: Vec<_> = lines
        .iter()
        .map(|(product, quantity)| json!({ "product": product, "quantity": quantity }))
        .collect();
    json!({ "buyer": "Kay", "door_code": DOOR_CODE, "lines": lines })
}

async fn place(user: &User, lines: &[(&str, u32)]) -> Answer {
    user.call("cmd:order.place", order(lines)).await
}

async fn add_line(user: &User, order: &str, product: &str) -> Answer {
    let line = json!({ "order": order, "product": product, "quantity": 1, "price": 1 });
    user.call("cmd:line.add", line).await
}

pub async fn stock(user: &User) -> Value {
    column(&user.rows("list:shop_product", json!({})).await, "stock")
}

pub async fn count(user: &User, model: &str) -> Value {
    let tool = format!("list:{model}");
    user.call(&tool, json!({ "with_total": true })).await.ok()["total"].take()
}

async fn racing_orders_never_oversell(backend: Backend) {
    const IN_STOCK: u32 = 10;
    const ORDERS: u32 = 32;
    let app = TestApp::start(backend, SHOP).await;
    let admin = &app.admin;
    let widget = product(admin, "W", "1", IN_STOCK).await;
    let one_widget = [(widget.as_str(), 1)];
    let clerks = [admin.clone(), admin.at(&app.second_instance().await)];
    let orders = (0..ORDERS).map(|n| place(&clerks[n as usize % 2], &one_widget));

    let mut refused = 0;
    for answer in join_all(orders).await {
        if answer.json["error"].is_object() {
            answer.error("precondition_failed");
            refused += 1;
        }
    }
    assert_eq!(refused, ORDERS - IN_STOCK);
    assert_eq!(stock(admin).await, json!([0]));
    assert_eq!(count(admin, "shop_order").await, IN_STOCK);
    assert_eq!(count(admin, "shop_line").await, IN_STOCK);
}

/// A shop with a clerk, five of a cheap product, and one of a dear product.
struct Shop {
    app: TestApp,
    clerk: User,
    cheap: String,
    dear: String,
}

impl Shop {
    async fn start(backend: Backend) -> Self {
        let app = TestApp::start(backend, SHOP).await;
        let clerk = app.user("cleo", &["clerk"]).await;
        let cheap = product(&app.admin, "A", "0.10", 5).await;
        let dear = product(&app.admin, "B", "19.99", 1).await;
        Self {
            app,
            clerk,
            cheap,
            dear,
        }
    }

    /// An order that is in stock, and has the cheap product on two lines.
    fn order(&self) -> Value {
        order(&[(&self.cheap, 2), (&self.dear, 1), (&self.cheap, 1)])
    }

    #[track_caller]
    fn assert_no_door_code_in_the_trail(&self) {
        assert!(!self.app.store.text(Table::Audit).contains(DOOR_CODE));
    }
}

async fn an_order_is_whole_or_nothing(backend: Backend) {
    let shop = Shop::start(backend).await;
    let cheap = shop.cheap.as_str();
    let dear = shop.dear.as_str();
    let orders = [
        ([(cheap, 1), (dear, 2)], dear),
        ([(cheap, 3), (cheap, 3)], cheap),
    ];
    for (lines, short) in orders {
        let answer = shop.app.unchanged_by(place(&shop.clerk, &lines)).await;
        assert_eq!(
            answer.error("precondition_failed"),
            format!(
                "Item 2 (`lines[1]`): This would break a rule of the shop_product record {short}: `stock` must be at least 0"
            )
        );
    }
    shop.assert_no_door_code_in_the_trail();
}

async fn racing_repeats_of_an_order_place_it_once(backend: Backend) {
    let shop = Shop::start(backend).await;
    let mut arguments = shop.order();
    arguments["idempotency_key"] = "k".into();
    // Null stands for an option that is left out.
    arguments["dry_run"] = Value::Null;
    let repeats = (0..4).map(|_| shop.clerk.call("cmd:order.place", arguments.clone()));
    let mut answers = join_all(repeats).await;

    let placed = answers.remove(0).ok();
    assert_eq!(placed["record"]["total"], "20.29");
    for answer in answers {
        assert_eq!(answer.ok()["record"], placed["record"]);
    }
    assert_eq!(stock(&shop.clerk).await, json!([2, 0]));
    shop.assert_no_door_code_in_the_trail();
}

async fn a_preview_shows_the_changes_that_the_trail_records(backend: Backend) {
    /// Places in the list of changes. The order's three lines lie between them.
    const ORDER: usize = 0;
    const CHEAP_PRODUCT: usize = 4;
    let shop = Shop::start(backend).await;
    let clerk = &shop.clerk;
    let mut dry_run = shop.order();
    dry_run["dry_run"] = true.into();
    let preview = shop
        .app
        .unchanged_by(clerk.call("cmd:order.place", dry_run))
        .await
        .ok();
    assert_eq!(preview["risk"], "L2");
    assert!(!preview.to_string().contains(DOOR_CODE));

    let id = clerk.call("cmd:order.place", shop.order()).await.id();
    let row = clerk.audit(json!({ "record": id })).await.remove(0);
    let shown = &preview["changes"];
    let recorded = &row["changes"];
    assert_eq!(column(shown, "model"), column(recorded, "model"));
    assert_eq!(
        shown[ORDER]["fields"]["total"],
        recorded[ORDER]["fields"]["total"]
    );
    assert_eq!(
        shown[CHEAP_PRODUCT]["fields"],
        recorded[CHEAP_PRODUCT]["fields"]
    );
    assert_eq!(
        recorded[CHEAP_PRODUCT]["fields"],
        json!({ "stock": { "from": 5, "to": 2 } })
    );
    shop.assert_no_door_code_in_the_trail();
}

async fn cancelling_an_order_restocks_it_once(backend: Backend) {
    let shop = Shop::start(backend).await;
    let clerk = &shop.clerk;
    let id = clerk.call("cmd:order.place", shop.order()).await.id();
    let cancel = async || clerk.call("cmd:order.cancel", json!({ "id": id })).await;
    cancel().await.ok();
    cancel().await.error("precondition_failed");
    assert_eq!(stock(clerk).await, json!([5, 1]));
    shop.assert_no_door_code_in_the_trail();
}

async fn a_second_refund_waits_for_finance(backend: Backend) {
    let app = TestApp::start(backend, SHOP).await;
    let clerk = app.user("cleo", &["clerk"]).await;
    let finn = app.user("finn", &["finance"]).await;
    let widget = product(&app.admin, "A", "1000", 1).await;
    let id = place(&clerk, &[(&widget, 1)]).await.id();
    let refund = async |amount: u32| {
        let arguments = json!({ "id": id, "amount": amount, "dry_run": false });
        clerk.call("cmd:order.refund", arguments).await
    };

    let mut both = join_all([refund(300), refund(300)]).await;
    both.sort_by_key(Answer::is_held);
    let approval = both.pop().unwrap().held();
    let executed = both.pop().unwrap().ok();
    assert_eq!(executed["record"]["refunded"], "300.00");
    assert_eq!(
        refund(701).await.error("precondition_failed"),
        "That is more than is left to refund. Here `total` is 1000.00, and the sum is 1001.00."
    );

    let dry_run = json!({ "id": id, "amount": 300, "dry_run": true });
    let preview = clerk.call("cmd:order.refund", dry_run).await.ok();
    let pending = finn
        .call("get_approval", json!({ "id": approval }))
        .await
        .ok();
    assert_eq!(preview["risk"], pending["risk"]);
    assert_eq!(preview["changes"], pending["changes"]);

    clerk.decide("approve", &approval).await.error("forbidden");
    let finn_elsewhere = finn.at(&app.second_instance().await);
    assert_one_of_two_approves(&finn, &finn_elsewhere, &approval).await;
    let refunded = clerk.call("get:shop_order", json!({ "id": id })).await.ok();
    assert_eq!(refunded["record"]["refunded"], "600.00");
}

/// A shop that can delete, and the id of its product, of which it has 100.
async fn shop_with_deletes(backend: Backend) -> (TestApp, String) {
    let app = TestApp::start(backend, &[SHOP[0], DELETES]).await;
    let widget = product(&app.admin, "W", "1", 100).await;
    (app, widget)
}

/// Orders three of a product on two lines, and gives the order's id.
async fn place_two_lines(user: &User, product: &str) -> String {
    place(user, &[(product, 1), (product, 2)]).await.id()
}

async fn a_product_that_is_on_a_line_cannot_be_deleted(backend: Backend) {
    let (app, widget) = shop_with_deletes(backend).await;
    place_two_lines(&app.admin, &widget).await;
    let answer = app
        .admin
        .call("cmd:product.delete", json!({ "id": widget }))
        .await;
    assert!(answer.error("conflict").contains("shop_line"));
}

async fn a_line_that_arrives_during_a_cascade_is_part_of_it(backend: Backend) {
    let (app, widget) = shop_with_deletes(backend).await;
    let admin = &app.admin;
    let to_delete = place_two_lines(admin, &widget).await;
    let to_cancel = place_two_lines(admin, &widget).await;
    let _untouched = place_two_lines(admin, &widget).await;

    let delete = admin.call("cmd:order.delete", json!({ "id": to_delete }));
    let (deleted, added) = app
        .store
        .overtake(delete, add_line(admin, &to_delete, &widget))
        .await;
    deleted.ok();
    added.ok();
    assert_eq!(count(admin, "shop_line").await, 4);

    let cancel = admin.call("cmd:order.cancel", json!({ "id": to_cancel }));
    let (cancelled, added) = app
        .store
        .overtake(cancel, add_line(admin, &to_cancel, &widget))
        .await;
    cancelled.ok();
    added.ok();
    // The orders took nine. The cancelled one gives back its three, and the one on the late line.
    assert_eq!(stock(admin).await, json!([95]));
}
