//! Reports on a shop, whose totals must agree with what callers were told.

use super::books::{Broken, Order};
use super::world::{PRICES, Person, World, money};
use serde_json::{Value, json};

/// Each write of an order must keep its running total, whatever befalls the commit.
pub const QUERIES: &str = "
queries:
  - code: takings
    model_code: shop_order
    where: [{ field: status, op: eq, value: placed }]
    aggregates: { orders: count, total: { sum: total }, refunded: { sum: refunded } }";

pub async fn audit(world: &World, admin: &Person) {
    let mut placed: Vec<Order> = world.books().orders.values().cloned().collect();
    placed.retain(|order| order.tenant == admin.tenant && order.cancellations == 0);
    let takings = json!({
        "orders": placed.len(),
        "total": money(placed.iter().map(|order| order.total).sum()),
        "refunded": money(placed.iter().map(|order| order.refunded).sum()),
    });
    check(world, admin, "nq:takings", json!({}), vec![takings]).await;

    let by_product = json!({
        "where": [{ "field": "order.status", "op": "eq", "value": "placed" }],
        "group_by": ["product.sku"],
        "aggregates": { "revenue": { "sum": { "multiply": ["price", "quantity"] } } },
    });
    check(
        world,
        admin,
        "list:shop_line",
        by_product,
        revenues(&placed),
    )
    .await;
}

/// A row for each product that has been sold.
fn revenues(orders: &[Order]) -> Vec<Value> {
    let mut cents = [0; PRICES.len()];
    for line in orders.iter().flat_map(|order| &order.lines) {
        cents[line.product] += line.cents();
    }
    let mut rows = Vec::new();
    for (sku, revenue) in cents.into_iter().enumerate() {
        if revenue > 0 {
            rows.push(json!({ "product.sku": sku.to_string(), "revenue": money(revenue) }));
        }
    }
    rows
}

async fn check(world: &World, admin: &Person, tool: &str, query: Value, expected: Vec<Value>) {
    let rows = world.rows(admin, tool, query).await;
    world.expect(rows == expected, Broken::BooksAddUp, || {
        format!("{tool} reports {rows:?}, and the books have {expected:?}")
    });
}
