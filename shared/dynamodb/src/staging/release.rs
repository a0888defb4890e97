//! Takes the locks of a part off, with or without making its changes.

use super::WIDTH;
use super::part::{self, Entry, Part};
use super::verdict::Verdict;
use crate::change::Change;
use crate::item::LockedItem;
use crate::lock::Lock;
use crate::retry::Retries;
use crate::transact::Outcome;
use crate::{DynamoStore, transact_item};
use aura_core::store::{Expect, StoreError};
use aws_sdk_dynamodb::types::TransactWriteItem;
use futures_util::future::try_join_all;
use futures_util::stream::{self, StreamExt};
use std::collections::BTreeSet;

impl DynamoStore {
    /// Ends the overdue locks among those that were met. If that fails, the next try meets them again.
    pub(crate) async fn clear_overdue(&self, met: &[LockedItem]) {
        let locks: Vec<Lock> = met.iter().map(|item| item.lock).collect();
        if let Err(error) = self.release_overdue(&locks, met).await {
            tracing::warn!(%error, "an abandoned commit was not cleared");
        }
    }

    /// Waits a while for a lock to go, or to be overdue.
    pub(super) async fn wait_for_release(&self, lock: Lock) {
        let mut retries = Retries::new();
        while !lock.commit.is_overdue() && retries.pause().await {
            let parts = self.load_parts(&[lock]).await;
            if parts.is_ok_and(|parts| parts.is_empty()) {
                return;
            }
        }
    }

    /// It tries them all, and gives the first error, if there was one.
    pub(super) async fn release_overdue(
        &self,
        locks: &[Lock],
        met: &[LockedItem],
    ) -> Result<(), StoreError> {
        let mut overdue: BTreeSet<Lock> = locks.iter().copied().collect();
        overdue.retain(|lock| lock.commit.is_overdue());
        let outcomes: Vec<_> = stream::iter(overdue)
            .map(|lock| self.release_abandoned(lock, met))
            .buffer_unordered(WIDTH)
            .collect()
            .await;
        outcomes.into_iter().collect()
    }

    async fn release_abandoned(&self, lock: Lock, met: &[LockedItem]) -> Result<(), StoreError> {
        let verdict = self.force_verdict(lock.commit).await?;
        if let Some(part) = self.load_parts(&[lock]).await?.pop() {
            return self.release(part, verdict).await;
        }
        let strays = met.iter().filter(|item| item.lock == lock);
        try_join_all(strays.map(|item| self.remove_stray_lock(item))).await?;
        Ok(())
    }

    /// Takes off a lock whose part is gone, unless it went with the part. The item keeps its old value.
    async fn remove_stray_lock(&self, item: &LockedItem) -> Result<(), StoreError> {
        let change = no_change(item.exists);
        let unlock = [transact_item::unlock(
            &self.tables,
            &item.location,
            item.lock,
            change,
        )?];
        match self.transact(&unlock, &mut Retries::new()).await {
            Ok(Outcome::Done) => tracing::warn!("a lock had lost its part, and was removed"),
            Ok(Outcome::Locked(_)) | Err(StoreError::Unexpected(_)) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// The part must be known to have been stored. Any number of callers may release it at once.
    pub(super) async fn release(&self, mut part: Part, verdict: Verdict) -> Result<(), StoreError> {
        if verdict == Verdict::Aborted {
            self.take_back_changes(&mut part).await?;
        }
        let mut retries = Retries::new();
        loop {
            let items = self.release_items(&part)?;
            match self.transact(&items, &mut retries).await {
                Ok(Outcome::Done) => return Ok(()),
                // Another caller has released the part.
                Err(StoreError::Unexpected(0)) => return Ok(()),
                Ok(Outcome::Locked(_)) | Err(StoreError::Unexpected(_)) => {
                    self.drop_unlocked_entries(&mut part).await?;
                }
                Err(StoreError::Contended) => {}
                Err(error) => return Err(error),
            }
            if !retries.pause().await {
                return Err(StoreError::Contended);
            }
        }
    }

    /// The first deletes the part.
    fn release_items(&self, part: &Part) -> Result<Vec<TransactWriteItem>, StoreError> {
        let tables = &self.tables;
        let stored = part::location(part.lock);
        let delete =
            transact_item::unless_locked(tables, &stored, Expect::Present, Change::Delete)?;
        let mut items = vec![delete];
        for entry in &part.entries {
            let change = entry.change.clone();
            items.push(transact_item::unlock(
                tables,
                &entry.location(),
                part.lock,
                change,
            )?);
        }
        Ok(items)
    }

    /// An item that has lost the part's lock may have its change already, or a newer one.
    async fn drop_unlocked_entries(&self, part: &mut Part) -> Result<(), StoreError> {
        let locations = part.entries.iter().map(Entry::location).collect();
        let found = self.fetch(locations).await?;
        for (entry, found) in std::mem::take(&mut part.entries).into_iter().zip(found) {
            if found.lock == Some(part.lock) {
                part.entries.push(entry);
            }
        }
        Ok(())
    }

    /// Makes each entry leave its item as it was. That takes a read, as a blind write may have locked an absent item.
    async fn take_back_changes(&self, part: &mut Part) -> Result<(), StoreError> {
        let locations = part.entries.iter().map(Entry::location).collect();
        for (entry, found) in part.entries.iter_mut().zip(self.fetch(locations).await?) {
            entry.change = no_change(found.item.is_some());
        }
        Ok(())
    }
}

/// What leaves a locked item as it was before its lock.
fn no_change(exists: bool) -> Change {
    if exists { Change::Keep } else { Change::Delete }
}
