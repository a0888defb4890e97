//! Work that a commit leaves for later. It is stored with that commit, so that a crash cannot lose it.

use crate::catalog::{DerivedId, ModelId};
use crate::record::words;
use crate::store::blob::Blob;
use crate::store::codec::{self, Stored};
use crate::store::limits::COMMIT_ITEMS;
use crate::store::{Expect, Key, Transaction, layout};
use crate::{Aura, Id, Result, TenantId, apply};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A chore's key is a hash of its positional encoding, so new variants go at the end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Chore {
    /// Writes the words of a text that had more than its commit could hold.
    ListWords { tenant: TenantId, model: ModelId, list: DerivedId, record: Id },
    /// Deletes derived data that the catalog has dropped, once no call can still be reading it.
    Sweep { tenant: TenantId, dropped: Vec<DerivedId>, after: Timestamp },
    /// Deletes a stored app that another has replaced, likewise.
    Discard { tenant: TenantId, blob: Blob, after: Timestamp },
    /// Gives up the unfinished apply of an approval that has ended, if there is one.
    WithdrawApply { tenant: TenantId, approval: Id },
}

impl Stored for Chore {}

impl Chore {
    pub fn key(&self) -> Result<Key> {
        Ok(layout::chores().key(blake3::hash(&codec::packed(self)?).as_bytes()))
    }

    pub fn schedule(&self, transaction: &mut Transaction) -> Result<()> {
        transaction.put(self.key()?, Expect::Anything, self).map(drop)
    }

    /// Safe to repeat, to interrupt, and to run on several instances at once.
    pub async fn run(&self, aura: &Aura) -> Result<()> {
        match self {
            Self::ListWords { tenant, model, list, record } => {
                words::settle(aura, tenant, *model, *list, *record).await
            }
            Self::WithdrawApply { tenant, approval } => {
                Box::pin(apply::withdraw(aura, tenant, *approval)).await?;
                delete(aura, [self.key()?]).await.map(drop)
            }
            Self::Sweep { after, .. } | Self::Discard { after, .. } if aura.clock.now() < *after => Ok(()),
            Self::Discard { tenant, blob, .. } => {
                delete(aura, blob.keys(tenant).into_iter().chain([self.key()?])).await.map(drop)
            }
            Self::Sweep { tenant, dropped, .. } => {
                for id in dropped {
                    let partition = layout::derived(tenant, *id);
                    let mut range = partition.all();
                    while !range.is_empty() {
                        let entries = aura.reader().advance(&mut range, COMMIT_ITEMS).await?.entries;
                        if !delete(aura, entries.into_iter().map(|(sort, _)| partition.key(sort))).await? {
                            return Ok(());
                        }
                    }
                }
                delete(aura, [self.key()?]).await.map(drop)
            }
        }
    }
}

async fn delete(aura: &Aura, keys: impl IntoIterator<Item = Key>) -> Result<bool> {
    let mut transaction = Transaction::default();
    keys.into_iter().for_each(|key| transaction.delete(key, Expect::Anything));
    transaction.lands(&*aura.store).await
}

impl Aura {
    /// Does the work that earlier calls left. Run it every few minutes; no answer is wrong without it.
    pub async fn maintain(&self) -> Result<()> {
        let mut chores = self.reader().all(layout::chores().all()).await?;
        // One that fails or runs long must not keep the same others waiting each time.
        fastrand::shuffle(&mut chores);
        let mut outcome = Ok(());
        let work = async {
            for (_, item) in chores {
                outcome = std::mem::replace(&mut outcome, Ok(()))
                    .and(async { Chore::decode(&item.body)?.run(self).await }.await);
            }
        };
        _ = tokio::time::timeout(crate::limits::CALL_TIME, work).await;
        outcome
    }
}
