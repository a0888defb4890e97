//! Shows approvals to those who made them and to those who decide them.

use super::review::Review;
use super::{Approval, Decision, Verdict};
use crate::audit::{self, Row};
use crate::pipeline::{Access, Outcome, Output, Plan};
use crate::query::Pager;
use crate::store::codec::Stored;
use crate::store::{Range, Stamp, layout};
use crate::value::{Json, Value};
use crate::{Code, Id, Result, limits};
use serde_json::json;

pub async fn get(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (mut approval, stamp) = Approval::load(access, arguments.get("id").id()).await?;
    let planned = approval.bring_up_to_date(access, stamp).await?;
    let (approval, result) = settled(access, approval).await?;
    let is_unknown =
        approval.error().is_some_and(|error| matches!(error.code, Code::OutcomeUnknown | Code::UpstreamFailed));
    let mut output = Output::new(match approval.status(access.now()) {
        "executed" => "The call was approved, and has run.".to_owned(),
        _ if is_unknown => "The call was approved, but its request to the service did not succeed.".to_owned(),
        status => format!("The approval is {status}, and the call has changed nothing."),
    });
    for (name, value) in crate::json::members(&shown(access, &approval, planned).await?) {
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
    while let Some((_, item)) = pager.next_entry().await? {
        let mut approval = Approval::decode(&item.body)?;
        if !approval.is_visible_to(access.caller) {
            continue;
        }
        let planned = approval.bring_up_to_date(access, item.stamp).await?;
        if all || approval.is_pending(access.now()) {
            let (approval, _) = settled(access, approval).await?;
            pager.keep(&shown(access, &approval, planned).await?)?;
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
    let (mut approval, stamp) = Approval::load(access, Some(id)).await?;
    approval.bring_up_to_date(access, stamp).await?;
    Ok(match approval.decision {
        Some(Decision { verdict: Verdict::Executed(..), .. }) => Fate::Ran,
        _ if approval.is_pending(access.now()) => Fate::Waiting,
        _ => Fate::NeverRan,
    })
}

/// The answer to a repeat of the held call `id`.
pub async fn replay(access: &Access<'_>, id: Id) -> Result<Output> {
    let (mut approval, stamp) = Approval::load(access, Some(id)).await?;
    approval.bring_up_to_date(access, stamp).await?;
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

impl Approval {
    /// Gives what a pending call would do now, or ends it if it can no longer run.
    async fn bring_up_to_date(&mut self, access: &Access<'_>, stamp: Stamp) -> Result<Option<Box<Plan>>> {
        if !self.is_pending(access.now()) {
            return Ok(None);
        }
        match self.preview(access).await {
            Ok(Review::Runs(plan)) => return Ok(Some(plan)),
            Ok(Review::CannotRun(obstacle)) => {
                if !self.end(access, stamp, obstacle.error).await? {
                    *self = Self::load(access, Some(self.id())).await?.0;
                }
            }
            // One call that cannot be planned just now, as during an apply, must not close the inbox.
            Err(_) => {}
        }
        Ok(None)
    }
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

/// `planned` is what a pending call would do now.
async fn shown(access: &Access<'_>, approval: &Approval, planned: Option<Box<Plan>>) -> Result<Json> {
    let mut request = Row { error: approval.error().cloned(), ..approval.request.clone() };
    let mut summary = &approval.summary;
    let mut later_calls = Vec::new();
    let mut cannot_approve = None;
    match &planned {
        Some(plan) => {
            let mut screened = approval.screen(access, plan).await?;
            let sight = approval.require_sight(access, plan, &screened);
            cannot_approve = approval.require_standing(access).and(sight).err();
            if cannot_approve.is_none() {
                screened.reveal_sensitive(access.catalog(), &plan.written)?;
            }
            request = audit::screen(access, Row { changes: Vec::new(), ..request }).await?;
            request = Row { changes: screened.changes, ..request }.fitted()?;
            summary = &plan.summary;
            later_calls = audit::readable(access.caller, &plan.later_calls);
        }
        None => request = audit::screen(access, request).await?,
    }
    let decision = approval.decision.as_ref();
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
        "summary": summary,
        "arguments": request.arguments,
        "changes": request.changes,
        "later_calls": later_calls,
        "cannot_approve": cannot_approve.map(|refusal| refusal.message),
        "decided_by": decision.and_then(|decision| decision.by.as_ref()),
        "decided_at": decision.map(|decision| decision.at),
        "reason": decision.and_then(|decision| decision.reason.as_ref()),
        "error": request.error,
    }))
}
