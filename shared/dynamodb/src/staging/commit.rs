//! The steps of a staged commit, as the caller that began it takes them.

use super::WIDTH;
use super::part::{self, Part};
use super::split::{Group, Split, split};
use super::verdict::Verdict;
use crate::change::Change;
use crate::lock::{CommitId, Lock, MOST_LOCK_TIME};
use crate::retry::Retries;
use crate::transact::Outcome;
use crate::{DynamoStore, transact_item, unavailable};
use aura_core::store::{Expect, StoreError, Table, Write, limits};
use aws_sdk_dynamodb::types::TransactWriteItem;
use futures_util::future::join_all;
use futures_util::stream::{self, StreamExt, TryStreamExt};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// What is not released by then is left to others. A function has 29 seconds, of which a call may spend 10 before
/// its commit, and 5 after it on a failure row.
const STAGING_TIME: Duration = Duration::from_secs(13);
const OUT_OF_TIME: &str = "a large commit ran out of time";

impl DynamoStore {
    pub(crate) async fn stage(&self, writes: &[Write]) -> Result<(), StoreError> {
        let began = Instant::now();
        let split = split(writes);
        let bytes = writes.iter().map(limits::size).sum();
        let mut staging = Staging {
            store: self,
            id: CommitId::begin(self.least_lock_time, split.parts.len(), bytes),
            split: &split,
            deadline: began + MOST_LOCK_TIME,
            end: began + STAGING_TIME,
            has_stored_a_part: Arc::default(),
            locked: Vec::new(),
            gave_way_to: OnceLock::new(),
        };
        let outcome = match timeout_at(staging.deadline, staging.prepare()).await {
            Ok(Ok(())) => staging.decide().await,
            // Without a verdict nothing counts, whatever became of the request.
            Ok(Err(StoreError::Unknown(cause))) => Err(unavailable(cause)),
            Ok(Err(refusal)) => Err(refusal),
            Err(_) => Err(unavailable(OUT_OF_TIME)),
        };
        let verdict = match outcome {
            Ok(()) => Verdict::Committed,
            Err(StoreError::Unknown(_)) => return outcome,
            Err(_) => Verdict::Aborted,
        };
        let released = timeout_at(staging.end, staging.release(verdict)).await;
        if released.is_err() {
            tracing::warn!("a large commit had no time to release its locks");
        }
        outcome
    }
}

struct Staging<'a> {
    store: &'a DynamoStore,
    id: CommitId,
    split: &'a Split<'a>,
    /// For storing the verdict `Committed`.
    deadline: Instant,
    /// For learning the verdict, and releasing.
    end: Instant,
    /// From then on `settle` can find the commit, which may therefore outlast throttling.
    has_stored_a_part: Arc<AtomicBool>,
    /// The parts that are known to be stored.
    locked: Vec<Part>,
    /// The lock of an older commit, if this one has failed for it.
    gave_way_to: OnceLock<Lock>,
}

