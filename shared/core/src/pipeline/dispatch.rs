//! Step 8 for a call to a service. A write commits its row first, is sent once, and leaves a second row for its outcome.

use super::commit::{Committing, store};
use super::{Attempt, Plan, Reached, Reply};
use crate::audit::{self, Phase, Row, Status};
use crate::service::Dispatch;
use crate::store::{Expect, Transaction};
use crate::{Result, approval, limits};

pub(super) async fn dispatch(
    attempt: Attempt<'_>,
    mut plan: Plan,
    mut dispatch: Dispatch,
    reached: &Reached,
) -> Result<Committing> {
    let aura = attempt.aura;
    let deadline = attempt.id.time() + limits::SERVICE_DEADLINE;
    dispatch.prepare(aura, deadline).await?;
    if !dispatch.is_write() {
        let output = dispatch.send(aura, deadline).await.show(true)?;
        return store(attempt, Plan { output, ..plan }, reached).await;
    }
    let (sending, approval) = (plan.approved.as_deref().cloned().unwrap_or_else(|| attempt.row()), plan.approval);
    *plan.approved.as_mut().map_or(&mut plan.status, |row| &mut row.status) = Status::Sending;
    let remembered = plan.remembered.take();
    match store(attempt, plan, reached).await? {
        Committing::Done(Reply { outcome: Ok(_), .. }) => {}
        unsent => return Ok(unsent),
    }

    let receipt = dispatch.send(aura, deadline).await;
    let (id, call, is_own) = (aura.ids.next(), sending.id, sending.user_id == attempt.caller.id());
    let duration_ms = attempt.elapsed_ms();
    let row = Row { id, time: id.time(), outcome_of: Some(call), changes: Vec::new(), duration_ms, ..sending };
    let row = receipt.error().into_iter().fold(row, |row, error| row.failed(Phase::Commit, error.clone()));
    let also = |transaction: &mut Transaction| {
        // A request that never left can be repeated under its key.
        remembered
            .iter()
            .filter(|_| !receipt.has_left)
            .for_each(|key| transaction.delete(key.clone(), Expect::Anything));
        let is_wanted = remembered.is_some() || approval.is_some();
        if is_wanted { receipt.write(aura, transaction, &row.tenant_id, call) } else { Ok(()) }
    };
    // The first row stands for the call if the store does not take the second.
    let audited = audit::record_with(aura, &row, also).await.map_or(call, |_| id);
    Ok(Committing::Done(match (receipt.show(is_own), approval) {
        (shown, Some(approval)) => Reply {
            call_id: Some(attempt.id),
            outcome: shown.and_then(|result| approval::executed(approval, audited, result)),
        },
        (outcome, None) => Reply { call_id: Some(audited), outcome },
    }))
}
