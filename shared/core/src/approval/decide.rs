//! Approves, rejects or ends a held call. An approved call runs in the commit that uses up its approval.

use super::review::{Obstacle, Review};
use super::{Approval, Decision, Verdict};
use crate::audit::{Phase, Row};
use crate::pipeline::{Access, Output, Plan};
use crate::store::codec::Stored;
use crate::store::{Expect, Stamp};
use crate::value::Value;
use crate::{Code, Error, Id, Result, limits};

pub async fn approve(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (mut approval, stamp) = pending(access, arguments).await?;
    approval.require_standing(access)?;

    let id = access.aura.ids.next();
    let (mut plan, verdict) = match approval.review(access, id).await? {
        Review::Runs(mut plan) => {
            let screened = approval.screen(access, &plan).await?;
            if let Err(refusal) = approval.require_sight(access, &plan, &screened) {
                access.aura.leases.give_back(plan.numbers);
                return Err(refusal);
            }
            // An amount may have moved since the call was held.
            approval.request = Row { changes: plan.changes.clone(), ..approval.request }.fitted()?;
            let outcome = plan.outcome.take().ok_or_else(|| Error::internal("a held call does not write"))?;
            plan.approval = Some(approval.id());
            if let Some(migration) = &mut plan.migration {
                migration.approve(approval.id(), approval.expires_at(), stamp);
            }
            plan.approved = Some(Box::new(approval.row_of_run(id).of(&mut plan)));
            let sealed = access.seal(&mut plan.transaction, &outcome.encode()?, limits::APPROVAL_KEPT)?;
            plan.output = super::executed(approval.id(), id, outcome.show(access).await?)?;
            (*plan, Verdict::Executed(id, sealed))
        }
        Review::CannotRun(Obstacle { error, is_public }) => {
            // The requester's error may tell of values that the approver, or a reader of this call's row, cannot see.
            let why = if is_public { &error.message } else { "What it acts on has changed, as `get_approval` tells." };
            let failure =
                error.code.because(format!("The call was approved but could not run, and nothing changed. {why}"));
            let approved = Some(Box::new(approval.row_of_run(id).failed(Phase::Plan, error.clone())));
            (Plan { failure: Some(failure), approved, ..Plan::default() }, Verdict::Failed(error))
        }
    };
    approval.decide(access, Decision::by_caller(access, arguments, verdict), stamp, &mut plan)?;
    Ok(plan)
}

pub async fn reject(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (mut approval, stamp) = pending(access, arguments).await?;
    // A requester may always withdraw.
    if !approval.is_from(access.caller) {
        approval.require_approver(access.caller, "Rejecting this call")?;
    }
    let output =
        Output::new("Rejected. Nothing has changed.".into()).with("status", "rejected")?.with("id", &approval.id())?;
    let mut plan = Plan::answering(output);
    approval.decide(access, Decision::by_caller(access, arguments, Verdict::Rejected), stamp, &mut plan)?;
    Ok(plan)
}

async fn pending(access: &Access<'_>, arguments: &Value) -> Result<(Approval, Stamp)> {
    let (approval, stamp) = Approval::load(access, arguments.get("id").id()).await?;
    if !approval.is_pending(access.now()) {
        let status = approval.status(access.now());
        return Err(Code::Conflict.because(format!("This approval is no longer pending: it is {status}.")));
    }
    Ok((approval, stamp))
}

impl Decision {
    fn by_caller(access: &Access<'_>, arguments: &Value, verdict: Verdict) -> Self {
        let reason = arguments.get("reason").text().map(str::to_owned);
        Self { by: Some(access.caller.account.email.clone()), at: access.now(), reason, verdict }
    }
}

impl Approval {
    /// Ends a held call that can no longer run, so that it does not come back if things change again.
    ///
    /// It commits by itself, with an audit row, and tells whether that landed. A decision may have come first.
    pub(super) async fn end(&mut self, access: &Access<'_>, stamp: Stamp, error: Error) -> Result<bool> {
        // The obstacle may have come from an account or an app that is out of date.
        if !access.reader.confirm().await? {
            return Ok(false);
        }
        let row = self.row_of_run(access.aura.ids.next()).failed(Phase::Plan, error.clone());
        let decision = Decision { by: None, at: access.now(), reason: None, verdict: Verdict::Failed(error) };
        let mut plan = Plan::default();
        self.decide(access, decision, stamp, &mut plan)?;
        row.write(access.aura, &mut plan.transaction)?;
        if !plan.transaction.lands(&*access.aura.store).await? {
            self.decision = None;
            return Ok(false);
        }
        for chore in plan.chores {
            chore.run(access.aura).await?;
        }
        Ok(true)
    }

    /// The audit row of the held call's own run, under its requester's name.
    fn row_of_run(&self, id: Id) -> Row {
        Row { id, time: id.time(), approval_id: Some(self.id()), changes: Vec::new(), ..self.request.clone() }
    }

    fn decide(&mut self, access: &Access<'_>, decision: Decision, stamp: Stamp, plan: &mut Plan) -> Result<()> {
        if !matches!(decision.verdict, Verdict::Executed(..)) {
            crate::apply::withdraw_after(access, plan, self.request.tool_code(), self.id())?;
        }
        self.decision = Some(decision);
        plan.approval = Some(self.id());
        self.write(&mut plan.transaction, Expect::Stamp(stamp))
    }
}
