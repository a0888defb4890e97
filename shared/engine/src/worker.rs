//! Runs jobs.

use crate::app;
use crate::instance::Instance;
use crate::job::Job;
use crate::record::words;
use aura_store::codec::Stored;
use aura_store::limits::TRANSACTION_ITEMS;
use aura_store::{Expect, Key, Transaction, layout};
use aura_types::{DerivedId, Result, TenantId, limits};

/// Does the work that earlier calls left, for as long as a call may take. It gives the first error, if there was one.
pub async fn run_pending(instance: &Instance) -> Result<()> {
    let mut stored = instance.reader().all(layout::jobs().all()).await?;
    // One that fails or runs long must not keep the same others waiting each time.
    fastrand::shuffle(&mut stored);
    let mut outcome = Ok(());
    let work = async {
        for (_, item) in stored {
            let result = run_stored(instance, &item.body).await;
            if outcome.is_ok() {
                outcome = result;
            }
        }
    };
    _ = tokio::time::timeout(limits::CALL_TIME, work).await;
    outcome
}

async fn run_stored(instance: &Instance, body: &[u8]) -> Result<()> {
    run(instance, &Job::decode(body)?).await
}

/// Safe to repeat, to interrupt, and to run on several instances at once.
pub async fn run(instance: &Instance, job: &Job) -> Result<()> {
    match job {
        // It deletes its job together with its mark.
        Job::ListWords {
            tenant,
            model,
            list,
            record,
        } => words::settle(instance, tenant, *model, *list, *record).await?,
        Job::WithdrawApply { tenant, approval } => {
            Box::pin(app::withdraw(instance, tenant, *approval)).await?;
            delete(instance, vec![job.key()?]).await?;
        }
        Job::Sweep { after, .. } | Job::Discard { after, .. } if instance.now() < *after => {}
        Job::Discard { tenant, blob, .. } => {
            let mut keys = blob.keys(tenant);
            keys.push(job.key()?);
            delete(instance, keys).await?;
        }
        Job::Sweep {
            tenant, dropped, ..
        } => {
            if sweep(instance, tenant, dropped).await? {
                delete(instance, vec![job.key()?]).await?;
            }
        }
    }
    Ok(())
}

/// Tells whether all of the derived data is known to be gone.
async fn sweep(instance: &Instance, tenant: &TenantId, dropped: &[DerivedId]) -> Result<bool> {
    for id in dropped {
        let partition = layout::derived(tenant, *id);
        let mut range = partition.all();
        while !range.is_empty() {
            let entries = instance
                .reader()
                .advance(&mut range, TRANSACTION_ITEMS)
                .await?
                .entries;
            let keys = entries
                .into_iter()
                .map(|(sort, _)| partition.key(sort))
                .collect();
            if !delete(instance, keys).await? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

async fn delete(instance: &Instance, keys: Vec<Key>) -> Result<bool> {
    let mut transaction = Transaction::default();
    for key in keys {
        transaction.delete(key, Expect::Anything);
    }
    instance.lands(transaction).await
}