impl Staging<'_> {
    /// All that comes before the verdict.
    async fn prepare(&mut self) -> Result<(), StoreError> {
        match self.lock_parts().await {
            Ok(()) => self.write_ahead().await,
            Err(StoreError::Unexpected(position)) => Err(self.first_refusal(position).await?),
            Err(error) => Err(error),
        }
    }

    /// A wave is always awaited whole, so that each part that it has locked is known.
    async fn lock_parts(&mut self) -> Result<(), StoreError> {
        let numbered: Vec<(u16, &Group<'_>)> = (0..).zip(&self.split.parts).collect();
        for wave in numbered.chunks(WIDTH) {
            let mut locking = Vec::new();
            for (number, writes) in wave {
                locking.push(self.lock_part(*number, writes));
            }
            let mut first_error = None;
            for outcome in join_all(locking).await {
                match outcome {
                    Ok(part) => self.locked.push(part),
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
            if let Some(error) = first_error {
                return Err(error);
            }
        }
        Ok(())
    }

    async fn lock_part(&self, number: u16, writes: &Group<'_>) -> Result<Part, StoreError> {
        let tables = &self.store.tables;
        let lock = Lock {
            commit: self.id,
            part: number,
        };
        let part = Part::new(lock, writes);
        let mut items = Vec::new();
        for ((_, write), entry) in writes.iter().zip(&part.entries) {
            let location = entry.location();
            items.push(transact_item::lock(tables, &location, write.expect, lock)?);
        }
        items.push(transact_item::unless_locked(
            tables,
            &part::location(lock),
            Expect::Absent,
            Change::put(part.encode()?),
        )?);
        self.send(writes, &items).await?;
        self.has_stored_a_part.store(true, Ordering::Relaxed);
        Ok(part)
    }

    /// The write at `refused` could not be locked. Of those before it, only the audit table's have not been tested.
    async fn first_refusal(&self, refused: usize) -> Result<StoreError, StoreError> {
        let mut untested = self.split.decision.clone();
        untested.retain(|(position, write)| {
            *position < refused && write.key.partition.table == Table::Audit
        });
        let keys: Vec<_> = untested
            .iter()
            .map(|(_, write)| write.key.clone())
            .collect();
        let items = self.store.get_items(&keys).await?;
        for ((position, write), item) in untested.into_iter().zip(items) {
            if !write.expect.holds(item.map(|item| item.stamp)) {
                return Ok(StoreError::Unexpected(position));
            }
        }
        Ok(StoreError::Unexpected(refused))
    }

    async fn write_ahead(&self) -> Result<(), StoreError> {
        let mut writing = Vec::new();
        for writes in &self.split.ahead {
            writing.push(async move { self.send(writes, &self.items(writes)?).await });
        }
        let written = stream::iter(writing).buffer_unordered(WIDTH);
        written.try_collect().await
    }

    async fn decide(&self) -> Result<(), StoreError> {
        let writes = &self.split.decision;
        let mut items = self.items(writes)?;
        items.push(self.store.verdict_item(self.id, Verdict::Committed)?);
        let cause = match timeout_at(self.deadline, self.send(writes, &items)).await {
            Ok(Err(StoreError::Unknown(cause))) => cause,
            Ok(outcome) => return outcome,
            Err(_) => OUT_OF_TIME.into(),
        };
        match timeout_at(self.end, self.store.force_verdict(self.id)).await {
            Ok(Ok(Verdict::Committed)) => Ok(()),
            Ok(Ok(Verdict::Aborted)) => Err(unavailable(cause)),
            Ok(Err(_)) | Err(_) => Err(StoreError::Unknown(cause)),
        }
    }

    /// A failure here changes no answer. It leaves a part to the next write that meets it, or to the sweep.
    async fn release(self, verdict: Verdict) {
        let store = self.store;
        let release = |part| async move {
            if let Err(error) = store.release(part, verdict).await {
                tracing::warn!(%error, "a part of a large commit was not released");
            }
        };
        let parts = stream::iter(self.locked);
        parts.for_each_concurrent(WIDTH, release).await;
        // Another try would lock and release most of the parts again, for nothing.
        if let Some(older) = self.gave_way_to.get() {
            store.wait_for_release(*older).await;
        }
    }

    fn items(&self, writes: &Group<'_>) -> Result<Vec<TransactWriteItem>, StoreError> {
        let item = |(_, write): &(usize, &Write)| transact_item::write(&self.store.tables, write);
        writes.iter().map(item).collect()
    }

    /// Sends a transaction that has an item for each of `writes`, and then perhaps the part or the verdict.
    ///
    /// It waits for the locks of younger commits and gives way to older ones, so the oldest always gets through.
    async fn send(
        &self,
        writes: &Group<'_>,
        items: &[TransactWriteItem],
    ) -> Result<(), StoreError> {
        let is_older = |lock: &Lock| lock.commit < self.id && !lock.commit.is_overdue();
        let mut retries = Retries::outlasting_throttling_once(self.has_stored_a_part.clone());
        loop {
            match self.store.transact(items, &mut retries).await {
                Ok(Outcome::Done) => return Ok(()),
                Ok(Outcome::Locked(met)) => {
                    if let Some(older) = met.iter().map(|item| item.lock).find(is_older) {
                        self.gave_way_to.get_or_init(|| older);
                        return Err(StoreError::Contended);
                    }
                    self.store.clear_overdue(&met).await;
                }
                Err(StoreError::Contended) => {}
                Err(StoreError::Unexpected(item)) => {
                    return Err(match writes.get(item) {
                        Some((position, _)) => StoreError::Unexpected(*position),
                        // Another caller found this commit overdue, and stored the verdict first.
                        None => StoreError::Contended,
                    });
                }
                Err(error) => return Err(error),
            }
            if !retries.pause().await {
                return Err(StoreError::Contended);
            }
        }
    }
}
