//! A call's reads, which also confirm that the cached account and catalog it started from are current.

use crate::budget::{Allowance, Budget};
use crate::codec::Stored;
use crate::layout;
use crate::limits::BATCH_KEYS;
use crate::{Item, Key, Page, Partition, Range, Stamp, Store};
use aura_types::TenantId;
use aura_types::{Code, Error, Id, Result, limits};
use futures_util::future::{join, try_join_all};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// The most keys in one piece, however small their items are.
const PIECE_KEYS: usize = 4 * BATCH_KEYS;

pub struct Reader<'a> {
    store: &'a dyn Store,
    /// If it is set, the reader refuses what is not this tenant's.
    tenant: Option<&'a TenantId>,
    /// Items that were taken from a cache. They are read again with the first read, costing no round trip.
    assumed: Vec<(Key, Stamp)>,
    asked: AtomicBool,
    current: OnceLock<bool>,
    is_stale: AtomicBool,
    allowance: Option<Allowance<'a>>,
    /// The largest item that a piece has had from each partition.
    largest: Mutex<BTreeMap<Partition, usize>>,
    kept: OnceLock<(Key, Option<Item>)>,
}

impl<'a> Reader<'a> {
    pub fn new(store: &'a dyn Store) -> Self {
        Self {
            store,
            tenant: None,
            assumed: Vec::new(),
            asked: AtomicBool::new(true),
            current: OnceLock::new(),
            is_stale: AtomicBool::new(false),
            allowance: None,
            largest: Mutex::default(),
            kept: OnceLock::new(),
        }
    }

    /// Makes it confirm that these items, which were taken from a cache, are current.
    pub fn assuming(self, assumed: Vec<(Key, Stamp)>) -> Self {
        Self {
            asked: AtomicBool::new(assumed.is_empty()),
            assumed,
            ..self
        }
    }

    /// Makes it refuse what is not this tenant's. A reader that is confined already keeps its tenant.
    pub fn confined_to(self, tenant: &'a TenantId) -> Self {
        Self {
            tenant: self.tenant.or(Some(tenant)),
            ..self
        }
    }

    /// Makes its reads draw on `budget`, within the share of `party`.
    pub fn within(self, budget: &'a Budget, party: Id) -> Self {
        Self {
            allowance: Some(Allowance::new(budget, party)),
            ..self
        }
    }

    /// Says that the call no longer holds what it has read.
    pub fn release(&self) {
        if let Some(allowance) = &self.allowance {
            allowance.release();
        }
    }

    /// How many items of `partition` to ask `piece` for, going by the sizes that it has met there.
    pub fn piece_len(&self, partition: &Partition) -> usize {
        match self.largest.lock().get(partition) {
            Some(largest) => (limits::PIECE_BYTES / largest.max(&1)).clamp(1, PIECE_KEYS),
            None => BATCH_KEYS,
        }
    }

    /// Reads the items of distinct `ids`, which are at most `piece_len`.
    pub async fn piece(
        &self,
        partition: &Partition,
        ids: impl IntoIterator<Item = Id>,
    ) -> Result<Vec<Option<Item>>> {
        let items = self
            .get(
                ids.into_iter()
                    .map(|id| partition.key(id.bytes()))
                    .collect(),
            )
            .await?;
        // One item says little of the others, and is the common case.
        if items.len() > 1
            && let Some(size) = items.iter().flatten().map(|item| item.body.len()).max()
        {
            let mut known = self.largest.lock();
            let largest = known.entry(partition.clone()).or_insert(size);
            *largest = size.max(*largest);
        }
        Ok(items)
    }

    /// Gives back what was read if the call may keep it. If not, drops it and waits until the call may read it again.
    async fn afford<T>(&self, read: T, bytes: usize) -> Result<Option<T>> {
        match &self.allowance {
            Some(allowance) if !allowance.covers(bytes) => {
                drop(read);
                Box::pin(allowance.widen()).await?;
                Ok(None)
            }
            _ => Ok(Some(read)),
        }
    }

    /// See [`Store::tears_commits`].
    pub fn tears_commits(&self) -> bool {
        self.store.tears_commits()
    }

    pub(crate) fn store(&self) -> &'a dyn Store {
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
    pub async fn get(&self, keys: Vec<Key>) -> Result<Vec<Option<Item>>> {
        if let Some(tenant) = self.tenant
            && !keys.iter().all(|key| layout::is_key_of(tenant, key))
        {
            return Err(trespass());
        }
        self.get_anywhere(keys).await
    }

    /// The same without the tenant's bounds, for checks that hand out no item.
    pub(crate) async fn get_anywhere(&self, mut keys: Vec<Key>) -> Result<Vec<Option<Item>>> {
        if let Some((_, item)) = self
            .kept
            .get()
            .filter(|(kept, _)| keys.len() == 1 && keys.first() == Some(kept))
        {
            return Ok(vec![item.clone()]);
        }
        let assumed = if self.asked.swap(true, Ordering::Relaxed) {
            &[]
        } else {
            self.assumed.as_slice()
        };
        let wanted = keys.len();
        let mut position = |key: &Key| {
            keys.iter()
                .position(|other| other == key)
                .unwrap_or_else(|| {
                    keys.push(key.clone());
                    keys.len() - 1
                })
        };
        let expected: Vec<(usize, Stamp)> = assumed
            .iter()
            .map(|(key, stamp)| (position(key), *stamp))
            .collect();
        let mut items = loop {
            let batches =
                try_join_all(keys.chunks(BATCH_KEYS).map(|batch| self.store.get(batch))).await?;
            let items: Vec<_> = batches.into_iter().flatten().collect();
            let bytes = items
                .iter()
                .take(wanted)
                .flatten()
                .map(|item| item.body.len())
                .sum();
            if let Some(items) = self.afford(items, bytes).await? {
                break items;
            }
        };
        if !expected.is_empty() {
            let stamp_at = |at: usize| {
                items
                    .get(at)
                    .and_then(Option::as_ref)
                    .map(|item| item.stamp)
            };
            self.current.get_or_init(|| {
                expected
                    .iter()
                    .all(|(at, stamp)| stamp_at(*at) == Some(*stamp))
            });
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
        self.item(key)
            .await?
            .map(|item| Ok((T::decode(&item.body)?, item.stamp)))
            .transpose()
    }

    /// The next entries of `range`, which is left holding the rest.
    pub async fn advance(&self, range: &mut Range, limit: usize) -> Result<Page> {
        if self
            .tenant
            .is_some_and(|tenant| !layout::is_partition_of(tenant, &range.partition))
        {
            return Err(trespass());
        }
        if range.is_empty() {
            return Ok(Page::default());
        }
        let page = loop {
            let (confirmed, page) =
                join(self.get(Vec::new()), self.store.range(range, limit)).await;
            let page = confirmed.and(Ok(page?))?;
            let bytes = page
                .entries
                .iter()
                .map(|(sort, item)| sort.len() + item.body.len())
                .sum();
            if let Some(page) = self.afford(page, bytes).await? {
                break page;
            }
        };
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

fn trespass() -> Error {
    Error::internal("a call tried to read outside its tenant")
}
