//! Holds the stored shops and the trail against the books.

use super::books::{Broken, Order};
use super::reports;
use super::world::{PRICES, Person, STOCK, TENANTS, World, money};
use aura_core::Id;
use aura_core::store::Store;
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering;
use std::time::Duration;

/// What each product should have left.
type Stock = [i64; PRICES.len()];

/// What callers were told, and has not been found in the store yet.
struct Unmatched {
    orders: HashMap<String, Order>,
    answers: HashMap<Id, bool>,
}

pub async fn audit_the_books(world: &World) {
    // Commits whose replies were lost may still be on their way.
    tokio::time::sleep(Duration::from_millis(50)).await;
    world.store.settle().await.unwrap();
    let mut unmatched = {
        let books = world.books();
        Unmatched {
            orders: books.orders.clone(),
            answers: books.answers.clone(),
        }
    };
    for tenant in TENANTS {
        audit_shop(world, &world.person(tenant, "admin"), &mut unmatched).await;
    }
    world.expect(unmatched.orders.is_empty(), Broken::BooksAddUp, || {
        format!("{} orders are lost", unmatched.orders.len())
    });
    world.expect(
        unmatched.answers.is_empty(),
        Broken::NoAuditRowNoAnswer,
        || format!("{} answers have no row", unmatched.answers.len()),
    );
    let has_door_code = world.store.has_stored_a_door_code.load(Ordering::Relaxed);
    world.expect(!has_door_code, Broken::HiddenStaysHidden, || {
        "the trail holds a door code".into()
    });
}

async fn audit_shop(world: &World, admin: &Person, unmatched: &mut Unmatched) {
    let lines = world.rows(admin, "list:shop_line", json!({})).await;
    let orders = world.rows(admin, "list:shop_order", json!({})).await;
    let stock = check_orders(world, admin.tenant, &orders, &lines, &mut unmatched.orders);

    let by_stock = json!({ "sort": ["stock"] });
    let products = world.rows(admin, "list:shop_product", by_stock).await;
    check_stock(world, &products, &stock);
    reports::audit(world, admin).await;

    let trail = world.rows(admin, "cmd:aura.audit.query", json!({})).await;
    check_approvals_ran_once(world, &trail);
    check_answers(world, &trail, &mut unmatched.answers);
    check_versions(world, &trail, &orders);
}

/// The sum of each order's lines in cents, by the order's id.
fn line_totals(lines: &[Value]) -> HashMap<&str, i64> {
    let mut totals = HashMap::new();
    for line in lines {
        let digits = line["price"].as_str().unwrap().replace('.', "");
        let cents: i64 = digits.parse().unwrap();
        let order = line["order"].as_str().unwrap();
        *totals.entry(order).or_default() += cents * line["quantity"].as_i64().unwrap();
    }
    totals
}

fn is_stored_as_told(stored: &Value, told: &Order) -> bool {
    let status = match told.cancellations {
        0 => "placed",
        1 => "cancelled",
        _ => return false,
    };
    stored["total"] == money(told.total)
        && stored["refunded"] == money(told.refunded)
        && stored["status"] == status
        && told.refunded <= told.total
}

/// Takes each stored order out of `unmatched`, and gives the stock that they should have left.
fn check_orders(
    world: &World,
    tenant: &str,
    orders: &[Value],
    lines: &[Value],
    unmatched: &mut HashMap<String, Order>,
) -> Stock {
    let mut stock = [STOCK; PRICES.len()];
    let mut line_totals = line_totals(lines);
    let mut numbers = HashSet::new();
    for stored in orders {
        let id = stored["id"].as_str().unwrap();
        let describe = || format!("callers were not told of {stored}");
        let Some(told) = unmatched.remove(id) else {
            world.expect(false, Broken::BooksAddUp, describe);
            continue;
        };
        let has_its_lines = line_totals.remove(id) == Some(told.total);
        let has_its_own_number = numbers.insert(stored["number"].to_string());
        let is_right = told.tenant == tenant
            && is_stored_as_told(stored, &told)
            && has_its_lines
            && has_its_own_number;
        world.expect(is_right, Broken::BooksAddUp, describe);
        if told.cancellations == 0 {
            for line in told.lines {
                stock[line.product] -= line.quantity;
            }
        }
    }
    world.expect(line_totals.is_empty(), Broken::BooksAddUp, || {
        format!("lines with no order: {line_totals:?}")
    });
    stock
}

/// `products` were listed in the order of their stock.
fn check_stock(world: &World, products: &[Value], stock: &Stock) {
    let mut stored = Vec::new();
    for product in products {
        stored.push(product["stock"].as_i64().unwrap());
        let at: usize = product["sku"].as_str().unwrap().parse().unwrap();
        world.expect(product["stock"] == stock[at], Broken::BooksAddUp, || {
            format!("{} should be left of {product}", stock[at])
        });
    }
    let is_whole_and_sorted = stored.len() == PRICES.len() && stored.is_sorted();
    world.expect(is_whole_and_sorted, Broken::BooksAddUp, || {
        format!("the index gives {stored:?}")
    });
}

fn check_approvals_ran_once(world: &World, trail: &[Value]) {
    let mut spent_approvals = HashSet::new();
    for row in trail {
        let is_refund = row["command_code"]
            .as_str()
            .is_some_and(|code| code.ends_with("order.refund"));
        if is_refund && row["status"] == "executed" && row["approval_id"].is_string() {
            let is_first = spent_approvals.insert(row["approval_id"].to_string());
            world.expect(is_first, Broken::AHeldCallRunsOnce, || {
                format!("it ran again in {row}")
            });
        }
    }
}

/// Takes the answer of each row out of `unmatched`.
fn check_answers(world: &World, trail: &[Value], unmatched: &mut HashMap<Id, bool>) {
    for row in trail {
        let call: Id = row["id"].as_str().unwrap().parse().unwrap();
        if let Some(succeeded) = unmatched.remove(&call) {
            world.expect(
                row["success"] == succeeded,
                Broken::NoAuditRowNoAnswer,
                || format!("the answer was not {row}"),
            );
        }
    }
}

/// Each version of an order must be explained by one change in the trail.
fn check_versions(world: &World, trail: &[Value], orders: &[Value]) {
    let mut changes_by_record = HashMap::<&str, i64>::new();
    for row in trail {
        if row["status"] == "executed"
            && let Some(changes) = row["changes"].as_array()
        {
            for change in changes {
                let record = change["id"].as_str().unwrap();
                *changes_by_record.entry(record).or_default() += 1;
            }
        }
    }
    for order in orders {
        let changes = changes_by_record.get(order["id"].as_str().unwrap());
        let version = order["version"].as_i64().unwrap();
        world.expect(
            changes == Some(&version),
            Broken::NoAuditRowNoAnswer,
            || format!("versions and rows differ: {changes:?} for {order}"),
        );
    }
}
