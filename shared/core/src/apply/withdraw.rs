//! Gives up an unfinished apply, so that writes need satisfy only the current definitions again.

use super::{epoch, stored, sweep};
use crate::catalog::published::Published;
use crate::catalog::{Builtin, Catalog, Model, Tool};
use crate::chore::Chore;
use crate::pipeline::{Access, Plan};
use crate::store::{Backoff, Transaction};
use crate::{Aura, Id, Result, TenantId};

/// For a `plan` that ends the approval of a call of `tool` without running it: withdraws it, if it is an apply.
pub fn withdraw_after(access: &Access<'_>, plan: &mut Plan, tool: &str, approval: Id) -> Result<()> {
    if matches!(access.catalog().tool(tool).and_then(Tool::builtin), Some(Builtin::Apply | Builtin::Restore)) {
        let chore = Chore::WithdrawApply { tenant: access.tenant().clone(), approval };
        chore.schedule(&mut plan.transaction)?;
        plan.chores.push(chore);
    }
    Ok(())
}

/// Withdraws the tenant's unfinished apply, if it runs under `approval`.
pub async fn withdraw(aura: &Aura, tenant: &TenantId, approval: Id) -> Result<()> {
    let mut backoff = Backoff::new();
    loop {
        let (interim, published) = stored::current(aura, tenant).await?;
        if interim.applying.is_none_or(|applying| applying.approval != approval) {
            return Ok(());
        }
        // The apply may have been cut off before it did this, and afterwards nothing would tell.
        epoch::close(aura, tenant, interim.epoch - 1).await?;
        if revert(aura, tenant, &interim, published).await? {
            return Ok(());
        }
        backoff.wait().await?;
    }
}

/// Publishes `interim` without its upcoming models, and tells whether that landed.
async fn revert(aura: &Aura, tenant: &TenantId, interim: &Catalog, published: Published) -> Result<bool> {
    let mut old = Catalog { upcoming: None, applying: None, abandoned: Vec::new(), ..interim.clone() };
    // Records may have values in the slots that were handed out, so those are never used again.
    for model in &mut old.models {
        if let Some(next) = interim.upcoming.as_deref().and_then(|upcoming| Model::among(upcoming, model.id)) {
            model.next_slot = next.next_slot;
        }
    }
    let mut transaction = Transaction::default();
    sweep::schedule(&mut transaction, tenant, interim, &old, aura.clock.now())?;
    stored::publish(aura, &mut transaction, tenant, &old, None, published)?;
    transaction.lands(&*aura.store).await
}
