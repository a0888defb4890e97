//! Numbers for `sequence` values. An instance leases them in blocks, so they are unique but may have gaps.

use crate::counter::Counter;
use crate::instance::Instance;
use aura_store::{Expect, Key, Reader, Stamp, Transaction, Try, retry};
use aura_types::Result;
use jiff::civil::Date;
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

struct Block {
    taken_at: Instant,
    numbers: RangeInclusive<u64>,
    /// The sequence's item as this block left it. Unless another instance has come since, the next block needs no read.
    stored: (Counter, Stamp),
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
        let size = match &*last_block {
            Some(block) if block.taken_at.elapsed() < BUSY => {
                (block.numbers.clone().count() as u64 * 2).min(LARGEST_BLOCK)
            }
            _ => 1,
        };
        let mut first_try = Try::Again;
        if let Some(block) = last_block.take() {
            first_try = reserve(instance, &sequence, Some(block.stored), size).await?;
        }
        let block = match first_try {
            Try::Done(block) => block,
            Try::Again => {
                retry(|| async {
                    let stored = reader.load(sequence.clone()).await?;
                    reserve(instance, &sequence, stored, size).await
                })
                .await?
            }
        };
        lease.free.lock().extend(block.numbers.clone());
        *last_block = Some(block);
    }
}

async fn reserve(
    instance: &Instance,
    sequence: &Key,
    stored: Option<(Counter, Stamp)>,
    size: u64,
) -> Result<Try<Block>> {
    let (counter, stamp) = stored.unzip();
    let mut counter = counter.unwrap_or_default();
    // A sequence that is leased never restarts, so the day does not matter.
    let last = counter.advance(None, Date::ZERO, size);
    let mut transaction = Transaction::default();
    let stamp = transaction.put(sequence.clone(), Expect::unchanged(stamp), &counter)?;
    if !instance.lands(transaction).await? {
        return Ok(Try::Again);
    }
    Ok(Try::Done(Block {
        taken_at: Instant::now(),
        numbers: last - size + 1..=last,
        stored: (counter, stamp),
    }))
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
