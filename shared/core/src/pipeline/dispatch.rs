//! The last step of a call to a service. A write commits its row first, is sent once, and leaves a second row for
//! its outcome.

use super::commit::{Committer, Committing};
use aura_engine::access::Attempt;
use aura_engine::call::Reply;
use aura_engine::plan::{Commit, ServiceRequest};
use aura_engine::receipt::Receipt;
use aura_engine::trail::{self, Phase, Row, Status};
use aura_features::approvals;
use aura_store::{Expect, Key, Transaction};
use aura_types::{CallId, Result, limits};

pub(super) async fn dispatch(
    committer: Committer<'_>,
    mut commit: Commit,
    mut request: Box<dyn ServiceRequest>,
) -> Result<Committing> {
    let attempt = committer.attempt;
    let deadline = attempt.id.time() + limits::SERVICE_DEADLINE;
    request.prepare(attempt.instance, deadline).await?;
    if !request.is_write() {
        commit.answer = Ok(request.send(attempt.instance, deadline).await.show(true)?);
        return committer.store(commit).await;
    }

    let sending = Sending::mark(attempt, &mut commit);
    match committer.store(commit).await? {
        Committing::Done(Reply { outcome: Ok(_), .. }) => {}
        unsent => return Ok(unsent),
    }
    let receipt = request.send(attempt.instance, deadline).await;
    Ok(Committing::Done(sending.finish(attempt, receipt).await))
}

/// A write whose first row says that it is about to leave.
struct Sending {
    /// That of the call whose request it is, which may be an approved one.
    row: Row,
    approval: Option<CallId>,
    idempotency_key: Option<Key>,
}

impl Sending {
    fn mark(attempt: Attempt<'_>, commit: &mut Commit) -> Self {
        let row = match &mut commit.approved {
            Some(approved) => {
                let row = approved.row.clone();
                approved.row.status = Status::Sending;
                row
            }
            None => {
                commit.status = Status::Sending;
                attempt.row()
            }
        };
        Self {
            row,
            approval: commit.approval,
            idempotency_key: commit.remembered.take(),
        }
    }

    async fn finish(self, attempt: Attempt<'_>, receipt: Receipt) -> Reply {
        let audited = self.record(attempt, &receipt).await;
        let shown = receipt.show(self.row.user_id == attempt.caller.id());
        match self.approval {
            Some(approval) => Reply {
                call_id: Some(attempt.id),
                outcome: shown.and_then(|result| approvals::executed(approval, audited, result)),
            },
            None => Reply {
                call_id: Some(audited),
                outcome: shown,
            },
        }
    }

    /// Stores the second row, and gives its id. The first row stands for the call if the store does not take it.
    async fn record(&self, attempt: Attempt<'_>, receipt: &Receipt) -> CallId {
        let call = self.row.id;
        let mut row = attempt.outcome_row(&self.row);
        if let Some(error) = receipt.error() {
            row = row.failed(Phase::Commit, error.clone());
        }
        let also = |transaction: &mut Transaction| {
            // A request that never left can be repeated under its key.
            if let Some(key) = &self.idempotency_key
                && !receipt.has_left
            {
                transaction.delete(key.clone(), Expect::Anything);
            }
            if self.idempotency_key.is_some() || self.approval.is_some() {
                receipt.write(attempt.instance, transaction, &row.tenant_id, call)?;
            }
            Ok(())
        };
        match trail::record_with(attempt.instance, &row, also).await {
            Ok(_) => row.id,
            Err(_) => call,
        }
    }
}
