//! Undoing calls while others go on.

use super::Sabotage;
use super::approvals::{LARGE_REFUND, costly_lines};
use super::books::Broken;
use super::orders::{place_own, random_lines, refund};
use super::world::{Person, World, record_id};
use fastrand::Rng;
use serde_json::{Value, json};

/// Undoes the call that gave `answer`, and gives the undo's answer.
async fn undo(world: &World, who: &Person, answer: &Value, key: &str) -> Value {
    if world.store.does(Sabotage::RefusesEveryUndo) {
        return json!({ "error": { "code": "conflict" } });
    }
    let call = answer.get("replay_of").unwrap_or(&answer["call_id"]);
    let arguments = json!({ "call_id": call, "idempotency_key": format!("{key}-undo") });
    let answer = world.call(who, "cmd:aura.undo", arguments).await;
    if has_run(&answer) {
        world.count("undo");
    } else {
        world.count("refused undo");
    }
    answer
}

fn has_run(answer: &Value) -> bool {
    answer["error"].is_null() && answer["approval"].is_null()
}

/// A later order of the same products must not stand in the way. The books then check that the
/// stock adds up.
pub async fn an_order(world: &World, clerk: &Person, random: &mut Rng, key: &str) {
    let lines = random_lines(random);
    let placed = place_own(world, clerk, lines.clone(), key).await;
    place_own(world, clerk, lines, &format!("{key}-later")).await;
    let answer = undo(world, clerk, &placed, key).await;
    world.expect(has_run(&answer), Broken::UndoOutlastsOtherChanges, || {
        format!("undoing {placed} gave {answer}")
    });
    if has_run(&answer) {
        world.books().orders.remove(record_id(&placed));
    }
}

pub async fn a_refund_before_an_approved_one(world: &World, clerk: &Person, key: &str) {
    let placed = place_own(world, clerk, costly_lines(), key).await;
    let id = record_id(&placed);
    let small = refund(world, clerk, id, 100, &format!("{key}-small")).await;
    let large_key = format!("{key}-large");
    let answer = if world.store.does(Sabotage::UndoesPastAnApproval) {
        // Under the sabotage, the undo does not get to see the approved call.
        let answer = undo(world, clerk, &small, key).await;
        refund(world, clerk, id, LARGE_REFUND, &large_key).await;
        answer
    } else {
        refund(world, clerk, id, LARGE_REFUND, &large_key).await;
        undo(world, clerk, &small, key).await
    };
    let is_refused = answer["error"]["code"] == "conflict";
    world.expect(is_refused, Broken::UndoRespectsApprovals, || {
        format!("undoing {small} gave {answer}")
    });
}

/// Tells whether the booking is live again. It may be only if no other has taken its seat, which
/// the rooms' audit checks.
pub async fn a_cancellation(world: &World, host: &Person, cancellation: &Value, key: &str) -> bool {
    if world.store.does(Sabotage::UndoesACancellationBlindly) {
        let arguments = json!({ "id": record_id(cancellation), "idempotency_key": key });
        return has_run(&world.call(host, "cmd:booking.revive", arguments).await);
    }
    has_run(&undo(world, host, cancellation, key).await)
}
