//! A held refund, whose order changes while it waits, and which is then approved twice at once.

use super::books::{Broken, Line};
use super::orders::{cancel, place_own};
use super::world::{PRICES, Person, World, money, record_id};
use serde_json::json;

/// In cents. It is enough to need an approval.
pub const LARGE_REFUND: i64 = 60_000;

/// The lines of an order that a few large refunds do not use up.
pub fn costly_lines() -> Vec<Line> {
    vec![Line {
        product: PRICES.len() - 1,
        quantity: 1,
    }]
}

pub async fn contest(world: &World, clerk: &Person, key: &str) {
    let placed = place_own(world, clerk, costly_lines(), key).await;
    let id = record_id(&placed);
    let arguments = json!({
        "id": id,
        "amount": money(LARGE_REFUND),
        "idempotency_key": format!("{key}-held"),
    });
    let held = world.call(clerk, "cmd:order.refund", arguments).await;
    if !held["approval"].is_object() {
        world.expect(false, Broken::OnlyAPersonApproves, || {
            format!("nobody approved {held}")
        });
        return;
    }
    // A refund neither changes nor reads the order's status.
    cancel(world, clerk, id, &format!("{key}-cancel")).await;
    let finance = world.person(clerk.tenant, "finance");
    let (first, second) = tokio::join!(
        world.approve(&finance, &held),
        world.approve(&finance, &held)
    );
    let has_run = first["status"] == "executed" && second["status"] == "executed";
    world.expect(has_run, Broken::AHeldCallOutlastsOtherChanges, || {
        format!("it ended as {first} and {second}")
    });
    if has_run {
        world.books().order(id).refunded += LARGE_REFUND;
        world.count("contested approval");
    }
}
