//! Finds the records of a selection.
//!
//! It keeps no statistics. It reads records from the lead source while it reads only keys from the others, and
//! switches to the first of them that runs out. So a query costs at most a few times its best plan.

use super::order::Order;
use super::selection::Selection;
use super::source::Source;
use crate::record::{ScreenedRecord, join_next};
use aura_catalog::SortKey;
use aura_store::{Item, Range, Reader, layout, records};
use aura_types::{Code, Error, Id, Result, limits};
use futures_util::future::{try_join_all, try_join3};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// The most entries that are read from the lead source at once.
const BATCH: usize = 256;
/// A batch that left the page short is followed by one this many times as large.
const BATCH_GROWTH: usize = 4;
/// Keys are this much cheaper to read than records.
const KEYS_PER_RECORD: usize = 4;

/// Takes a match and its position.
pub type Visit<'v> = &'v mut (dyn FnMut(Vec<u8>, ScreenedRecord) -> Result<()> + Send + Sync);
/// Tells whether a match at this position counts.
type Wanted<'w> = &'w (dyn Fn(&[u8]) -> bool + Sync);
type Entry = (Vec<u8>, Item);

/// Only the first `count` matches after a position are needed.
#[derive(Clone, Copy)]
pub struct First<'p> {
    pub count: usize,
    pub after: Option<&'p [u8]>,
}

/// Visits each match once, in any order. With `first`, it may leave out those that come later.
pub async fn scan<'s>(
    selection: &'s Selection<'s>,
    order: &'s Order<'s>,
    first: Option<First<'_>>,
    visit: Visit<'s>,
) -> Result<()> {
    let mut scan = Scan {
        selection,
        order,
        visit,
        visited: HashSet::new(),
        examined: 0,
    };
    match selection.named_ids().await? {
        Some(ids) => scan.examine_all(ids).await,
        None => scan.race(first).await,
    }
}

/// What `reduce` makes of the first `count` matches, in order.
pub async fn first<T: Send + Sync>(
    selection: &Selection<'_>,
    sort: &[SortKey],
    count: usize,
    reduce: impl Fn(ScreenedRecord) -> T + Send + Sync,
) -> Result<Vec<T>> {
    let listed_keyword = selection
        .keyword
        .as_ref()
        .filter(|keyword| keyword.list.is_some());
    let order = Order::new(sort, listed_keyword);
    let mut kept = BTreeMap::new();
    let mut keep = |position, record| {
        if kept.len() < count
            || kept
                .last_key_value()
                .is_some_and(|(last, _)| position < *last)
        {
            kept.insert(position, reduce(record));
        }
        if kept.len() > count {
            kept.pop_last();
        }
        Ok(())
    };
    scan(
        selection,
        &order,
        Some(First { count, after: None }),
        &mut keep,
    )
    .await?;
    Ok(kept.into_values().collect())
}

struct Scan<'s> {
    selection: &'s Selection<'s>,
    order: &'s Order<'s>,
    visit: Visit<'s>,
    visited: HashSet<Id>,
    examined: usize,
}

/// A source of which only keys are read, in case it runs out before the lead does.
struct Rival {
    source: Source,
    ids: Vec<Id>,
}

impl Rival {
    async fn read(&mut self, reader: &Reader<'_>, limit: usize) -> Result<()> {
        let entries = self.source.next(reader, limit).await?;
        self.ids.extend(ids_of(&entries));
        Ok(())
    }
}

