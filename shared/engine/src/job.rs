//! Work that a commit leaves for later. It is stored with that commit, so that a crash cannot lose it.

use aura_store::blob::Blob;
use aura_store::codec::{self, Stored};
use aura_store::{Expect, Key, Transaction, layout};
use aura_types::{CallId, DerivedId, Id, ModelId, Result, TenantId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A job's key is a hash of its positional encoding, so new variants go at the end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Job {
    /// Writes the words of a long text.
    ListWords {
        tenant: TenantId,
        model: ModelId,
        list: DerivedId,
        record: Id,
    },
    /// Deletes derived data that the catalog has dropped, once no call can still be reading it.
    Sweep {
        tenant: TenantId,
        dropped: Vec<DerivedId>,
        after: Timestamp,
    },
    /// Deletes a stored app that another has replaced, likewise.
    Discard {
        tenant: TenantId,
        blob: Blob,
        after: Timestamp,
    },
    /// Gives up the unfinished apply of an approval that has ended, if there is one.
    WithdrawApply { tenant: TenantId, approval: CallId },
}

impl Stored for Job {}

impl Job {
    pub fn key(&self) -> Result<Key> {
        Ok(layout::jobs().key(blake3::hash(&codec::packed(self)?).as_bytes()))
    }

    pub fn schedule(&self, transaction: &mut Transaction) -> Result<()> {
        transaction.put(self.key()?, Expect::Anything, self)?;
        Ok(())
    }
}
