//! Approves or rejects a held call. An approved call runs in the commit that uses up its approval.

use super::{Approval, Decision, Verdict, fingerprint};
use crate::account::{Account, Caller, token::Credential};
use crate::audit::{Phase, Row};
use crate::catalog::Risk;
use crate::pipeline::{self, Access, Outcome, Output, Plan};
use crate::store::codec::Stored;
use crate::store::{Expect, Stamp, layout};
use crate::value::Value;
use crate::{Code, Error, Id, Result, limits};
use std::sync::Arc;

pub async fn approve(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (approval, stamp) = pending(access, arguments).await?;
    if approval.risk == Risk::L4 && approval.is_from(access.caller) {
        return Err(Code::Forbidden.because("This call is L4, so someone other than its requester must approve it."));
    }
    let builtin = access.catalog().tool(approval.request.tool_code()).and_then(|tool| tool.builtin());
    if builtin.is_some_and(|builtin| builtin.is_personal()) && !approval.is_from(access.caller) {
        return Err(Code::Forbidden
            .because("Only its requester can approve this call, since the approver gets the credential."));
    }
    approval.require_approver(access.caller, "Approving this call")?;

    let id = access.aura.ids.next();
    let row =
        Row { id, time: id.time(), approval_id: Some(approval.id()), changes: Vec::new(), ..approval.request.clone() };
    let (mut plan, verdict) = match run(access, &approval, id).await {
        Ok((mut plan, outcome)) => {
            plan.approval = row.approval_id;
            if let Some(migration) = &mut plan.migration {
                migration.approve(approval.id(), approval.expires_at(), stamp);
            }
            plan.approved = Some(Box::new(row.of(&mut plan)));
            let sealed = access.seal(&mut plan.transaction, &outcome.encode()?, limits::APPROVAL_KEPT)?;
            plan.output = super::executed(approval.id(), id, outcome.show(access).await?)?;
            (plan, Verdict::Executed(id, sealed))
        }
        Err(Obstacle { error, .. }) if error.is_transient() => return Err(error),
        Err(Obstacle { error, is_public }) => {
            // The requester's error may tell of values that the approver, or a reader of this call's row, cannot see.
            let why = if is_public { &error.message } else { "What it acts on has changed, as `get_approval` tells." };
            let failure =
                error.code.because(format!("The call was approved but could not run, and nothing changed. {why}"));
            let approved = Some(Box::new(row.failed(Phase::Plan, error.clone())));
            (Plan { failure: Some(failure), approved, ..Plan::default() }, Verdict::Failed(error))
        }
    };
    decide(access, arguments, (approval, stamp), verdict, &mut plan)?;
    Ok(plan)
}

pub async fn reject(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (approval, stamp) = pending(access, arguments).await?;
    // A requester may always withdraw.
    if !approval.is_from(access.caller) {
        approval.require_approver(access.caller, "Rejecting this call")?;
    }
    let output =
        Output::new("Rejected. Nothing has changed.".into()).with("status", "rejected")?.with("id", &approval.id())?;
    let mut plan = Plan::answering(output);
    decide(access, arguments, (approval, stamp), Verdict::Rejected, &mut plan)?;
    Ok(plan)
}

async fn pending(access: &Access<'_>, arguments: &Value) -> Result<(Approval, Stamp)> {
    let (approval, stamp) = Approval::load(access, arguments.get("id").id().unwrap_or_default()).await?;
    if !approval.is_pending(access.now()) {
        return Err(Code::Conflict
            .because(format!("This approval is no longer pending: it is {}.", approval.status(access.now()))));
    }
    Ok((approval, stamp))
}

/// Why an approved call cannot run.
struct Obstacle {
    error: Error,
    /// Its message is about no record's values.
    is_public: bool,
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        Self { error, is_public: true }
    }
}

/// Plans the held call as its requester stands now, and refuses it unless it is still what was shown.
async fn run(access: &Access<'_>, approval: &Approval, id: Id) -> Result<(Plan, Outcome), Obstacle> {
    let request = &approval.request;
    let account = access.reader.load::<Account>(layout::account(access.tenant(), request.user_id)).await?;
    let account = account.map(|(account, _)| account).filter(|account| account.honours(approval.generation));
    let ended = "The requester's account has been disabled, or its password has changed.";
    let account = account.ok_or_else(|| Code::Forbidden.because(ended))?;
    account.admit(access.catalog()).map_err(|_| Code::Forbidden.because("The requester's email is not verified."))?;
    let token = account.tokens.iter().find(|token| token.id == request.credential).cloned().map(Credential::Api);
    let credential = token.or_else(|| account.connection(request.credential).cloned().map(Credential::Client));
    let credential = credential.or(request.token.is_none().then_some(Credential::SignIn(request.credential)));
    let credential =
        credential.ok_or_else(|| Code::Forbidden.because("The token that asked for it has been revoked."))?;
    let requester = Caller { account: Arc::new(account), credential, ..access.caller.clone() };

    let changed = |what: &str| {
        Code::Conflict.because(format!("Since it was asked for, {what} has changed. Make the call again.")).into()
    };
    let definition =
        access.catalog().tool(request.tool_code()).map(|tool| fingerprint(access.catalog(), tool)).transpose()?;
    if definition.as_ref() != Some(&approval.definition) {
        return Err(changed("the command's definition"));
    }
    let arguments = serde_json::from_slice(&access.unseal(&approval.arguments).await?).map_err(Error::internal)?;
    let planned = pipeline::replan(access, &requester, id, request.tool_code(), arguments).await;
    let mut plan = planned.map_err(|error| Obstacle { is_public: error.code == Code::Forbidden, error })?;
    if plan.basis != approval.basis {
        let moved = approval.basis.iter().find(|basis| !plan.basis.contains(basis));
        return Err(changed(moved.map_or("a record", |basis| &basis.name)));
    }
    if plan.risk > approval.risk {
        return Err(changed("its risk level"));
    }
    let outcome = plan.outcome.take().ok_or_else(|| Error::internal("a held call does not write"))?;
    Ok((plan, outcome))
}

fn decide(
    access: &Access<'_>,
    arguments: &Value,
    held: (Approval, Stamp),
    verdict: Verdict,
    plan: &mut Plan,
) -> Result<()> {
    let (approval, stamp) = held;
    let reason = arguments.get("reason").text().map(str::to_owned);
    if !matches!(verdict, Verdict::Executed(..)) {
        crate::apply::withdraw_after(access, plan, approval.request.tool_code(), approval.id())?;
    }
    let decision = Decision { by: access.caller.account.email.clone(), at: access.now(), reason, verdict };
    plan.approval = Some(approval.id());
    Approval { decision: Some(decision), ..approval }.write(&mut plan.transaction, Expect::Stamp(stamp))
}
