//! Taking calls back.

use crate::effects::{DELETES, order, product};
use crate::harness::{Backend, CRM, Fault, SHOP, TestApp, User, column};
use crate::undo_rules::undo;
use aura_core::store::Table;
use fastrand::Rng;
use serde_json::{Value, json};

on_every_store!(
    undoing_random_calls_in_reverse_finds_the_start,
    undo_loses_no_later_change,
    a_call_is_undone_once_and_an_undo_can_be_undone,
    undo_keeps_values_unique_and_references_whole,
    a_restored_record_keeps_its_values_and_its_history,
    undo_needs_what_the_call_needed,
    a_refused_undo_does_not_name_a_hidden_field,
    a_read_or_a_held_call_has_nothing_to_undo,
    a_call_can_be_undone_for_thirty_days,
);

/// The records, and what indexes, search and running totals say of them.
async fn state(user: &User) -> Value {
    let filter = |field, op, value: Value| {
        let condition = json!({ "field": field, "op": op, "value": value });
        json!({ "where": [condition] })
    };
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
        for row in rows.as_array_mut().unwrap() {
            let fields = row.as_object_mut().unwrap();
            fields.retain(|name, _| name != "version" && name != "updated_at");
        }
        state.push(rows);
    }
    state.into()
}

const TAKINGS: &str = "
queries:
  - code: takings
    model_code: shop_order
    group_by: [status]
    aggregates: { n: count, sum: { sum: total }, back: { sum: refunded } }";

/// The ids of all that was ever created in a shop, oldest first.
struct Shop {
    products: Vec<String>,
    orders: Vec<String>,
}

/// One of the last four ids.
fn recent<'a>(random: &mut Rng, ids: &'a [String]) -> &'a str {
    &ids[random.usize(ids.len().saturating_sub(4)..ids.len())]
}

impl Shop {
    async fn stock(admin: &User) -> Self {
        let products = vec![
            product(admin, "A", "1.25", 40).await,
            product(admin, "B", "7", 30).await,
            product(admin, "C", "0.01", 5).await,
        ];
        let first = order(&[(&products[0], 2), (&products[1], 1)]);
        let orders = vec![admin.call("cmd:order.place", first).await.id()];
        Self { products, orders }
    }

    fn random_call(&self, random: &mut Rng, step: usize) -> (&'static str, Value) {
        let order_id = recent(random, &self.orders);
        let first_product = recent(random, &self.products);
        let second_product = recent(random, &self.products);
        match random.usize(..9) {
            0 => {
                let sku = format!("N{}", step % 3);
                let fields = json!({ "sku": sku, "name": "Widget", "price": 3, "stock": 9 });
                ("cmd:product.create", fields)
            }
            1 => ("cmd:product.delete", json!({ "id": first_product })),
            2 => ("cmd:order.cancel", json!({ "id": order_id })),
            3 => ("cmd:order.delete", json!({ "id": order_id })),
            4 => (
                "cmd:order.refund",
                json!({ "id": order_id, "amount": "0.75" }),
            ),
            _ => {
                let lines = [(first_product, random.u32(1..3)), (second_product, 1)];
                ("cmd:order.place", order(&lines[..random.usize(1..3)]))
            }
        }
    }

    fn note_created(&mut self, tool: &str, answer: &Value) {
        let Some(id) = answer["record"]["id"].as_str() else {
            return;
        };
        match tool {
            "cmd:order.place" => self.orders.push(id.into()),
            "cmd:product.create" => self.products.push(id.into()),
            _ => {}
        }
    }
}

/// Makes a call twice with one idempotency key. Gives the second answer, with the id of the call
/// that made the change.
async fn call_twice(admin: &User, tool: &str, arguments: Value) -> Value {
    let first = admin.call(tool, arguments.clone()).await.json;
    let mut again = admin.call(tool, arguments).await.json;
    if !first["error"].is_object() {
        assert_eq!(first["record"], again["record"]);
    }
    if let Some(original) = again.get("replay_of") {
        again["call_id"] = original.clone();
    }
    again
}

struct Step {
    /// Only some steps note it, since it takes many reads.
    state_before: Option<Value>,
    answer: Value,
}

impl Step {
    fn succeeded(&self) -> bool {
        self.answer["error"].is_null()
    }
}

