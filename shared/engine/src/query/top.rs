//! Keeps the first of the rows that it is offered, whatever order they come in.

use super::cursor::Paging;
use super::selection::IdSet;
use aura_types::{Id, limits};
use std::collections::BTreeMap;

/// Where a row sorts. See [`Order::locate`](super::order::Order::locate).
pub type Position = Vec<u8>;

pub struct Top<T> {
    count: usize,
    /// It keeps rows until their texts are longer than this together, and then one more.
    most_bytes: usize,
    /// Only rows past this count.
    pub after: Option<Position>,
    kept: BTreeMap<Position, Kept<T>>,
    ids: IdSet,
    bytes: usize,
}

struct Kept<T> {
    id: Id,
    row: T,
    bytes: usize,
}

impl<T> Top<T> {
    pub fn new(count: usize, most_bytes: usize) -> Self {
        Self {
            count,
            most_bytes,
            after: None,
            kept: BTreeMap::new(),
            ids: IdSet::default(),
            bytes: 0,
        }
    }

    /// It keeps one row more than fits, which shows whether another page follows.
    pub fn for_page(paging: &Paging<'_>) -> Self {
        Self {
            after: paging.after.clone(),
            ..Self::new(paging.limit + 1, limits::PAGE_BYTES)
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Once it is full: the position of its last row, past which nothing is wanted.
    pub fn cutoff(&self) -> Option<&[u8]> {
        // A first row is shown however long it is, so there must be a second to tell that more follow.
        let is_too_long = self.kept.len() > 1 && self.bytes > self.most_bytes;
        if self.kept.len() < self.count && !is_too_long {
            return None;
        }
        self.kept.last_key_value().map(|(last, _)| last.as_slice())
    }

    pub fn wants(&self, position: &[u8]) -> bool {
        self.cutoff().is_none_or(|cutoff| position < cutoff)
            && self.after.as_deref().is_none_or(|after| position > after)
    }

    /// Takes a row that it wants. One that it has already stays as it is, even if it has changed since.
    pub fn insert(&mut self, position: Position, id: Id, row: T, bytes: usize) {
        if !self.ids.insert(id) {
            return;
        }
        self.bytes += bytes;
        self.kept.insert(position, Kept { id, row, bytes });
        while let Some((_, last)) = self.kept.last_key_value() {
            let before_last = self.bytes - last.bytes;
            let is_spare = self.kept.len() > 2 && before_last > self.most_bytes;
            if self.kept.len() <= self.count && !is_spare {
                break;
            }
            self.bytes = before_last;
            self.ids.remove(&last.id);
            self.kept.pop_last();
        }
    }

    pub fn into_rows(self) -> Vec<(Position, T)> {
        let kept = self.kept.into_iter();
        kept.map(|(position, kept)| (position, kept.row)).collect()
    }
}
