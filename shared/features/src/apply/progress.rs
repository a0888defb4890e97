//! How far a migration has come, so that a later call can take it up.

use aura_catalog::Catalog;
use aura_engine::instance::Instance;
use aura_store::codec::Stored;
use aura_store::{Expect, Reader, Transaction, layout};
use aura_types::{ModelId, Result, TenantId};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    /// Of the interim catalog. Only the migration that published it has closed the epoch before it.
    pub epoch: u32,
    /// The model and the key to go on from.
    pub next: Option<(ModelId, Vec<u8>)>,
    pub checked: u64,
}

impl Stored for Progress {}

impl Progress {
    /// That of an unfinished migration from `current` to `next`.
    pub async fn load(
        reader: &Reader<'_>,
        tenant: &TenantId,
        current: &Catalog,
        next: &Catalog,
    ) -> Result<Option<Self>> {
        if current.upcoming.as_ref() != Some(&next.models) {
            return Ok(None);
        }
        let stored = reader.load::<Self>(layout::migration(tenant)).await?;
        Ok(stored
            .map(|(progress, _)| progress)
            .filter(|progress| progress.epoch == current.epoch))
    }

    pub async fn save(&self, instance: &Instance, tenant: &TenantId) -> Result<()> {
        let mut transaction = Transaction::default();
        transaction.put(layout::migration(tenant), Expect::Anything, self)?;
        instance.lands(transaction).await?;
        Ok(())
    }
}

/// The answer to approving an apply that has more records to go through. Approving it again goes on.
#[derive(Debug, Serialize, Deserialize)]
pub struct Unfinished {
    pub records_checked: u64,
}

impl Unfinished {
    pub const STATUS: &str = "unfinished";
}
