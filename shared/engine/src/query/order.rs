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
    pub const OLDEST_FIRST: Self = Self::Age {
        newest_first: false,
    };

    pub fn new(sort: &'a [SortKey], keyword: Option<&'a Keyword<'a>>) -> Self {
        match (sort, keyword) {
            ([], None) => Self::OLDEST_FIRST,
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

    /// Bytes that sort as the results do. No two records share them, and a cursor holds one.
    pub fn position(&self, record: &Record) -> Vec<u8> {
        let id = record.id();
        match self {
            Self::Age { newest_first } => directed(record.get(Slot::ID).order_key(), *newest_first),
            Self::Words(keyword) => keyword.closest_entry(record),
            Self::Fields(keys) => {
                let mut position = Vec::new();
                for (at, key) in keys.iter().enumerate() {
                    let tie_break = if at + 1 == keys.len() {
                        id.bytes().as_slice()
                    } else {
                        &[]
                    };
                    position.extend(directed(
                        [&record.get(key.slot).order_key(), tie_break].concat(),
                        key.descending,
                    ));
                }
                position
            }
        }
    }
}

/// Turns an order key around, or back. Its first byte stays, so that empty values come last either way.
pub fn directed(mut key: Vec<u8>, descending: bool) -> Vec<u8> {
    if descending {
        for byte in key.iter_mut().skip(1) {
            *byte = !*byte;
        }
    }
    key
}
