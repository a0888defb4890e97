//! Numbers for `sequence` values. An instance leases them in blocks, so they are unique but may have gaps.

use crate::instance::Instance;
use aura_store::{Expect, Key, Reader, Transaction, Try, retry};
use aura_types::Result;
use parking_lot::Mutex;
use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Blocks grow from one number only while they run out this fast, so a quiet sequence has no gaps.
const BUSY: Duration = Duration::from_millis(50);
const LARGEST_BLOCK: u64 = 256;

#[derive(Default)]
struct Leases(Mutex<HashMap<Key, Arc<Lease>>>);

#[derive(Default)]
struct Lease {
    free: Mutex<BTreeSet<u64>>,
    /// It is locked while the next block is fetched.
    last_block: tokio::sync::Mutex<Option<Block>>,
}

#[derive(Clone, Copy)]
struct Block {
    taken_at: Instant,
    size: u64,
}

/// A number that a plan has taken.
pub struct Number {
    sequence: Key,
    value: u64,
}

impl Number {
    pub fn value(&self) -> u64 {
        self.value
    }
}

/// Returns numbers that are known not to have been stored.
pub fn give_back(instance: &Instance, numbers: Vec<Number>) {
    for number in numbers {
        lease(instance, number.sequence)
            .free
            .lock()
            .insert(number.value);
    }
}

pub async fn take(instance: &Instance, reader: &Reader<'_>, sequence: Key) -> Result<Number> {
    let lease = lease(instance, sequence.clone());
    let mut last_block = lease.last_block.lock().await;
    loop {
        if let Some(value) = lease.free.lock().pop_first() {
            return Ok(Number { sequence, value });
        }
        let size = match *last_block {
            Some(block) if block.taken_at.elapsed() < BUSY => (block.size * 2).min(LARGEST_BLOCK),
            _ => 1,
        };
        let numbers = retry(|| reserve(instance, reader, &sequence, size)).await?;
        lease.free.lock().extend(numbers);
        *last_block = Some(Block {
            taken_at: Instant::now(),
            size,
        });
    }
}

async fn reserve(
    instance: &Instance,
    reader: &Reader<'_>,
    sequence: &Key,
    size: u64,
) -> Result<Try<RangeInclusive<u64>>> {
    let (leased, stamp) = reader.load::<u64>(sequence.clone()).await?.unzip();
    let leased = leased.unwrap_or(0);
    let mut transaction = Transaction::default();
    transaction.put(sequence.clone(), Expect::unchanged(stamp), &(leased + size))?;
    if instance.lands(transaction).await? {
        Ok(Try::Done(leased + 1..=leased + size))
    } else {
        Ok(Try::Again)
    }
}

fn lease(instance: &Instance, sequence: Key) -> Arc<Lease> {
    instance
        .state::<Leases>()
        .0
        .lock()
        .entry(sequence)
        .or_default()
        .clone()
}
