//! What a call's conditions relied on. It lets the undo of an earlier call find the calls that may depend on that one.
//!
//! It is one item in the call's commit, and only a call whose conditions read stored data has one. Undoing the call
//! removes it.

use aura_engine::access::Access;
use aura_engine::plan::Tested;
use aura_store::blob::Blob;
use aura_store::codec::Stored;
use aura_store::{Expect, Transaction, layout};
use aura_types::{Id, ModelId, Result, limits};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Reliance {
    pub journal: Blob,
    /// Just before its commit. A call that had to retry began earlier.
    pub planned_at: Timestamp,
    /// Each record that its conditions read, with the version that it had.
    pub records: Vec<(Id, u64)>,
    /// The records whose children its conditions counted.
    pub parents: Vec<Id>,
}

impl Stored for Reliance {}

impl Reliance {
    pub fn new(access: &Access<'_>, journal: Blob, tested: &Tested) -> Self {
        let planned_at = access.instance().now();
        Self {
            journal,
            planned_at,
            records: tested.records.clone(),
            parents: tested.parents.clone(),
        }
    }

    pub fn write(
        &self,
        access: &Access<'_>,
        model: ModelId,
        transaction: &mut Transaction,
    ) -> Result<()> {
        let key = layout::reliances(access.tenant(), model).key(access.id().bytes());
        transaction.put_until(
            key,
            Expect::Anything,
            self,
            access.now() + limits::UNDO_LIFE,
        )?;
        Ok(())
    }
}
