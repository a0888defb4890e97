//! The port's limits. Every adapter enforces them, so that what works on one store works on all.

use crate::{Action, Expect, Key, StoreError, Table, Write};
use std::collections::HashSet;

pub const BATCH_KEYS: usize = 100;
/// These two are past what the largest call needs, so that users meet only the limits on records and their bytes.
/// Each of 1,000 records takes at most 250 items: two for each of its model's indexes, and a few dozen words.
pub const COMMIT_ITEMS: usize = 300_000;
pub const COMMIT_BYTES: usize = 256 * 1024 * 1024;
/// What one of DynamoDB's transactions holds. A larger commit costs more, so work that can be split keeps within this.
pub const TRANSACTION_ITEMS: usize = 100;
/// Short of DynamoDB's 400 KB, so that a staged commit can store a copy of any item.
pub const ITEM_BYTES: usize = 396 * 1024;
/// How many writes to the audit table in one commit may have an expectation. DynamoDB must make them in one transaction.
pub const EXPECTING_AUDIT_WRITES: usize = 10;
pub const PAGE_BYTES: usize = 1024 * 1024;
/// Short of DynamoDB's 2,048 and 1,024, to leave room for a shard number and for a key's successor.
pub const PARTITION_BYTES: usize = 2040;
pub const SORT_BYTES: usize = 1023;
/// What an adapter may add to an item: attribute names, its stamp and its expiry.
const OVERHEAD_BYTES: usize = 64;
/// What one number of a counter takes, with its attribute's name.
const COUNTER_BYTES: usize = 24;

pub fn check_get(keys: &[Key]) -> Result<(), StoreError> {
    if keys.len() > BATCH_KEYS {
        return Err(past_limit(format!(
            "a read takes at most {BATCH_KEYS} keys"
        )));
    }
    check_keys(keys.iter())
}

pub fn check_commit(writes: &[Write]) -> Result<(), StoreError> {
    let count = writes.len();
    if count > COMMIT_ITEMS {
        return Err(past_limit(format!(
            "it needs {count} stored items, and a commit holds {COMMIT_ITEMS}"
        )));
    }
    check_keys(writes.iter().map(|write| &write.key))?;
    for write in writes {
        check_write(write)?;
    }
    let is_expecting_audit_write = |write: &&Write| {
        write.key.partition.table == Table::Audit && write.expect != Expect::Anything
    };
    if writes.iter().filter(is_expecting_audit_write).count() > EXPECTING_AUDIT_WRITES {
        return Err(past_limit(format!(
            "a commit adds at most {EXPECTING_AUDIT_WRITES} rows to the trail"
        )));
    }
    let bytes: usize = writes.iter().map(size).sum();
    if bytes > COMMIT_BYTES {
        return Err(past_limit(format!(
            "a commit holds at most {COMMIT_BYTES} bytes"
        )));
    }
    Ok(())
}

fn check_write(write: &Write) -> Result<(), StoreError> {
    if size(write) > ITEM_BYTES {
        return Err(past_limit(format!(
            "a stored item holds at most {ITEM_BYTES} bytes"
        )));
    }
    let has_expectation = write.expect != Expect::Anything;
    match write.action {
        Action::Add(_) if has_expectation => Err(past_limit("a counter takes no expectation")),
        Action::Check if !has_expectation => Err(past_limit("a check needs an expectation")),
        _ => Ok(()),
    }
}

/// The bytes that a write counts for.
pub fn size(write: &Write) -> usize {
    let body = match &write.action {
        Action::Put { item, .. } => item.body.len(),
        Action::Add(amounts) => amounts.len() * COUNTER_BYTES,
        Action::Delete | Action::Check => 0,
    };
    write.key.partition.name.len() + write.key.sort.len() + body + OVERHEAD_BYTES
}

fn check_keys<'a>(keys: impl ExactSizeIterator<Item = &'a Key>) -> Result<(), StoreError> {
    // Most reads are of one key, and are spared the set's allocation.
    let may_repeat = keys.len() > 1;
    let mut seen = HashSet::new();
    if may_repeat {
        seen.reserve(keys.len());
    }
    for key in keys {
        let fits = (1..=PARTITION_BYTES).contains(&key.partition.name.len())
            && (1..=SORT_BYTES).contains(&key.sort.len());
        if !fits {
            return Err(past_limit("a key is empty or too long"));
        }
        if may_repeat && !seen.insert(key) {
            return Err(past_limit("one request names an item twice"));
        }
    }
    Ok(())
}

fn past_limit(limit: impl Into<String>) -> StoreError {
    StoreError::Limit(limit.into())
}
