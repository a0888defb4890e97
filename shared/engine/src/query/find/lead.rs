//! Lists a selection's candidates in the order of its results, so that a page can stop early.

use super::index;
use super::sink::First;
use crate::query::order::{self, Order};
use crate::query::selection::{IdSet, Selection};
use aura_catalog::SortKey;
use aura_store::{Item, Range, Reader, past_prefix};
use aura_types::value::{EMPTY_KEY, Value};
use aura_types::{Id, Result};
use futures_util::future::try_join;
use std::collections::VecDeque;

/// Ranges are read one after another, each in a round trip of its own. The other ways get their turn after this many.
const RANGES_AT_A_TIME: usize = 4;
const PAST_ALL_IDS: [u8; size_of::<Id>() + 1] = [u8::MAX; _];

pub struct Lead {
    ranges: VecDeque<Range>,
    keys: Keys,
    descending: bool,
    /// The entries are the records themselves, and not just their ids.
    has_records: bool,
    /// The marks of records that the index lacks so far. They are read with the first entries.
    unlisted: Option<Range>,
    /// No record that is listed from here on has an earlier position.
    reached: Option<Vec<u8>>,
}

/// How an entry's key stands to its record's position.
enum Keys {
    /// It is the position.
    Position,
    /// It is this and then the id, which alone gives the position.
    IdAfter(Vec<u8>),
    /// It has only the first of several sort keys.
    FirstKey,
}

pub enum Listed {
    Records(Vec<Item>),
    Ids(Vec<Id>),
}

impl Lead {
    /// `None` if nothing lists the records in that order.
    pub fn new(selection: &Selection<'_>, first: &First<'_>) -> Option<Self> {
        let mut lead = match first.order {
            Order::Age { newest_first } => Self::by_age(selection, *newest_first),
            Order::Fields(keys) => Self::by_fields(selection, keys)?,
            Order::Words(_) => {
                let leading = index::word_ranges(selection).into_iter().next()?;
                Self {
                    unlisted: index::unlisted_words(selection),
                    ..Self::of(leading, Keys::Position, false)
                }
            }
        };
        if let Some(position) = first.after {
            lead.resume_after(position);
        }
        Some(lead)
    }

    /// The entries of one value in an index are in the order of their ids, as are the records themselves.
    fn by_age(selection: &Selection<'_>, newest_first: bool) -> Self {
        let records = index::record_range(selection);
        for condition in index::usable_conditions(selection) {
            if let Some((index, prefix)) = index::one_value(&selection.view, condition) {
                let range = Range {
                    start: [prefix.as_slice(), &records.start].concat(),
                    end: match &records.end {
                        Some(end) => Some([prefix.as_slice(), end].concat()),
                        None => past_prefix(&prefix),
                    },
                    ..index.all()
                };
                return Self::of(vec![range], Keys::IdAfter(prefix), newest_first);
            }
        }
        Self {
            has_records: true,
            ..Self::of(vec![records], Keys::IdAfter(Vec::new()), newest_first)
        }
    }

    fn by_fields(selection: &Selection<'_>, sort: &[SortKey]) -> Option<Self> {
        let view = &selection.view;
        let (first, others) = sort.split_first()?;
        if !view.is_plain(first.slot) {
            return None;
        }
        let ranges = match index::ranges(view, first.slot, &index::usable_conditions(selection)) {
            Some(ranges) => ranges,
            None => index::whole(&index::partition(view, first.slot)?),
        };
        let keys = if others.is_empty() {
            Keys::Position
        } else {
            Keys::FirstKey
        };
        Some(Self::of(ranges, keys, first.descending))
    }

    /// `ranges` are in ascending order.
    fn of(mut ranges: Vec<Range>, keys: Keys, descending: bool) -> Self {
        if descending {
            ranges = ranges.into_iter().rev().map(Range::reversed).collect();
            // Empty values come last either way.
            ranges.sort_by_key(|range| range.start.first() == Some(&EMPTY_KEY));
        }
        Self {
            ranges: ranges.into(),
            keys,
            descending,
            has_records: false,
            unlisted: None,
            reached: None,
        }
    }

