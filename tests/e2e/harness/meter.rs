//! Stands in front of a real store, to count what is read and to act while a call reads.

use async_trait::async_trait;
use aura_core::store::{Batches, Item, Key, Page, Range, Store, StoreError, Write};
use futures_util::{StreamExt, TryStreamExt};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

pub struct Meter {
    store: Arc<dyn Store>,
    items: AtomicUsize,
    /// The longest chain of reads that have ended, each of which began after the one before it.
    rounds: AtomicUsize,
    /// Runs after each range that is read.
    pub after_range: Mutex<Option<Box<dyn Fn() + Send>>>,
}

impl Meter {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self {
            store,
            items: AtomicUsize::new(0),
            rounds: AtomicUsize::new(0),
            after_range: Mutex::default(),
        }
    }

    /// What `work` gives, and how many items it reads.
    pub async fn reads_of<T>(&self, work: impl Future<Output = T>) -> (T, usize) {
        self.items.store(0, Ordering::Relaxed);
        let result = work.await;
        (result, self.items.load(Ordering::Relaxed))
    }

    /// What `work` gives, and how many round trips in sequence its reads take.
    pub async fn rounds_of<T>(&self, work: impl Future<Output = T>) -> (T, usize) {
        self.rounds.store(0, Ordering::Relaxed);
        let result = work.await;
        (result, self.rounds.load(Ordering::Relaxed))
    }

    /// A local store never waits, so this first lets the reads beside it begin.
    async fn in_round<T>(&self, read: impl Future<Output = T>) -> T {
        let round = self.rounds.load(Ordering::Relaxed) + 1;
        tokio::task::yield_now().await;
        let result = read.await;
        self.rounds.fetch_max(round, Ordering::Relaxed);
        result
    }

    fn count(&self, items: usize) {
        self.items.fetch_add(items, Ordering::Relaxed);
    }
}

#[async_trait]
impl Store for Meter {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        self.count(keys.len());
        self.in_round(self.store.get(keys)).await
    }

    async fn range(&self, range: &Range, limit: usize) -> Result<Page, StoreError> {
        let page = self.in_round(self.store.range(range, limit)).await?;
        self.count(page.entries.len());
        if let Some(hook) = &*self.after_range.lock().unwrap() {
            hook();
        }
        Ok(page)
    }

    fn scan(&self, range: Range) -> Batches<'_> {
        let batches = self.store.scan(range);
        batches
            .inspect_ok(|batch| self.count(batch.count()))
            .boxed()
    }

    async fn commit(&self, writes: Arc<[Write]>) -> Result<(), StoreError> {
        self.store.commit(writes).await
    }

    async fn settle(&self) -> Result<(), StoreError> {
        self.store.settle().await
    }

    async fn clear_abandoned_commits(&self) -> Result<(), StoreError> {
        self.store.clear_abandoned_commits().await
    }

    fn tears_commits(&self) -> bool {
        self.store.tears_commits()
    }
}
