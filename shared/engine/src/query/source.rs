//! Ranges of the store that list a selection's candidates. A source holds every match, and perhaps more.

use super::order::directed;
use aura_store::{Item, Range, Reader};
use aura_types::Result;
use aura_types::value::EMPTY_KEY;
use std::collections::VecDeque;

pub struct Source {
    ranges: VecDeque<Range>,
    /// The entries are the records themselves, and not just their ids.
    pub has_records: bool,
    /// Set if the entries come in the order of the results.
    pub ordered: Option<Ordered>,
}

/// How a position in the results maps to an entry's key.
pub struct Ordered {
    /// What stands in a key for the position's first byte; `None` if the key has that byte itself.
    prefix: Option<Vec<u8>>,
    descending: bool,
}

impl Ordered {
    pub fn key_at(&self, position: &[u8]) -> Vec<u8> {
        let key = directed(position.to_vec(), self.descending);
        match &self.prefix {
            Some(prefix) => [prefix, key.get(1..).unwrap_or_default()].concat(),
            None => key,
        }
    }
}

impl Source {
    pub fn new(ranges: Vec<Range>) -> Self {
        Self {
            ranges: ranges.into(),
            has_records: false,
            ordered: None,
        }
    }

    pub fn in_order(mut self, prefix: Option<Vec<u8>>, descending: bool) -> Self {
        if descending {
            let (empty, filled): (Vec<_>, Vec<_>) = self
                .ranges
                .into_iter()
                .rev()
                .partition(|range| range.start.first() == Some(&EMPTY_KEY));
            self.ranges = filled
                .into_iter()
                .chain(empty)
                .map(Range::reversed)
                .collect();
        }
        Self {
            ordered: Some(Ordered { prefix, descending }),
            ..self
        }
    }

    pub fn is_done(&self) -> bool {
        self.ranges.is_empty()
    }

    /// Skips what comes up to `position` in the results.
    pub fn resume_after(&mut self, position: &[u8]) {
        let Some(ordered) = &self.ordered else { return };
        let key = ordered.key_at(position);
        let Some(at) = self.ranges.iter().position(|range| range.contains(&key)) else {
            return;
        };
        self.ranges.drain(..at);
        if let Some(range) = self.ranges.front_mut() {
            range.resume_after(&key);
        }
    }

    pub async fn next(
        &mut self,
        reader: &Reader<'_>,
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Item)>> {
        let mut entries = Vec::new();
        while entries.len() < limit
            && let Some(range) = self.ranges.front_mut()
        {
            let page = reader.advance(range, limit - entries.len()).await?;
            entries.extend(page.entries);
            if page.more {
                break;
            }
            self.ranges.pop_front();
        }
        Ok(entries)
    }
}
