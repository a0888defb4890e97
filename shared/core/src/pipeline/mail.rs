//! Sends a call's invitation after its commit, and makes the answer and the trail tell what came of it.

use super::{Attempt, Output};
use crate::audit::{self, Phase, Row};
use crate::outbound::Letter;
use crate::{Error, Result};

/// `call` is the row of the call that made the invitation.
pub(super) async fn send(attempt: Attempt<'_>, letter: &Letter, call: &Row, output: &mut Output) -> Result<()> {
    let aura = attempt.aura;
    let mailer =
        aura.outbound.mailer.as_ref().ok_or_else(|| Error::internal("a mail was planned with no mail server"))?;
    let Err(cause) = mailer.send(letter).await else {
        output.summary.push_str(" Sent an invitation by mail.");
        return Ok(());
    };
    let error = cause
        .code
        .because(format!("The account is invited, but has got no link. {cause} Invite them again to send a new one."));
    let id = aura.ids.next();
    let row = Row {
        id,
        time: id.time(),
        outcome_of: Some(call.id),
        changes: Vec::new(),
        duration_ms: attempt.elapsed_ms(),
        ..call.clone()
    };
    // If the store does not take the row, that is logged, and the caller must still hear of the mail.
    _ = audit::record(aura, &row.failed(Phase::Commit, error.clone())).await;
    Err(error)
}
