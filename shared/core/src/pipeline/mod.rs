//! The steps that every call passes, whichever door it came through.

pub(crate) mod authorize;
mod batch;
mod call;
mod commit;
mod dispatch;
mod gate;
mod idempotency;
mod identify;
mod inner;
mod locate;
mod mail;
mod options;
mod outcome;
mod plan;
mod reply;
mod resolve;
mod sealed;
mod session;
mod turns;
mod validate;

pub(crate) use authorize::Access;
pub use call::{Call, Door, Narrowing};
pub(crate) use inner::{Rehearsal, rehearse, replan};
pub(crate) use options::Options;
pub(crate) use outcome::Outcome;
pub(crate) use plan::{Basis, Plan};
pub use reply::{Output, Reply};
pub use session::{Readable, Session};
pub(crate) use turns::Turns;

use crate::account::{Caller, token};
use crate::audit::Phase;
use crate::store::{Backoff, Reader};
use crate::{Aura, Code, Id, Result};
use commit::Committing;
use identify::{Cache, identify};
use std::pin::pin;
use std::time::Instant;
use tokio::time::timeout_at;
use turns::Turn;

/// One try at a call. Only its last step makes the call's changes, so a try that loses a race is simply made again.
#[derive(Clone, Copy)]
struct Attempt<'a> {
    aura: &'a Aura,
    call: &'a Call,
    id: Id,
    started: Instant,
    caller: &'a Caller,
    reader: &'a Reader<'a>,
    /// It is a held call, planned again to run with a person's approval.
    is_approved: bool,
}

/// How far an attempt came, for its audit row.
#[derive(Clone, Copy)]
struct Reached {
    phase: Phase,
    vault: Option<Id>,
}

impl Aura {
    /// Runs a call, and has audited it by the time that it returns.
    pub async fn call(&self, call: Call) -> Reply {
        let call = call.normalized();
        let mut reply = self.run(&call).await.unwrap_or_else(Reply::unaudited);
        // The tool that was called does exist; it is its argument that names nothing.
        let unknown =
            reply.outcome.as_mut().err().filter(|error| call.is_indirect() && error.code == Code::UnknownTool);
        unknown.into_iter().for_each(|error| error.code = Code::NotFound);
        reply
    }

    async fn run(&self, call: &Call) -> Result<Reply> {
        let (id, started, mut backoff) = (self.ids.next(), Instant::now(), Backoff::new());
        let bearer = token::verify(self, &call.token, call.door, &call.base_url)?;
        let (mut cache, mut turn) = (Cache::Use, None);
        // A call that raced its own repeat may fail on what the repeat changed. A second look finds the first result.
        let mut second_look = true;
        loop {
            let (caller, reader) = in_time(&backoff, pin!(identify(self, &bearer, cache))).await?;
            let reader = reader.within(&self.budget, caller.party());
            let call = &*call.direct(&caller.catalog);
            second_look &= idempotency::is_keyed(call, &caller.catalog);
            let attempt =
                Attempt { aura: self, call, id, started, caller: &caller, reader: &reader, is_approved: false };
            let mut reached = Reached { phase: Phase::Resolve, vault: None };
            let prepared = in_time(&backoff, pin!(prepare(attempt, &mut reached))).await;
            if !reader.confirm().await? {
                cache = Cache::Bypass;
                continue;
            }
            // Nobody should wait in line behind a service or a mail server.
            if prepared.as_ref().is_ok_and(Plan::lingers) {
                turn = Some(Turn::default());
            }
            // Of all that was read, only what is to be written is still held.
            if !prepared.as_ref().is_ok_and(|plan| plan.transaction.len() > 0 && !plan.lingers()) {
                reader.release();
            }
            let committing = commit::commit(attempt, prepared, &mut reached).await;
            reader.release();
            let failure = match committing {
                Ok(Committing::Done(reply)) => return Ok(reply),
                Ok(Committing::Raced(Some(item))) if turn.is_none() => {
                    turn = Some(Box::pin(self.turns.wait(&item)).await);
                    None
                }
                Ok(Committing::Raced(_)) => backoff.wait().await.err(),
                Err(error) if !error.is_transient() && std::mem::take(&mut second_look) => None,
                Err(error) => Some(error),
            };
            if let Some(error) = failure {
                return Box::pin(commit::refuse(attempt, reached, error)).await;
            }
        }
    }
}

async fn prepare(attempt: Attempt<'_>, reached: &mut Reached) -> Result<Plan> {
    let tool = resolve::resolve(attempt.caller, &attempt.call.tool, &attempt.call.narrowing)?;
    reached.phase = Phase::Authorize;
    let member = locate::locate(attempt, tool, &attempt.call.arguments).await?;
    let attempt = Attempt { caller: member.as_ref().unwrap_or(attempt.caller), ..attempt };
    reached.vault = attempt.caller.vault;
    let access = authorize::authorize(attempt, tool, &attempt.call.narrowing).await?;
    authorize::require_person(&access).await?;
    reached.phase = Phase::Validate;
    let (arguments, options) = validate::validate(&access)?;
    let access = access.with_options(&options);
    reached.phase = Phase::Plan;
    let key = idempotency::Key::read(&access).await?;
    if let Some(first) = key.as_ref().and_then(idempotency::Key::first) {
        return Box::pin(first.replay(&access)).await;
    }
    let plan = plan::plan(&access, &arguments).await?;
    reached.phase = Phase::Gate;
    let mut plan = if plan.outcome.is_some() { Box::pin(gate::gate(&access, plan)).await? } else { plan };
    key.iter().try_for_each(|key| key.remember(&access, &mut plan))?;
    Ok(plan)
}

async fn in_time<T>(backoff: &Backoff, reading: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Code::Unavailable.because("The call ran out of time, and changed nothing.");
    timeout_at(backoff.deadline().into(), reading).await.map_err(late)?
}
