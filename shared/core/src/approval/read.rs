//! Shows approvals to those who made them and to those who decide them.

use super::{Approval, Decision, Verdict};
use crate::pipeline::{Access, Outcome, Output, Plan};
use crate::query::Pager;
use crate::store::codec::Stored;
use crate::store::{Range, layout};
use crate::value::{Json, Value};
use crate::{Code, Id, Result, audit, limits};
use serde_json::json;

pub async fn get(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (approval, _) = Approval::load(access, arguments.get("id").id().unwrap_or_default()).await?;
    let (approval, result) = settled(access, approval).await?;
    let is_unknown =
        approval.error().is_some_and(|error| matches!(error.code, Code::OutcomeUnknown | Code::UpstreamFailed));
    let mut output = Output::new(match approval.status(access.now()) {
        "executed" => "The call was approved, and has run.".to_owned(),
        _ if is_unknown => "The call was approved, but its request to the service did not succeed.".to_owned(),
        status => format!("The approval is {status}, and the call has changed nothing."),
    });
    for (name, value) in shown(access, &approval).await?.as_object().into_iter().flatten() {
        output = output.with(name, value)?;
    }
    if let Some((call, result)) = result {
        output = output.with_raw("result", result.close(Some(call)).as_bytes());
    }
    Ok(Plan { approval: Some(approval.id()), ..Plan::answering(output) })
}

pub async fn list(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let all = arguments.get("all").is_true();
    let oldest = Id::first_at(access.now() - if all { limits::APPROVAL_KEPT } else { limits::APPROVAL_LIFE });
    let range = Range { start: oldest.bytes().to_vec(), ..layout::approvals(access.tenant()).all() };
    let mut pager = Pager::new(access, range.reversed())?;
    while let Some(approval) = pager.next::<Approval>().await? {
        if approval.is_visible_to(access.caller) && (all || approval.is_pending(access.now())) {
            pager.keep(&shown(access, &settled(access, approval).await?.0).await?)?;
        }
    }
    pager.finish()
}

pub enum Fate {
    Waiting,
    Ran,
    /// Its approval failed, expired or was rejected.
    NeverRan,
}

/// What has become of the held call `id`.
pub async fn fate(access: &Access<'_>, id: Id) -> Result<Fate> {
    let (approval, _) = Approval::load(access, id).await?;
    Ok(match approval.decision {
        Some(Decision { verdict: Verdict::Executed(..), .. }) => Fate::Ran,
        _ if approval.is_pending(access.now()) => Fate::Waiting,
        _ => Fate::NeverRan,
    })
}

/// The answer to a repeat of the held call `id`.
pub async fn replay(access: &Access<'_>, id: Id) -> Result<Output> {
    let (approval, _) = Approval::load(access, id).await?;
    if approval.is_pending(access.now()) {
        return approval.waiting(access);
    }
    let status = approval.status(access.now());
    let closed = || {
        Code::Conflict
            .because(format!("The first call with this key was held, and its approval is {status}. Use a new key."))
    };
    result(access, &approval).await?.map(|(_, output)| output).ok_or_else(closed)
}

/// The id and the answer of the call that ran, if one did.
async fn result(access: &Access<'_>, approval: &Approval) -> Result<Option<(Id, Output)>> {
    let Some(Decision { verdict: Verdict::Executed(call, sealed), .. }) = &approval.decision else { return Ok(None) };
    Ok(Some((*call, Outcome::decode(&access.unseal(sealed).await?)?.show(access).await?)))
}

/// The approval with its result. A request to a service is sent after the approval is stored, and may fail then.
async fn settled(access: &Access<'_>, mut approval: Approval) -> Result<(Approval, Option<(Id, Output)>)> {
    match (result(access, &approval).await, &mut approval.decision) {
        (Err(error), Some(decision)) if matches!(error.code, Code::UpstreamFailed | Code::OutcomeUnknown) => {
            decision.verdict = Verdict::Failed(error);
            Ok((approval, None))
        }
        (result, _) => Ok((approval, result?)),
    }
}

async fn shown(access: &Access<'_>, approval: &Approval) -> Result<Json> {
    let decision = approval.decision.as_ref();
    let error = approval.error().cloned();
    let request = audit::screen(access, audit::Row { error, ..approval.request.clone() }).await?;
    Ok(json!({
           "id": approval.id(),
           "status": approval.status(access.now()),
           "tool": request.tool_code(),
           "risk": approval.risk,
           "requested_by": request.user_email,
           "client": request.client,
    "token": request.token,
        "in_console": request.in_console,
           "requested_at": request.time,
           "expires_at": approval.expires_at(),
           "url": approval.url(access),
           "arguments": request.arguments,
           "changes": request.changes,
           "decided_by": decision.map(|decision| &decision.by),
           "decided_at": decision.map(|decision| decision.at),
           "reason": decision.and_then(|decision| decision.reason.as_ref()),
           "error": request.error,
       }))
}
