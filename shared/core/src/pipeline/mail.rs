//! Sends a call's invitation after its commit, and makes the answer and the trail tell what came of it.

use aura_engine::access::Attempt;
use aura_engine::call::Output;
use aura_engine::outbound::Email;
use aura_engine::trail::{self, Phase, Row};
use aura_types::{Error, Result};

/// `call` is the row of the call that made the invitation.
pub(super) async fn send(
    attempt: Attempt<'_>,
    email: &Email,
    call: &Row,
    output: &mut Output,
) -> Result<()> {
    let Some(mailer) = &attempt.instance.outbound().mailer else {
        return Err(Error::internal("a mail was planned with no mail server"));
    };
    let Err(cause) = mailer.send(email).await else {
        output.summary.push_str(" Sent an invitation by mail.");
        return Ok(());
    };
    let error = cause.code.because(format!(
        "The account is invited, but has got no link. {cause} Invite them again to send a new one."
    ));
    let row = attempt
        .outcome_row(call)
        .failed(Phase::Commit, error.clone());
    // If the store does not take the row, that is logged, and the caller must still hear of the mail.
    _ = trail::record(attempt.instance, &row).await;
    Err(error)
}