impl Scan<'_> {
    async fn race(&mut self, first: Option<First<'_>>) -> Result<()> {
        let reader = self.selection.view.access.reader();
        let wanted_order = if first.is_some() {
            Some(self.order)
        } else {
            None
        };
        let (mut lead, rivals) = self.selection.sources(wanted_order);
        let mut rivals: Vec<_> = rivals
            .into_iter()
            .map(|source| Rival {
                source,
                ids: Vec::new(),
            })
            .collect();
        let mut missing = usize::MAX;
        if let Some(first) = first
            && lead.ordered.is_some()
        {
            missing = first.count;
            if let Some(position) = first.after {
                lead.resume_after(position);
            }
        }
        let mut batch = missing.min(BATCH);
        let mut unlisted = self.unlisted_words();

        while missing > 0 && !lead.is_done() {
            let racing: Vec<_> = rivals
                .iter_mut()
                .map(|rival| rival.read(reader, batch * KEYS_PER_RECORD))
                .collect();
            let (marks, entries, _) = try_join3(
                read_all(reader, unlisted.take()),
                lead.next(reader, batch),
                try_join_all(racing),
            )
            .await?;
            self.examine_all(ids_of(&marks).collect()).await?;

            let finished = rivals.iter_mut().filter(|rival| rival.source.is_done());
            if let Some(winner) = finished.min_by_key(|rival| rival.ids.len())
                && !lead.is_done()
            {
                return self.examine_all(std::mem::take(&mut winner.ids)).await;
            }
            rivals.retain(|rival| rival.ids.len() <= limits::EXAMINED_RECORDS);
            missing = missing.saturating_sub(self.examine_entries(&lead, entries).await?);
            batch = (batch * BATCH_GROWTH).min(BATCH);
        }
        Ok(())
    }

    /// Where the marks are of the records whose words are not all in the searched list yet.
    fn unlisted_words(&self) -> Option<Range> {
        let list = self.selection.keyword.as_ref()?.list?;
        Some(layout::unlisted_words(self.selection.view.access.tenant(), list).all())
    }

    /// Examines a batch of the lead source, and counts its matches.
    async fn examine_entries(&mut self, lead: &Source, entries: Vec<Entry>) -> Result<usize> {
        let (keys, items): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        let listed: BTreeSet<&[u8]> = keys.iter().map(Vec::as_slice).collect();
        // A record can be listed under several words. It counts towards the page only where it sorts.
        let is_here = |position: &[u8]| match &lead.ordered {
            Some(ordered) => listed.contains(ordered.key_at(position).as_slice()),
            None => true,
        };
        if !lead.has_records {
            let ids = keys.iter().filter_map(|key| Id::ending(key)).collect();
            return self.examine_ids(ids, &is_here).await;
        }
        let stored = items
            .into_iter()
            .map(|item| records::decode(&item.body))
            .collect::<Result<_>>()?;
        self.examine(self.selection.view.screen(stored).await?, &is_here)
            .await
    }

    async fn examine_all(&mut self, ids: Vec<Id>) -> Result<()> {
        self.examine_ids(ids, &|_| true).await?;
        Ok(())
    }

    /// Fetches the records piece by piece, and examines each piece before it reads the next.
    async fn examine_ids(&mut self, mut ids: Vec<Id>, wanted: Wanted<'_>) -> Result<usize> {
        ids.retain(|id| !self.visited.contains(id));
        ids.sort_unstable();
        ids.dedup();
        let view = &self.selection.view;
        let mut ids = ids.into_iter();
        let mut found = 0;
        while ids.len() > 0 {
            let records = view.fetch(ids.by_ref().take(view.piece_len())).await?;
            found += self.examine(records, wanted).await?;
            tokio::task::coop::consume_budget().await;
        }
        Ok(found)
    }

    /// Visits the matches among `records` whose positions are `wanted`, and counts them.
    async fn examine(
        &mut self,
        mut records: Vec<ScreenedRecord>,
        wanted: Wanted<'_>,
    ) -> Result<usize> {
        let selection = self.selection;
        // Only visible records count, so that being refused tells nothing of the hidden ones.
        self.examined += records.len();
        if self.examined > limits::EXAMINED_RECORDS {
            return Err(self.too_large());
        }
        let mut found = 0;
        while !records.is_empty() {
            for record in join_next(selection.view.access, selection.joins, &mut records).await? {
                if !selection.matches(&record) {
                    continue;
                }
                let position = self.order.position(&record);
                if wanted(&position) && self.visited.insert(record.id()) {
                    found += 1;
                    (self.visit)(position, record)?;
                }
            }
        }
        Ok(found)
    }

    fn too_large(&self) -> Error {
        let model = self.selection.view.model;
        let mut used = Vec::new();
        if let Order::Fields(keys) = self.order {
            used.extend(keys.iter().map(|key| key.slot));
        }
        used.extend(
            self.selection
                .conditions
                .iter()
                .map(|condition| condition.slot),
        );
        let mut unindexed = used
            .into_iter()
            .filter(|slot| slot.is_declared() && model.index(*slot).is_none());
        let advice = match unindexed.find_map(|slot| model.field_at(slot)) {
            Some(field) => format!(", or have `indexed: true` added to `{}`", field.code()),
            None => String::new(),
        };
        Code::TooLarge.because(format!(
            "Answering would mean reading more than {} {} records. Narrow the filter{advice}.",
            limits::EXAMINED_RECORDS,
            model.code,
        ))
    }
}

async fn read_all(reader: &Reader<'_>, range: Option<Range>) -> Result<Vec<Entry>> {
    match range {
        Some(range) => reader.all(range).await,
        None => Ok(Vec::new()),
    }
}

fn ids_of(entries: &[Entry]) -> impl Iterator<Item = Id> {
    entries.iter().filter_map(|(key, _)| Id::ending(key))
}
