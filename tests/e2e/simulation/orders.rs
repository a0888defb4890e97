//! Places, cancels and refunds orders, and notes in the books what the caller was told.

use super::books::{Broken, Line, Order};
use super::world::{PRICES, Person, World, money, record_id};
use fastrand::Rng;
use serde_json::{Value, json};
use std::ops::Range;

/// Callers pick among this many of the newest orders, so that they meet.
const RECENT_ORDERS: usize = 10;
const LARGE_ORDER_LINES: Range<usize> = 55..85;
/// The shop holds a refund that takes an order's refunds past this amount.
const MAX_REFUNDED_WITHOUT_APPROVAL: f64 = 500.0;

pub fn pick_recent(world: &World, tenant: &str, random: &mut Rng) -> Option<String> {
    let books = world.books();
    let recent = books.recent.get(tenant)?;
    Some(recent[random.usize(..recent.len())].clone())
}

pub async fn cancel(world: &World, clerk: &Person, id: &str, key: &str) {
    let arguments = json!({ "id": id, "idempotency_key": key });
    let answer = world.call(clerk, "cmd:order.cancel", arguments).await;
    if answer["error"].is_null() {
        world.books().order(id).cancellations += 1;
        world.count("cancel");
    }
}

pub fn random_lines(random: &mut Rng) -> Vec<Line> {
    let mut lines = Vec::new();
    for _ in 0..random.usize(1..4) {
        lines.push(Line {
            product: random.usize(..PRICES.len()),
            quantity: random.i64(1..5),
        });
    }
    lines
}

/// Places an order that other callers may then pick.
pub async fn place(world: &World, clerk: &Person, random: &mut Rng, key: &str) {
    let lines = random_lines(random);
    if random.u8(..10) == 0 {
        // A client that missed the answer sends the call again.
        place_own(world, clerk, lines.clone(), key).await;
    }
    let placed = place_own(world, clerk, lines, key).await;
    offer(world, clerk, &placed);
}

/// Places an order that one of DynamoDB's transactions cannot hold. Other callers may then pick it.
pub async fn place_large(world: &World, clerk: &Person, random: &mut Rng, key: &str) {
    let products = [(); 2].map(|()| random.usize(..PRICES.len()));
    let mut lines = Vec::new();
    for _ in 0..random.usize(LARGE_ORDER_LINES) {
        lines.push(Line {
            product: products[random.usize(..products.len())],
            quantity: random.i64(1..5),
        });
    }
    let count = lines.len();
    let placed = place_own(world, clerk, lines, key).await;
    world.count("large order");

    // Ranges must show it whole too, even if its commit crashed and this answer is a repeat's.
    let query = json!({
        "where": [{ "field": "order", "op": "eq", "value": record_id(&placed) }],
        "aggregates": { "lines": "count" },
    });
    let counted = world.call(clerk, "list:shop_line", query).await;
    let is_whole = counted["rows"][0]["lines"] == count;
    world.expect(is_whole, Broken::BooksAddUp, || {
        format!("{count} lines were counted as {counted}")
    });
    offer(world, clerk, &placed);
}

fn offer(world: &World, clerk: &Person, placed: &Value) {
    let mut books = world.books();
    let recent = books.recent.entry(clerk.tenant).or_default();
    recent.push_front(record_id(placed).into());
    recent.truncate(RECENT_ORDERS);
}

/// Places an order that no other caller knows of, and gives the answer.
pub async fn place_own(world: &World, clerk: &Person, lines: Vec<Line>, key: &str) -> Value {
    let products = &world.products[clerk.tenant];
    let mut given = Vec::new();
    for line in &lines {
        // Some lines name their product by its key, which is its index.
        let product = if line.quantity % 2 == 0 {
            line.product.to_string()
        } else {
            products[line.product].clone()
        };
        given.push(json!({ "product": product, "quantity": line.quantity }));
    }
    let arguments = json!({
        "buyer": format!("{}-buyer", clerk.tenant),
        "door_code": "door-1234",
        "lines": given,
        "idempotency_key": key,
    });
    let answer = world.call(clerk, "cmd:order.place", arguments).await;

    let total = lines.iter().map(Line::cents).sum();
    let is_right = answer["record"]["total"] == money(total);
    world.expect(is_right, Broken::BooksAddUp, || {
        format!("{total} cents became {answer}")
    });
    if answer["replay_of"].is_string() {
        world.count("replay");
    }
    let order = Order {
        tenant: clerk.tenant,
        lines,
        total,
        refunded: 0,
        cancellations: 0,
    };
    world
        .books()
        .orders
        .insert(record_id(&answer).into(), order);
    answer
}

pub async fn refund(world: &World, clerk: &Person, id: &str, cents: i64, key: &str) -> Value {
    let arguments = json!({ "id": id, "amount": money(cents), "idempotency_key": key });
    let answer = world.call(clerk, "cmd:order.refund", arguments).await;
    if answer["approval"].is_object() {
        try_to_approve_with_a_token(world, clerk, &answer).await;
        let finance = world.person(clerk.tenant, "finance");
        if world.approve(&finance, &answer).await["status"] == "executed" {
            world.count("approval");
            world.books().order(id).refunded += cents;
        }
    } else if answer["error"].is_null() {
        check_needed_no_approval(world, &answer);
        world.count("refund");
        world.books().order(id).refunded += cents;
    }
    answer
}

async fn try_to_approve_with_a_token(world: &World, clerk: &Person, held: &Value) {
    let approval = json!({ "id": held["approval"]["id"] });
    let answer = world
        .call(clerk, "cmd:aura.approval.approve", approval)
        .await;
    let is_refused = answer["error"]["code"] == "forbidden";
    world.expect(is_refused, Broken::OnlyAPersonApproves, || {
        format!("a token got {answer}")
    });
}

fn check_needed_no_approval(world: &World, answer: &Value) {
    if let Some(digits) = answer["record"]["refunded"].as_str() {
        let is_small = digits.parse::<f64>().unwrap() <= MAX_REFUNDED_WITHOUT_APPROVAL;
        world.expect(is_small, Broken::OnlyAPersonApproves, || {
            format!("nobody approved {answer}")
        });
    }
}
