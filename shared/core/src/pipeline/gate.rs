//! Step 7: whether a planned write runs, is only previewed, or waits for a person.

use super::{Access, Output, Plan};
use crate::account::api_tokens;
use crate::audit::{self, Status};
use crate::{Result, approval};

pub(super) async fn gate(access: &Access<'_>, mut plan: Plan) -> Result<Plan> {
    let Some(outcome) = &plan.outcome else { return Ok(plan) };
    let needs_approval = access.catalog().settings.holds(plan.risk);
    let is_dry = access.options.dry_run;
    if !is_dry && !needs_approval {
        plan.output = outcome.clone().show(access).await?;
        api_tokens::spend(access, &mut plan.transaction).await?;
        return Ok(plan);
    }

    // Nobody should be asked to approve, or be shown as fine, a write that is bound to fail.
    plan.transaction.rehearse(access.reader).await?;
    access.aura.leases.give_back(std::mem::take(&mut plan.numbers));
    if !is_dry {
        let mut held = approval::hold(access, access.attempt().row(), plan).await?;
        return api_tokens::spend(access, &mut held.transaction).await.map(|()| held);
    }
    let changes = audit::screen_planned(access, plan.changes, &plan.written, true).await?.changes;
    let mut output = Output::new("Dry run: nothing has changed.".into())
        .with("status", "dry_run")?
        .with("risk", &plan.risk)?
        .with("needs_approval", &needs_approval)?
        .with("changes", &changes)?;
    if !plan.summary.is_empty() {
        output = output.with("summary", &plan.summary)?;
    }
    if !plan.later_calls.is_empty() {
        output = output.with("later_calls", &audit::readable(access.caller, &plan.later_calls))?;
    }
    Ok(Plan { status: Status::Previewed, ..Plan::answering(output) })
}
