//! Runs jobs.

use crate::app;
use crate::instance::Instance;
use crate::job::Chore;
use crate::record::words;
use aura_store::codec::Stored;
use aura_store::limits::COMMIT_ITEMS;
use aura_store::{Expect, Key, Transaction, layout};
use aura_types::{DerivedId, Result, TenantId, limits};

/// Does the work that earlier calls left, for as long as a call may take. It gives the first error, if there was one.
pub async fn run_pending(aura: &Instance) -> Result<()> {
    let mut stored = aura.reader().all(layout::chores().all()).await?;
    // One that fails or runs long must not keep the same others waiting each time.
    fastrand::shuffle(&mut stored);
    let mut outcome = Ok(());
    let work = async {
        for (_, item) in stored {
            let result = run_stored(aura, &item.body).await;
            if outcome.is_ok() {
                outcome = result;
            }
        }
    };
    _ = tokio::time::timeout(limits::CALL_TIME, work).await;
    outcome
}

async fn run_stored(aura: &Instance, body: &[u8]) -> Result<()> {
    run(aura, &Chore::decode(body)?).await
}

/// Safe to repeat, to interrupt, and to run on several instances at once.
pub async fn run(aura: &Instance, job: &Chore) -> Result<()> {
    match job {
        // It deletes its job together with its mark.
        Chore::ListWords {
            tenant,
            model,
            list,
            record,
        } => words::settle(aura, tenant, *model, *list, *record).await?,
        Chore::WithdrawApply { tenant, approval } => {
            Box::pin(app::withdraw(aura, tenant, *approval)).await?;
            delete(aura, vec![job.key()?]).await?;
        }
        Chore::Sweep { after, .. } | Chore::Discard { after, .. } if aura.now() < *after => {}
        Chore::Discard { tenant, blob, .. } => {
            let mut keys = blob.keys(tenant);
            keys.push(job.key()?);
            delete(aura, keys).await?;
        }
        Chore::Sweep {
            tenant, dropped, ..
        } => {
            if sweep(aura, tenant, dropped).await? {
                delete(aura, vec![job.key()?]).await?;
            }
        }
    }
    Ok(())
}

/// Tells whether all of the derived data is known to be gone.
async fn sweep(aura: &Instance, tenant: &TenantId, dropped: &[DerivedId]) -> Result<bool> {
    for id in dropped {
        let partition = layout::derived(tenant, *id);
        let mut range = partition.all();
        while !range.is_empty() {
            let entries = aura
                .reader()
                .advance(&mut range, COMMIT_ITEMS)
                .await?
                .entries;
            let keys = entries
                .into_iter()
                .map(|(sort, _)| partition.key(sort))
                .collect();
            if !delete(aura, keys).await? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

async fn delete(aura: &Instance, keys: Vec<Key>) -> Result<bool> {
    let mut transaction = Transaction::default();
    for key in keys {
        transaction.delete(key, Expect::Anything);
    }
    aura.lands(transaction).await
}
