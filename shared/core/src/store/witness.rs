//! Waits for the rest of a commit, on a store that shows its items one by one.

use super::limits::COMMIT_ITEMS;
use super::{Backoff, Expect, Key, Partition, Reader, Stamp, Table, Transaction};
use crate::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// An item of the data table that a commit writes or deletes. Another item of the same commit holds the witness.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    partition: String,
    spread: bool,
    sort: Vec<u8>,
    /// The item's stamp before the commit, if it existed.
    replaced: Option<i64>,
}

impl Witness {
    /// `replaced` is `None` for an item that the commit creates.
    pub fn new(key: Key, replaced: Option<Stamp>) -> Self {
        Self {
            partition: key.partition.name.to_string(),
            spread: key.partition.spread,
            sort: key.sort,
            replaced: replaced.map(|stamp| stamp.0),
        }
    }

    pub fn key(&self) -> Key {
        let partition = Partition { table: Table::Data, name: self.partition.as_str().into(), spread: self.spread };
        partition.key(self.sort.as_slice())
    }

    /// Returns once reads see the write that each witness names, or a later one.
    pub async fn wait_for(reader: &Reader<'_>, witnesses: &[Self]) -> Result<()> {
        for batch in witnesses.chunks(COMMIT_ITEMS) {
            let mut backoff = Backoff::new();
            while !Self::are_shown(reader, batch).await? {
                backoff.wait().await?;
            }
        }
        Ok(())
    }

    /// An item that looks as it did before may also have been created and deleted since. A commit of checks tells the
    /// two apart, as the store cancels it while another commit holds the item.
    async fn are_shown(reader: &Reader<'_>, witnesses: &[Self]) -> Result<bool> {
        let replaced: BTreeMap<Key, Option<Stamp>> =
            witnesses.iter().map(|witness| (witness.key(), witness.replaced.map(Stamp))).collect();
        let items = reader.get(replaced.keys().cloned().collect()).await?;
        let mut checks = Transaction::default();
        for ((key, replaced), item) in replaced.into_iter().zip(items) {
            if item.map(|item| item.stamp) == replaced {
                checks.check(key, Expect::unchanged(replaced));
            }
        }
        checks.lands(reader.store()).await
    }
}
