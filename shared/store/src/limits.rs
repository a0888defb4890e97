//! DynamoDB's limits. Every adapter enforces them, so that what works on one store works on all.

use crate::{Action, Expect, Key, StoreError, Write};
use std::collections::HashSet;

pub const BATCH_KEYS: usize = 100;
pub const COMMIT_ITEMS: usize = 100;
pub const COMMIT_BYTES: usize = 4 * 1024 * 1024;
pub const ITEM_BYTES: usize = 400 * 1024;
pub const PAGE_BYTES: usize = 1024 * 1024;
/// Short of DynamoDB's 2,048 and 1,024, to leave room for a shard number and for a key's successor.
pub const PARTITION_BYTES: usize = 2040;
pub const SORT_BYTES: usize = 1023;
/// What an adapter may add to an item: attribute names, its stamp and its expiry.
const OVERHEAD_BYTES: usize = 64;

pub fn check_get(keys: &[Key]) -> Result<(), StoreError> {
    require(keys.len() <= BATCH_KEYS, || {
        format!("a read takes at most {BATCH_KEYS} keys")
    })?;
    check_keys(keys.iter())
}

pub fn check_commit(writes: &[Write]) -> Result<(), StoreError> {
    let count = writes.len();
    require(count <= COMMIT_ITEMS, || {
        format!("it needs {count} stored items, and a commit holds {COMMIT_ITEMS}")
    })?;
    check_keys(writes.iter().map(|write| &write.key))?;
    for write in writes {
        require(size(write) <= ITEM_BYTES, || {
            format!("a stored item holds at most {ITEM_BYTES} bytes")
        })?;
        let expects = write.expect != Expect::Anything;
        match write.action {
            Action::Add(_) => require(!expects, || "a counter takes no expectation".into())?,
            Action::Check => require(expects, || "a check needs an expectation".into())?,
            Action::Put { .. } | Action::Delete => {}
        }
    }
    let bytes: usize = writes.iter().map(size).sum();
    require(bytes <= COMMIT_BYTES, || {
        format!("a commit holds at most {COMMIT_BYTES} bytes")
    })
}

/// The bytes that a write counts for.
pub fn size(write: &Write) -> usize {
    let body = match &write.action {
        Action::Put { item, .. } => item.body.len(),
        Action::Add(amounts) => amounts.len() * 24,
        Action::Delete | Action::Check => 0,
    };
    write.key.partition.name.len() + write.key.sort.len() + body + OVERHEAD_BYTES
}

fn check_keys<'a>(keys: impl ExactSizeIterator<Item = &'a Key>) -> Result<(), StoreError> {
    let several = keys.len() > 1;
    let mut seen = HashSet::with_capacity(if several { keys.len() } else { 0 });
    for key in keys {
        let fits = (1..=PARTITION_BYTES).contains(&key.partition.name.len())
            && (1..=SORT_BYTES).contains(&key.sort.len());
        require(fits, || "a key is empty or too long".into())?;
        require(!several || seen.insert(key), || {
            "one request names an item twice".into()
        })?;
    }
    Ok(())
}

fn require(holds: bool, limit: impl FnOnce() -> String) -> Result<(), StoreError> {
    if holds {
        Ok(())
    } else {
        Err(StoreError::Limit(limit()))
    }
}
