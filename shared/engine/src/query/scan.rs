//! Finds the records of a selection.
//!
//! It keeps no statistics. It reads records from the lead source while it reads only keys from the others, and
//! switches to the first of them that runs out. So a query costs at most a few times its best plan.

use super::Selection;
use super::order::Order;
use super::source::Source;
use crate::record;
use aura_store::layout;
use aura_store::records;
use aura_types::value::Record;
use aura_types::{Code, Id, Result, limits};
use futures_util::future::{try_join_all, try_join3};
use std::collections::{BTreeSet, HashSet};

/// Entries that are read from the lead source at once.
const BATCH: usize = 256;
/// Keys are this much cheaper to read than records.
const KEYS_PER_RECORD: usize = 4;

/// Takes a match and its position.
pub type Visit<'v> = &'v mut (dyn FnMut(Vec<u8>, Record) -> Result<()> + Send + Sync);

/// Only the first `count` matches after a position are needed.
#[derive(Clone, Copy)]
pub struct First<'p> {
    pub count: usize,
    pub after: Option<&'p [u8]>,
}

struct Scan<'s> {
    selection: &'s Selection<'s>,
    order: &'s Order<'s>,
    visit: Visit<'s>,
    visited: HashSet<Id>,
    examined: usize,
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
    if let Some(ids) = selection.named_ids().await? {
        return scan.examine_all(ids).await;
    }
    let (access, (mut lead, rivals)) = (
        selection.view.access,
        selection.sources(first.map(|_| order)),
    );
    let mut rivals: Vec<(Source, Vec<Id>)> = rivals
        .into_iter()
        .map(|rival| (rival, Vec::new()))
        .collect();
    first
        .and_then(|first| first.after)
        .into_iter()
        .for_each(|position| lead.resume_after(position));
    let mut missing = first
        .filter(|_| lead.ordered.is_some())
        .map_or(usize::MAX, |first| first.count);
    let mut batch = missing.min(BATCH);
    let mut marks = selection
        .keyword
        .as_ref()
        .and_then(|keyword| Some(layout::unlisted_words(access.tenant(), keyword.list?).all()));

    while missing > 0 && !lead.is_done() {
        let marked = marks.take();
        let marked = async {
            if let Some(range) = marked {
                access.reader().all(range).await
            } else {
                Ok(Vec::new())
            }
        };
        let racing: Vec<_> = rivals
            .iter_mut()
            .map(|(rival, _)| rival.next(access.reader(), batch * KEYS_PER_RECORD))
            .collect();
        let (marked, entries, pages) = try_join3(
            marked,
            lead.next(access.reader(), batch),
            try_join_all(racing),
        )
        .await?;
        for ((_, ids), page) in rivals.iter_mut().zip(pages) {
            ids.extend(page.iter().filter_map(|(key, _)| Id::ending(key)));
        }
        scan.examine_all(
            marked
                .iter()
                .filter_map(|(key, _)| Id::ending(key))
                .collect(),
        )
        .await?;
        let finished = rivals
            .iter_mut()
            .filter(|(rival, _)| rival.is_done())
            .min_by_key(|(_, ids)| ids.len());
        if let Some((_, ids)) = finished.filter(|_| !lead.is_done()) {
            let ids = std::mem::take(ids);
            return scan.examine_all(ids).await;
        }
        rivals.retain(|(_, ids)| ids.len() <= limits::EXAMINED_RECORDS);

        let (keys, items): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        let listed: BTreeSet<&[u8]> = keys.iter().map(Vec::as_slice).collect();
        // A record can be listed under several words. It counts towards the page only where it sorts.
        let is_here = |position: &[u8]| {
            lead.ordered
                .as_ref()
                .is_none_or(|ordered| listed.contains(ordered.key_at(position).as_slice()))
        };
        let found = if lead.has_records {
            let stored = items
                .into_iter()
                .map(|item| records::decode(&item.body))
                .collect::<Result<_>>()?;
            scan.examine(selection.view.screen(stored).await?, &is_here)
                .await?
        } else {
            scan.examine_ids(
                keys.iter().filter_map(|key| Id::ending(key)).collect(),
                &is_here,
            )
            .await?
        };
        missing = missing.saturating_sub(found);
        batch = (batch * 4).min(BATCH);
    }
    Ok(())
}

impl Scan<'_> {
    fn unvisited(&self, ids: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let mut ids: Vec<_> = ids
            .into_iter()
            .filter(|id| !self.visited.contains(id))
            .collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    async fn examine_all(&mut self, ids: Vec<Id>) -> Result<()> {
        self.examine_ids(ids, &|_| true).await.map(drop)
    }

    /// Fetches the records piece by piece, and examines each piece before it reads the next.
    async fn examine_ids(
        &mut self,
        ids: Vec<Id>,
        wanted: &(dyn Fn(&[u8]) -> bool + Sync),
    ) -> Result<usize> {
        let view = &self.selection.view;
        let mut ids = self.unvisited(ids).into_iter();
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
        mut records: Vec<Record>,
        wanted: &(dyn Fn(&[u8]) -> bool + Sync),
    ) -> Result<usize> {
        let Selection {
            view,
            conditions,
            keyword,
            ..
        } = self.selection;
        // Only visible records count, so that being refused tells nothing of the hidden ones.
        self.examined += records.len();
        if self.examined > limits::EXAMINED_RECORDS {
            return Err(self.too_large());
        }
        let mut found = 0;
        while !records.is_empty() {
            for record in record::join_next(view.access, self.selection.joins, &mut records).await?
            {
                let holds = conditions.iter().all(|condition| {
                    condition.holds(record.get(condition.slot), view.access.zone())
                });
                if holds
                    && keyword
                        .as_ref()
                        .is_none_or(|keyword| keyword.matches(&record))
                {
                    let position = self.order.position(&record);
                    if wanted(&position) && self.visited.insert(record.id()) {
                        found += 1;
                        (self.visit)(position, record)?;
                    }
                }
            }
        }
        Ok(found)
    }

    fn too_large(&self) -> aura_types::Error {
        let Selection {
            view, conditions, ..
        } = self.selection;
        let sorted = if let Order::Fields(keys) = self.order {
            *keys
        } else {
            &[]
        };
        let used = sorted
            .iter()
            .map(|key| key.slot)
            .chain(conditions.iter().map(|condition| condition.slot));
        let mut unindexed = used
            .filter(|slot| slot.is_declared() && view.model.index(*slot).is_none())
            .filter_map(|s| view.model.field_at(s));
        let advice = unindexed
            .next()
            .map(|field| format!(", or have `indexed: true` added to `{}`", field.code()));
        Code::TooLarge.because(format!(
            "Answering would mean reading more than {} {} records. Narrow the filter{}.",
            limits::EXAMINED_RECORDS,
            view.model.code,
            advice.unwrap_or_default()
        ))
    }
}
