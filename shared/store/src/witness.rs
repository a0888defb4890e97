//! Waits for the rest of a commit, on a store that shows its items one by one.

use crate::limits::COMMIT_ITEMS;
use crate::{Action, Backoff, Expect, Key, Partition, Reader, Stamp, Table, Transaction, Write};
use aura_types::Result;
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
        let partition = Partition {
            table: Table::Data,
            name: self.partition.as_str().into(),
            spread: self.spread,
        };
        partition.key(self.sort.as_slice())
    }

    /// Returns once reads see the write that each witness names, or a later one.
    pub async fn wait_for(reader: &Reader<'_>, witnesses: &[Self]) -> Result<()> {
        if !reader.store().tears_commits() {
            return Ok(());
        }
        for batch in witnesses.chunks(COMMIT_ITEMS) {
            let mut backoff = Backoff::start();
            while !Self::are_shown(reader, batch).await? {
                backoff.wait().await?;
            }
        }
        Ok(())
    }

    /// Returns once reads see all the items of a commit that is known to have landed. Counters are left out.
    pub async fn wait_for_commit(reader: &Reader<'_>, writes: &[Write]) -> Result<()> {
        let mut changes = Vec::new();
        for write in writes
            .iter()
            .filter(|write| write.key.partition.table == Table::Data)
        {
            match &write.action {
                Action::Put { item, .. } => changes.push((write.key.clone(), Some(item.stamp))),
                Action::Delete => changes.push((write.key.clone(), None)),
                Action::Check | Action::Add(_) => {}
            }
        }
        if changes.is_empty() || !reader.store().tears_commits() {
            return Ok(());
        }
        let items = reader
            .get(changes.iter().map(|(key, _)| key.clone()).collect())
            .await?;
        let mut witnesses = Vec::new();
        for ((key, written), item) in changes.into_iter().zip(items) {
            let found = item.map(|item| item.stamp);
            if found != written {
                witnesses.push(Self::new(key, found));
            }
        }
        Self::wait_for(reader, &witnesses).await
    }

    /// An item that looks as it did before may also have been created and deleted since. A commit of checks tells the
    /// two apart, as the store cancels it while another commit holds the item.
    async fn are_shown(reader: &Reader<'_>, witnesses: &[Self]) -> Result<bool> {
        let replaced: BTreeMap<Key, Option<Stamp>> = witnesses
            .iter()
            .map(|witness| (witness.key(), witness.replaced.map(Stamp)))
            .collect();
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
