//! A part of a staged commit, stored under its lock so that others can read or finish it.

use super::split::Group;
use crate::change::Change;
use crate::item::{self, Location};
use crate::lock::Lock;
use crate::{DynamoStore, unavailable};
use aura_core::store::{Expect, Partition, StoreError, Table};
use serde::{Deserialize, Serialize};

/// The first byte of a stored part. The rest is its entries, as postcard compressed with LZ4.
const FORMAT: u8 = 1;

pub struct Part {
    pub lock: Lock,
    pub entries: Vec<Entry>,
}

/// A change to an item of the data table.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    partition_key: String,
    #[serde(with = "serde_bytes")]
    sort: Vec<u8>,
    pub change: Change,
}

impl Entry {
    pub fn location(&self) -> Location {
        Location {
            table: Table::Data,
            partition_key: self.partition_key.clone(),
            sort: self.sort.clone(),
        }
    }
}

pub fn partition() -> Partition {
    Partition {
        table: Table::Data,
        name: "/staged/parts".into(),
        spread: true,
    }
}

pub fn location(lock: Lock) -> Location {
    Location::of(&partition().key(lock.encode()))
}

impl Part {
    pub fn new(lock: Lock, writes: &Group<'_>) -> Self {
        let mut entries = Vec::with_capacity(writes.len());
        for (_, write) in writes {
            let (location, change) = Change::of(write);
            let change = match (change, write.expect) {
                // Locking an absent item stores one that has only the lock.
                (Change::Keep, Expect::Absent) => Change::Delete,
                (change, _) => change,
            };
            entries.push(Entry {
                partition_key: location.partition_key,
                sort: location.sort,
                change,
            });
        }
        Self { lock, entries }
    }

    pub fn encode(&self) -> Result<Vec<u8>, StoreError> {
        let entries = postcard::to_stdvec(&self.entries).map_err(unavailable)?;
        Ok([vec![FORMAT], lz4_flex::compress_prepend_size(&entries)].concat())
    }

    fn decode(lock: Lock, body: &[u8]) -> Result<Self, StoreError> {
        let Some((&FORMAT, compressed)) = body.split_first() else {
            return Err(item::foreign_item());
        };
        let entries = lz4_flex::decompress_size_prepended(compressed).map_err(unavailable)?;
        Ok(Self {
            lock,
            entries: postcard::from_bytes(&entries).map_err(unavailable)?,
        })
    }
}

impl DynamoStore {
    /// The parts of these locks, but for those that have been released.
    pub(super) async fn load_parts(&self, locks: &[Lock]) -> Result<Vec<Part>, StoreError> {
        let locations = locks.iter().copied().map(location).collect();
        let mut parts = Vec::new();
        for (lock, found) in locks.iter().zip(self.fetch(locations).await?) {
            if let Some(item) = found.item {
                parts.push(Part::decode(*lock, &item.body)?);
            }
        }
        Ok(parts)
    }
}
