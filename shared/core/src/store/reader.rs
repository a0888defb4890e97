//! A call's reads, which also confirm that the cached account and catalog it started from are current.

use super::codec::Stored;
use super::limits::BATCH_KEYS;
use super::{Item, Key, Page, Range, Stamp, Store};
use crate::{Code, Error, Result};
use futures_util::future::{join, try_join_all};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Reader<'a> {
    store: &'a dyn Store,
    /// Items that were taken from a cache. They are read again with the first read, costing no round trip.
    assumed: Vec<(Key, Stamp)>,
    asked: AtomicBool,
    current: OnceLock<bool>,
    is_stale: AtomicBool,
    kept: OnceLock<(Key, Option<Item>)>,
}

impl<'a> Reader<'a> {
    pub fn new(store: &'a dyn Store) -> Self {
        Self::assuming(store, Vec::new())
    }

    pub fn assuming(store: &'a dyn Store, assumed: Vec<(Key, Stamp)>) -> Self {
        Self {
            store,
            asked: AtomicBool::new(assumed.is_empty()),
            assumed,
            current: OnceLock::new(),
            is_stale: AtomicBool::new(false),
            kept: OnceLock::new(),
        }
    }

    pub fn store(&self) -> &'a dyn Store {
        self.store
    }

    /// Notes that an item has changed since the call read it, so that the call starts again. Gives the error to stop with.
    pub fn went_stale(&self) -> Error {
        self.is_stale.store(true, Ordering::Relaxed);
        Code::Unavailable.because("Another call changed the same data. Nothing changed; try again.")
    }

    /// Whether all that was assumed was true after the call began. If not, the call must start again.
    pub async fn confirm(&self) -> Result<bool> {
        if self.is_stale.load(Ordering::Relaxed) {
            return Ok(false);
        }
        if self.current.get().is_none() && !self.assumed.is_empty() {
            self.asked.store(false, Ordering::Relaxed);
            self.get(Vec::new()).await?;
        }
        Ok(self.current.get().copied().unwrap_or(true))
    }

    /// Reads any number of distinct keys, in one round trip.
    pub async fn get(&self, mut keys: Vec<Key>) -> Result<Vec<Option<Item>>> {
        if let Some((_, item)) = self.kept.get().filter(|(kept, _)| keys.len() == 1 && keys.first() == Some(kept)) {
            return Ok(vec![item.clone()]);
        }
        let assumed = if self.asked.swap(true, Ordering::Relaxed) { &[] } else { self.assumed.as_slice() };
        let wanted = keys.len();
        let mut position = |key: &Key| {
            keys.iter().position(|other| other == key).unwrap_or_else(|| {
                keys.push(key.clone());
                keys.len() - 1
            })
        };
        let expected: Vec<(usize, Stamp)> = assumed.iter().map(|(key, stamp)| (position(key), *stamp)).collect();
        let batches = try_join_all(keys.chunks(BATCH_KEYS).map(|batch| self.store.get(batch))).await?;
        let mut items: Vec<_> = batches.into_iter().flatten().collect();
        if !expected.is_empty() {
            let stamp_at = |at: usize| items.get(at).and_then(Option::as_ref).map(|item| item.stamp);
            self.current.get_or_init(|| expected.iter().all(|(at, stamp)| stamp_at(*at) == Some(*stamp)));
        }
        items.truncate(wanted);
        Ok(items)
    }

    pub async fn item(&self, key: Key) -> Result<Option<Item>> {
        Ok(self.get(vec![key]).await?.pop().flatten())
    }

    /// Reads an item that a later step will ask for again, and spares that step the round trip.
    pub async fn item_to_keep(&self, key: Key) -> Result<Option<Item>> {
        let item = self.item(key.clone()).await?;
        self.kept.get_or_init(|| (key, item.clone()));
        Ok(item)
    }

    pub async fn load<T: Stored>(&self, key: Key) -> Result<Option<(T, Stamp)>> {
        self.item(key).await?.map(|item| Ok((T::decode(&item.body)?, item.stamp))).transpose()
    }

    /// The next entries of `range`, which is left holding the rest.
    pub async fn advance(&self, range: &mut Range, limit: usize) -> Result<Page> {
        if range.is_empty() {
            return Ok(Page::default());
        }
        let (confirmed, page) = join(self.get(Vec::new()), self.store.range(range, limit)).await;
        let page = confirmed.and(Ok(page?))?;
        match page.entries.last() {
            Some((last, _)) if page.more => range.resume_after(last),
            _ => range.end = Some(Vec::new()),
        }
        // A local store never waits, so a long scan would otherwise starve other calls and outlive its deadline.
        tokio::task::coop::consume_budget().await;
        Ok(page)
    }

    /// Every entry of a range that is known to be short.
    pub async fn all(&self, mut range: Range) -> Result<Vec<(Vec<u8>, Item)>> {
        let mut entries = Vec::new();
        while !range.is_empty() {
            entries.extend(self.advance(&mut range, 1000).await?.entries);
        }
        Ok(entries)
    }
}
