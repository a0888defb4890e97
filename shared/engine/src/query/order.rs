//! The order of a query's results. It depends on the query alone, never on which index served it.

use super::keyword::Keyword;
use aura_catalog::SortKey;
use aura_types::Slot;
use aura_types::value::Record;

pub enum Order<'a> {
    /// By id, which is by time of creation.
    Age {
        newest_first: bool,
    },
    Fields(&'a [SortKey]),
    /// The exact word before longer ones, each in a title before elsewhere, then oldest first.
    Words(&'a Keyword<'a>),
}

impl<'a> Order<'a> {
    pub fn new(sort: &'a [SortKey], keyword: Option<&'a Keyword<'a>>) -> Self {
        match (sort, keyword) {
            ([], None) => Self::Age {
                newest_first: false,
            },
            ([], Some(keyword)) => Self::Words(keyword),
            (
                [
                    SortKey {
                        slot: Slot::ID | Slot::CREATED_AT,
                        descending,
                    },
                ],
                _,
            ) => Self::Age {
                newest_first: *descending,
            },
            (keys, _) => Self::Fields(keys),
        }
    }

    pub fn slots(&self) -> Vec<Slot> {
        match self {
            Self::Age { .. } => Vec::new(),
            Self::Fields(keys) => keys.iter().map(|key| key.slot).collect(),
            Self::Words(keyword) => keyword.slots.to_vec(),
        }
    }

    /// Sets `position` to bytes that sort as the results do. No two records share them, and a cursor holds one.
    pub fn locate(&self, record: &Record, position: &mut Vec<u8>) {
        position.clear();
        match self {
            Self::Age { newest_first } => {
                record.get(Slot::ID).push_order_key(position);
                direct(position, *newest_first);
            }
            Self::Words(keyword) => *position = keyword.closest_entry(record),
            Self::Fields(keys) => locate_by(keys, record, position),
        }
    }
}

/// Each key's value, then the id in the direction of the last key. After several keys comes the length of the first.
fn locate_by(keys: &[SortKey], record: &Record, position: &mut Vec<u8>) {
    let mut first_length = 0;
    for (at, key) in keys.iter().enumerate() {
        let start = position.len();
        record.get(key.slot).push_order_key(position);
        if at == 0 {
            first_length = position.len() as u16;
        }
        if at + 1 == keys.len() {
            position.extend(record.id().bytes());
        }
        let (_, part) = position.split_at_mut(start);
        direct(part, key.descending);
    }
    if keys.len() > 1 {
        position.extend(first_length.to_be_bytes());
    }
}

/// The part of a position that stands for the first of several sort keys.
pub fn first_key(position: &[u8]) -> Option<&[u8]> {
    let length = u16::from_be_bytes(*position.last_chunk()?);
    position.get(..usize::from(length))
}

/// Turns an order key around, or back. Its first byte stays, so that empty values come last either way.
pub fn direct(key: &mut [u8], descending: bool) {
    if descending {
        for byte in key.iter_mut().skip(1) {
            *byte = !*byte;
        }
    }
}