    /// Skips what comes up to `position` in the results.
    fn resume_after(&mut self, position: &[u8]) {
        let Some(key) = self.last_key_to_skip(position) else {
            return;
        };
        let Some(at) = self.ranges.iter().position(|range| range.contains(&key)) else {
            return;
        };
        self.ranges.drain(..at);
        if let Some(range) = self.ranges.front_mut() {
            range.resume_after(&key);
        }
    }

    fn last_key_to_skip(&self, position: &[u8]) -> Option<Vec<u8>> {
        let mut key = match self.keys {
            Keys::FirstKey => order::first_key(position)?.to_vec(),
            Keys::Position | Keys::IdAfter(_) => position.to_vec(),
        };
        order::direct(&mut key, self.descending);
        match &self.keys {
            Keys::Position => Some(key),
            Keys::IdAfter(prefix) => Some([prefix.as_slice(), Id::ending(&key)?.bytes()].concat()),
            // Any entry of that value may still follow, so this is a key just outside them.
            Keys::FirstKey if self.descending => Some([key.as_slice(), &PAST_ALL_IDS].concat()),
            Keys::FirstKey => Some(key),
        }
    }

    /// The earliest position that a record can have which is listed under `key`, or after it.
    fn position_at(&self, key: &[u8]) -> Option<Vec<u8>> {
        let mut position = match self.keys {
            Keys::Position => key.to_vec(),
            Keys::IdAfter(_) => Value::Id(Id::ending(key)?).order_key(),
            Keys::FirstKey => key.get(..key.len().checked_sub(size_of::<Id>())?)?.to_vec(),
        };
        order::direct(&mut position, self.descending);
        Some(position)
    }

    /// Whether it has listed every record up to `cutoff`, or all that there are.
    pub fn is_done(&self, cutoff: Option<&[u8]>) -> bool {
        match (&self.reached, cutoff) {
            _ if self.ranges.is_empty() => true,
            (Some(reached), Some(cutoff)) => reached.as_slice() >= cutoff,
            _ => false,
        }
    }

    pub async fn next(&mut self, reader: &Reader<'_>, limit: usize) -> Result<Listed> {
        let unlisted = self.unlisted.take();
        let marks = async {
            match unlisted {
                Some(range) => reader.all(range).await,
                None => Ok(Vec::new()),
            }
        };
        let (marks, entries) = try_join(marks, self.next_entries(reader, limit)).await?;
        if let Some((last, _)) = entries.last() {
            self.reached = self.position_at(last);
        }
        if self.has_records {
            return Ok(Listed::Records(
                entries.into_iter().map(|(_, item)| item).collect(),
            ));
        }
        let keys = marks.iter().chain(&entries).map(|(key, _)| key);
        Ok(Listed::Ids(
            keys.filter_map(|key| Id::ending(key)).collect(),
        ))
    }

    async fn next_entries(
        &mut self,
        reader: &Reader<'_>,
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Item)>> {
        let mut entries = Vec::new();
        let mut ranges_left = RANGES_AT_A_TIME;
        while entries.len() < limit
            && ranges_left > 0
            && let Some(range) = self.ranges.front_mut()
        {
            let page = reader.advance(range, limit - entries.len()).await?;
            entries.extend(page.entries);
            if page.more {
                break;
            }
            self.ranges.pop_front();
            ranges_left -= 1;
        }
        Ok(entries)
    }
}

/// Those of `ids` that a page may need, each with its position, in the order of the results. `None` unless that is by age.
pub fn in_order(ids: &IdSet, first: &First<'_>) -> Option<Vec<(Vec<u8>, Id)>> {
    let Order::Age { newest_first } = first.order else {
        return None;
    };
    let mut ordered = Vec::with_capacity(ids.len());
    for id in ids {
        let mut position = Value::Id(*id).order_key();
        order::direct(&mut position, *newest_first);
        if first.after.is_none_or(|after| position.as_slice() > after) {
            ordered.push((position, *id));
        }
    }
    ordered.sort_unstable();
    Some(ordered)
}