/// Makes random calls, of which some lose their commit or its reply.
async fn random_history(app: &TestApp, steps: usize) -> Vec<Step> {
    let mut random = Rng::with_seed(11);
    let mut shop = Shop::stock(&app.admin).await;
    let mut history = Vec::new();
    for step in 0..steps {
        let (tool, mut arguments) = shop.random_call(&mut random, step);
        arguments["idempotency_key"] = step.to_string().into();
        let mut state_before = None;
        if step % 10 == 0 {
            state_before = Some(state(&app.admin).await);
        }
        app.store.inject(match random.usize(..6) {
            0 => vec![Fault::LostAfterCommit],
            1 => vec![Fault::LostBeforeCommit],
            _ => vec![],
        });
        let answer = call_twice(&app.admin, tool, arguments).await;
        shop.note_created(tool, &answer);
        history.push(Step {
            state_before,
            answer,
        });
    }
    history
}

async fn undoing_random_calls_in_reverse_finds_the_start(backend: Backend) {
    let app = TestApp::start(backend, &[SHOP[0], DELETES, TAKINGS]).await;
    // The emulator is slow.
    let steps = if backend == Backend::Sqlite { 120 } else { 40 };
    let history = random_history(&app, steps).await;
    let successes = history.iter().filter(|step| step.succeeded()).count();
    assert!(successes > steps / 3);

    for step in history.iter().rev() {
        if step.succeeded() {
            undo(&app.admin, &step.answer).await.ok();
        }
        if let Some(before) = &step.state_before {
            assert_eq!(&state(&app.admin).await, before);
        }
    }
    assert!(!app.store.text(Table::Audit).contains("open-sesame"));
}

/// Asserts that the admin cannot undo `call`, for the reason `why`, and that nothing changes.
async fn assert_conflict(app: &TestApp, call: &Value, why: &str) {
    let message = app
        .unchanged_by(undo(&app.admin, call))
        .await
        .error("conflict");
    assert!(message.contains(why), "{message}");
}

/// A customer that was created, renamed and moved twice, with the answers to those calls.
struct EditedCustomer {
    id: String,
    created: Value,
    renamed: Value,
    moved: Value,
    moved_again: Value,
}

impl EditedCustomer {
    async fn create(admin: &User) -> Self {
        let fields = json!({ "name": "A", "email": "a@example.com", "status": "archived" });
        let created = admin.call("cmd:customer.create", fields).await.ok();
        let id = created["record"]["id"].as_str().unwrap().to_owned();
        let update = async |field: &str, value: &str| {
            admin
                .call("cmd:customer.update", json!({ "id": id, field: value }))
                .await
                .ok()
        };
        let renamed = update("name", "B").await;
        let moved = update("city", "Oslo").await;
        let moved_again = update("city", "Lima").await;
        Self {
            id,
            created,
            renamed,
            moved,
            moved_again,
        }
    }

    async fn delete(&self, admin: &User) -> Value {
        admin
            .administer("cmd:customer.delete", json!({ "id": self.id }))
            .await
            .ok()
    }
}

async fn undo_loses_no_later_change(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let customer = EditedCustomer::create(&app.admin).await;
    let changed = format!("`city` of crm_customer {} has changed since", customer.id);
    assert_conflict(&app, &customer.moved, &changed).await;
    undo(&app.admin, &customer.renamed).await.ok();
    assert_conflict(&app, &customer.created, "`city`").await;

    customer.delete(&app.admin).await;
    assert_conflict(&app, &customer.moved_again, "has since been deleted").await;
}

async fn a_call_is_undone_once_and_an_undo_can_be_undone(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let renamed = EditedCustomer::create(&app.admin).await.renamed;
    let reverted = undo(&app.admin, &renamed).await.ok();
    assert_conflict(&app, &renamed, "already been undone").await;

    let redone = undo(&app.admin, &reverted).await.ok();
    assert_eq!(redone["undone"]["tool"], "cmd:aura.undo");
    let dry_run = json!({ "call_id": renamed["call_id"], "dry_run": true });
    let preview = app.admin.call("cmd:aura.undo", dry_run).await.ok();
    assert_eq!(preview["status"], "dry_run");
    assert_conflict(&app, &reverted, "already been undone").await;
}

async fn undo_keeps_values_unique_and_references_whole(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let admin = &app.admin;
    let deleted = EditedCustomer::create(admin).await.delete(admin).await;
    let same_email = json!({ "name": "C", "email": "A@example.com" });
    let rival = admin.call("cmd:customer.create", same_email).await.ok();
    let rival_id = &rival["record"]["id"];
    assert_conflict(&app, &deleted, "already has this `email`").await;
    let fields = json!({ "title": "T", "customer": rival_id, "amount": 1 });
    let deal = admin.call("cmd:deal.create", fields).await.ok();
    assert_conflict(&app, &rival, "A crm_deal record refers to").await;

    undo(admin, &deal).await.ok();
    undo(admin, &rival).await.ok();
    let approval = undo(admin, &deleted).await.held();
    admin.decide("approve", &approval).await.ok();
    let history = admin.audit(json!({ "record": rival_id })).await;
    assert_eq!(
        column(&history.into(), "command_code"),
        json!(["mcp.cmd:aura.undo", "mcp.cmd:customer.create"])
    );
}

