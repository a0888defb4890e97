//! What a write does to one stored item.

use crate::item::{self, Location};
use aura_core::store::{Action, Item, Stamp, Write};
use serde::{Deserialize, Serialize};

/// Staged commits store it by position, so a new variant goes last.
#[derive(Clone, Serialize, Deserialize)]
pub enum Change {
    Put {
        stamp: i64,
        #[serde(with = "serde_bytes")]
        body: Vec<u8>,
        /// In seconds since 1970.
        expires: Option<i64>,
    },
    Delete,
    Keep,
    Add(Vec<i128>),
}

impl Change {
    pub fn of(write: &Write) -> (Location, Self) {
        let key = &write.key;
        match &write.action {
            Action::Put { item, expires } => {
                let put = Self::Put {
                    stamp: item.stamp.0,
                    body: item.body.clone(),
                    expires: expires.map(|time| time.as_second()),
                };
                (Location::of(key), put)
            }
            Action::Delete => (Location::of(key), Self::Delete),
            Action::Check => (Location::of(key), Self::Keep),
            Action::Add(amounts) => (Location::in_any_shard(key), Self::Add(amounts.clone())),
        }
    }

    /// Puts an item that has no stamp and does not expire.
    pub fn put(body: Vec<u8>) -> Self {
        Self::Put {
            stamp: Stamp::NONE.0,
            body,
            expires: None,
        }
    }

    /// The item that it leaves in place of `before`.
    pub fn applied_to(self, before: Option<Item>) -> Option<Item> {
        match self {
            Self::Put { stamp, body, .. } => Some(Item {
                stamp: Stamp(stamp),
                body,
            }),
            Self::Delete => None,
            Self::Keep => before,
            Self::Add(amounts) => Some(item::add_to_counters(before.as_ref(), &amounts)),
        }
    }
}
