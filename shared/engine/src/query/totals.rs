//! The running value of one aggregate in each group. Groups go by number.

use aura_catalog::{Aggregate, Function};
use aura_store::cell;
use aura_types::value::number::Sum;
use aura_types::value::{Record, Value, text};
use aura_types::{Code, Error, Result};
use foldhash::HashSet;
use smallvec::SmallVec;
use std::cmp::Ordering;

/// Values as cells. One id, with a group's number, fits with no memory of its own.
pub type Key = SmallVec<[u8; 24]>;

/// About what a key takes in a set, besides what does not fit in it.
const KEY_BYTES: usize = 56;

pub struct Totals<'g> {
    aggregate: &'g Aggregate,
    /// How many values each group has had or, for `count_distinct`, how many different ones.
    counts: Vec<u64>,
    sums: Vec<Sum>,
    /// The least or the greatest value so far.
    extremes: Vec<Value>,
    /// Each value that has been counted, after its group's number.
    seen: HashSet<Key>,
    key: Vec<u8>,
    /// About how much memory all of this takes.
    pub bytes: usize,
}

impl<'g> Totals<'g> {
    pub fn new(aggregate: &'g Aggregate) -> Self {
        Self {
            aggregate,
            counts: Vec::new(),
            sums: Vec::new(),
            extremes: Vec::new(),
            seen: HashSet::default(),
            key: Vec::new(),
            bytes: 0,
        }
    }

    pub fn add_group(&mut self) {
        self.counts.push(0);
        self.bytes += size_of::<u64>();
        match self.aggregate.function {
            Function::Sum | Function::Avg => {
                self.sums.push(Sum::default());
                self.bytes += size_of::<Sum>();
            }
            Function::Min | Function::Max => {
                self.extremes.push(Value::Empty);
                self.bytes += size_of::<Value>();
            }
            Function::Count | Function::CountDistinct => {}
        }
    }

    #[inline]
    pub fn add(&mut self, group: usize, record: &Record) -> Result<()> {
        let value = self.aggregate.measure.of(record)?;
        match (self.aggregate.function, &*value) {
            (_, Value::Empty) => Ok(()),
            (Function::Sum | Function::Avg, Value::Number(number)) => {
                self.add_counted(group, 1, Sum::from(*number))
            }
            (Function::CountDistinct, value) => self.add_distinct(group, value),
            (Function::Min, value) => self.add_extreme(group, value, Ordering::Less),
            (Function::Max, value) => self.add_extreme(group, value, Ordering::Greater),
            (Function::Count | Function::Sum | Function::Avg, _) => {
                self.add_counted(group, 1, Sum::default())
            }
        }
    }

    /// Adds `count` values whose sum is known.
    #[inline]
    pub fn add_counted(&mut self, group: usize, count: u64, sum: Sum) -> Result<()> {
        *self.counts.get_mut(group).ok_or_else(no_such_group)? += count;
        if let Some(total) = self.sums.get_mut(group) {
            *total = total.plus(sum).ok_or_else(too_many_digits)?;
        }
        Ok(())
    }

    fn add_distinct(&mut self, group: usize, value: &Value) -> Result<()> {
        self.key.clear();
        self.key.extend((group as u32).to_le_bytes());
        push_comparable(&mut self.key, value, self.aggregate.caseless)?;
        if self.seen.contains(self.key.as_slice()) {
            return Ok(());
        }
        let key = Key::from_slice(&self.key);
        self.bytes += key_bytes(&key);
        self.seen.insert(key);
        self.add_counted(group, 1, Sum::default())
    }

    fn add_extreme(&mut self, group: usize, value: &Value, better: Ordering) -> Result<()> {
        let extreme = self.extremes.get_mut(group).ok_or_else(no_such_group)?;
        // Texts that sort as equal are told apart, so that the order of reading does not matter.
        let order = value
            .compare(extreme)
            .map(|order| order.then_with(|| value.text().cmp(&extreme.text())));
        if extreme.is_empty() || order == Some(better) {
            self.bytes = self.bytes - extreme.text_bytes() + value.text_bytes();
            *extreme = value.clone();
        }
        Ok(())
    }

    pub fn value(&self, group: usize) -> Result<Value> {
        let count = *self.counts.get(group).ok_or_else(no_such_group)?;
        let sum = || self.sums.get(group).ok_or_else(no_such_group);
        let number = match self.aggregate.function {
            Function::Count | Function::CountDistinct => return Ok(count.into()),
            Function::Min | Function::Max => {
                return self.extremes.get(group).cloned().ok_or_else(no_such_group);
            }
            Function::Avg if count == 0 => return Ok(Value::Empty),
            Function::Avg => sum()?.average(count.into()),
            Function::Sum => sum()?.total(),
        };
        number.map(Value::Number).ok_or_else(too_many_digits)
    }
}

/// Adds a value to a key, so that values which are equal give the same bytes.
#[inline]
pub fn push_comparable(key: &mut Vec<u8>, value: &Value, caseless: bool) -> Result<()> {
    match value {
        Value::Text(given) if caseless || !given.is_ascii() => {
            cell::push(key, &Value::Text(text::comparable(given, caseless).into()))
        }
        value => cell::push(key, value),
    }
}

pub fn key_bytes(key: &Key) -> usize {
    if key.spilled() {
        KEY_BYTES + key.len()
    } else {
        KEY_BYTES
    }
}

fn no_such_group() -> Error {
    Error::internal("an aggregate lacks a group")
}

fn too_many_digits() -> Error {
    Code::TooLarge.because("A sum needs more than 28 digits.")
}