async fn a_restored_record_keeps_its_values_and_its_history(backend: Backend) {
    let app = TestApp::start(backend, CRM).await;
    let admin = &app.admin;
    let customer = EditedCustomer::create(admin).await;
    let id = &customer.id;
    let reverted = undo(admin, &customer.renamed).await.ok();
    undo(admin, &reverted).await.ok();
    let deleted = customer.delete(admin).await;
    let approval = undo(admin, &deleted).await.held();
    admin.decide("approve", &approval).await.ok();

    let record = admin
        .call("get:crm_customer", json!({ "id": id }))
        .await
        .ok()["record"]
        .take();
    assert_eq!(record["name"], "B");
    assert_eq!(record["city"], "Lima");
    assert_eq!(
        record["created_at"],
        customer.created["record"]["created_at"]
    );
    assert_eq!(record["version"], 7);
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
}

/// Sam's customer and deal, and the credit limit that Max then set, with the answers to those
/// calls.
struct Sale {
    app: TestApp,
    sam: User,
    max: User,
    customer: Value,
    deal: Value,
    held_credit: Value,
    credit: Value,
}

impl Sale {
    async fn start(backend: Backend) -> Self {
        let auditor = "roles: [{ code: auditor, permissions: [aura.audit.read] }]";
        let app = TestApp::start(backend, &[CRM[0], auditor]).await;
        let sam = app.user("sam", &["sales"]).await;
        let max = app.user("max", &["manager"]).await;
        let customer = sam
            .call("cmd:customer.create", json!({ "name": "A" }))
            .await
            .ok();
        let id = &customer["record"]["id"];
        let fields = json!({ "title": "T", "customer": id, "amount": 1 });
        let deal = sam.call("cmd:deal.create", fields).await.ok();
        let limit = json!({ "id": id, "credit_limit": 5 });
        let held_credit = max.call("cmd:customer.set_credit", limit).await.json;
        let approval = held_credit["approval"]["id"].as_str().unwrap();
        let credit = app.admin.decide("approve", approval).await.ok()["result"].take();
        Self {
            app,
            sam,
            max,
            customer,
            deal,
            held_credit,
            credit,
        }
    }

    /// Asserts that an undo changes nothing and fails with `code`, and gives its message.
    async fn refusal(&self, user: &User, call: &Value, code: &str) -> String {
        self.app.unchanged_by(undo(user, call)).await.error(code)
    }
}

async fn undo_needs_what_the_call_needed(backend: Backend) {
    let sale = Sale::start(backend).await;
    let kim = sale.app.user("kim", &["sales", "auditor"]).await;
    sale.refusal(&sale.sam, &sale.credit, "not_found").await;
    sale.refusal(&kim, &sale.deal, "not_found").await;
    let message = sale.refusal(&kim, &sale.credit, "forbidden").await;
    assert!(message.contains("crm.credit.write"));

    let approval = undo(&sale.max, &sale.credit).await.held();
    sale.max
        .decide("approve", &approval)
        .await
        .error("forbidden");
    sale.app.admin.decide("approve", &approval).await.ok();
}

async fn a_refused_undo_does_not_name_a_hidden_field(backend: Backend) {
    let sale = Sale::start(backend).await;
    let message = sale.refusal(&sale.sam, &sale.customer, "conflict").await;
    assert!(message.contains("a field of crm_customer"));
}

async fn a_read_or_a_held_call_has_nothing_to_undo(backend: Backend) {
    let sale = Sale::start(backend).await;
    let target = json!({ "id": sale.customer["record"]["id"] });
    let read = sale.sam.call("get:crm_customer", target).await.ok();
    for (user, call, words) in [
        (&sale.sam, &read, "changed no record"),
        (&sale.max, &sale.held_credit, "get_approval"),
    ] {
        let message = sale.refusal(user, call, "precondition_failed").await;
        assert!(message.contains(words), "{message}");
    }
}

async fn a_call_can_be_undone_for_thirty_days(backend: Backend) {
    let sale = Sale::start(backend).await;
    sale.app.clock.advance("721h");
    let sam = User::sign_in(&sale.app.url, "acme", &sale.sam.email).await;
    let message = undo(&sam, &sale.deal).await.error("precondition_failed");
    assert!(message.contains("30 days"));
}
