//! A call that is planned within another, and passes the same steps up to its plan.

use super::{Access, Attempt, Call, Narrowing, Plan, authorize, idempotency, locate, plan, resolve, validate};
use crate::account::Caller;
use crate::value::Json;
use crate::{Error, Id, Result};

/// Plans a held call again, as its requester, within the call that approves it.
pub(crate) async fn replan(
    approval: &Access<'_>,
    requester: &Caller,
    id: Id,
    tool: &str,
    arguments: Json,
) -> Result<Plan> {
    let call = Call { narrowing: Narrowing::default(), ..approval.call.followed_by(tool, arguments) };
    let attempt = Attempt { id, caller: requester, call: &call, is_approved: true, ..approval.attempt() };
    let planned = Box::pin(inner(attempt, false)).await?;
    match planned {
        Rehearsal::Planned(plan) => Ok(*plan),
        Rehearsal::Repeat { .. } => Err(Error::internal("a held call was not planned")),
    }
}

pub(crate) enum Rehearsal {
    Planned(Box<Plan>),
    /// Its `idempotency_key` has been used, by a call that ran or is still held.
    Repeat {
        is_held: bool,
    },
}

/// The plan that a call in a batch would have now, which is never carried out.
pub(crate) async fn rehearse(outer: &Access<'_>, tool: &str, arguments: Json) -> Result<Rehearsal> {
    let call = Call { is_batched: true, ..outer.call.followed_by(tool, arguments) };
    let mut planned = Box::pin(inner(Attempt { call: &call, ..outer.attempt() }, true)).await?;
    if let Rehearsal::Planned(plan) = &mut planned {
        outer.aura.leases.give_back(std::mem::take(&mut plan.numbers));
    }
    Ok(planned)
}

async fn inner(attempt: Attempt<'_>, heeds_key: bool) -> Result<Rehearsal> {
    let Attempt { call, caller, reader, .. } = attempt;
    let tool = resolve::resolve(caller, &call.tool, &call.narrowing)?;
    let member = locate::locate(attempt, tool, &call.arguments).await?;
    let access =
        authorize::authorize(Attempt { caller: member.as_ref().unwrap_or(caller), ..attempt }, tool, &call.narrowing)
            .await?;
    let (arguments, options) = validate::validate(&access)?;
    let access = access.with_options(&options);
    if heeds_key
        && let Some(key) = idempotency::Key::read(&access).await?
        && key.first().is_some()
    {
        return Ok(Rehearsal::Repeat { is_held: key.is_held });
    }
    let plan = plan::plan(&access, &arguments).await?;
    match plan.transaction.rehearse(reader).await {
        Ok(()) => Ok(Rehearsal::Planned(Box::new(plan))),
        Err(refusal) => {
            attempt.aura.leases.give_back(plan.numbers);
            Err(refusal)
        }
    }
}
