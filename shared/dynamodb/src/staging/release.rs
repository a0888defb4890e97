//! Takes the locks of a part off, with or without making its changes.

use super::WIDTH;
use super::part::{self, Entry, Part};
use super::verdict::Verdict;
use crate::change::Change;
use crate::lock::Lock;
use crate::retry::Retries;
use crate::{DynamoStore, transact_item};
use aura_core::store::{Expect, StoreError};
use futures_util::stream::{self, StreamExt};
use std::collections::BTreeSet;

impl DynamoStore {
    /// Ends the overdue ones of some locks that a write has met. If that fails, its next try meets them again.
    pub(crate) async fn clear_overdue(&self, locks: &[Lock]) {
        if let Err(error) = self.release_overdue(locks).await {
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
    pub(super) async fn release_overdue(&self, locks: &[Lock]) -> Result<(), StoreError> {
        let mut overdue: BTreeSet<Lock> = locks.iter().copied().collect();
        overdue.retain(|lock| lock.commit.is_overdue());
        let outcomes: Vec<_> = stream::iter(overdue)
            .map(|lock| self.release_abandoned(lock))
            .buffer_unordered(WIDTH)
            .collect()
            .await;
        outcomes.into_iter().collect()
    }

    async fn release_abandoned(&self, lock: Lock) -> Result<(), StoreError> {
        let verdict = self.force_verdict(lock.commit).await?;
        match self.load_parts(&[lock]).await?.pop() {
            Some(part) => self.release(part, verdict).await,
            None => Ok(()),
        }
    }

    /// The part must be known to have been stored. Any number of callers may release it at once.
    pub(super) async fn release(&self, mut part: Part, verdict: Verdict) -> Result<(), StoreError> {
        if verdict == Verdict::Aborted {
            self.take_back_changes(&mut part).await?;
        }
        let mut items = vec![transact_item::unless_locked(
            &self.tables,
            &part::location(part.lock),
            Expect::Present,
            Change::Delete,
        )?];
        for entry in part.entries {
            let location = entry.location();
            items.push(transact_item::unlock(
                &self.tables,
                &location,
                entry.change,
            )?);
        }
        let mut retries = Retries::new();
        loop {
            match self.transact(&items, &mut retries).await {
                // The only expectation is that nobody else has released the part.
                Ok(_) | Err(StoreError::Unexpected(_)) => return Ok(()),
                Err(StoreError::Contended) if retries.pause().await => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Makes each entry leave its item as it was. That takes a read, as a blind write may have locked an absent item.
    async fn take_back_changes(&self, part: &mut Part) -> Result<(), StoreError> {
        let locations = part.entries.iter().map(Entry::location).collect();
        for (entry, found) in part.entries.iter_mut().zip(self.fetch(locations).await?) {
            entry.change = match found.item {
                Some(_) => Change::Keep,
                None => Change::Delete,
            };
        }
        Ok(())
    }
}
