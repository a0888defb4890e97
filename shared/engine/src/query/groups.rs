//! Puts records into groups, and keeps only each group's values and totals.

use super::find::{Piece, Sink};
use super::order::Order;
use super::top::Top;
use super::totals::{Key, Totals, key_bytes, push_comparable};
use crate::record::ScreenedRecord;
use aura_catalog::{Grouping, SortKey};
use aura_store::cell;
use aura_types::value::filter::Filter;
use aura_types::value::number::Sum;
use aura_types::value::{Record, Value};
use aura_types::{Code, Error, Id, Result, Slot, limits};
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use jiff::tz::TimeZone;

pub struct Groups<'g> {
    pub grouping: &'g Grouping,
    zone: &'g TimeZone,
    /// A group's number is its position here. Of a period, its key has the first day.
    keys: IndexSet<Key, RandomState>,
    key_bytes: usize,
    /// One for each aggregate.
    totals: Vec<Totals<'g>>,
    /// The key of the record at hand.
    key: Vec<u8>,
}

impl<'g> Groups<'g> {
    pub fn new(grouping: &'g Grouping, zone: &'g TimeZone) -> Self {
        Self {
            grouping,
            zone,
            keys: IndexSet::default(),
            key_bytes: 0,
            totals: grouping.aggregates.iter().map(Totals::new).collect(),
            key: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Adds records that share `values`. For each aggregate, `amounts` has how many have a value, and its sum.
    pub fn add_counted(&mut self, values: &Record, amounts: &[(u64, Sum)]) -> Result<()> {
        let group = self.group_of(values)?;
        for (totals, (count, sum)) in self.totals.iter_mut().zip(amounts) {
            totals.add_counted(group, *count, *sum)?;
        }
        self.check_size()
    }

    /// The number of a record's group, which is added if it is new.
    #[inline]
    fn group_of(&mut self, record: &Record) -> Result<usize> {
        self.key.clear();
        for by in &self.grouping.by {
            let value = record.get(by.slot);
            if let Some(period) = by.period
                && let Some(day) = value.day(self.zone)
            {
                cell::push(&mut self.key, &Value::Date(period.start(day)))?;
            } else {
                push_comparable(&mut self.key, value, by.caseless)?;
            }
        }
        if let Some(group) = self.keys.get_index_of(self.key.as_slice()) {
            return Ok(group);
        }
        let key = Key::from_slice(&self.key);
        self.key_bytes += key_bytes(&key);
        for totals in &mut self.totals {
            totals.add_group();
        }
        let (group, _) = self.keys.insert_full(key);
        Ok(group)
    }

    fn check_size(&self) -> Result<()> {
        let total_bytes: usize = self.totals.iter().map(|totals| totals.bytes).sum();
        if self.key_bytes + total_bytes <= limits::GROUPS_BYTES {
            return Ok(());
        }
        Err(Code::TooLarge.because(format!(
            "The groups and distinct values take more than {} MB. Group by something with fewer values, or ask for \
             one part of the records at a time with `where`.",
            limits::GROUPS_BYTES >> 20
        )))
    }

    /// Offers `top` the row of each group that meets `having`, and tells how many do.
    pub fn offer_rows(
        mut self,
        having: &[Filter],
        sort: &[SortKey],
        top: &mut Top<ScreenedRecord>,
    ) -> Result<u64> {
        // A total has its one row even if no record matches.
        if self.grouping.by.is_empty() {
            self.group_of(&Record::default())?;
        }
        let mut keys = sort.to_vec();
        for slot in (1..).map(Slot).take(self.grouping.by.len()) {
            keys.push(SortKey {
                slot,
                descending: false,
            });
        }
        let order = Order::Fields(&keys);
        let mut position = Vec::new();
        let mut total = 0;
        for (group, key) in self.keys.iter().enumerate() {
            let row = self.row(group, key)?;
            if !Filter::all_hold(having, &row, self.zone) {
                continue;
            }
            total += 1;
            order.locate(&row, &mut position);
            if top.wants(&position) {
                let bytes = row.all_text_bytes();
                top.insert(position.clone(), row.id(), ScreenedRecord::new(row), bytes);
            }
        }
        Ok(total)
    }

    /// Laid out as [`Grouping`] says. Its id puts groups in order whose values sort as equal.
    fn row(&self, group: usize, mut key: &[u8]) -> Result<Record> {
        let id = Id::ending(blake3::hash(key).as_bytes());
        let mut values = Vec::with_capacity(1 + self.grouping.by.len() + self.totals.len());
        values.push(Value::Id(
            id.ok_or_else(|| Error::internal("a hash is too short"))?,
        ));
        for by in &self.grouping.by {
            values.push(match (cell::take(&mut key)?, by.period) {
                (Value::Date(start), Some(period)) => Value::Text(period.name(start).into()),
                (value, _) => value,
            });
        }
        for totals in &self.totals {
            values.push(totals.value(group)?);
        }
        Ok(Record::from(values))
    }
}

impl Sink for Groups<'_> {
    fn slots(&self) -> Vec<Slot> {
        self.grouping.slots()
    }

    fn take(&mut self, matches: &[ScreenedRecord], _: &Piece<'_>) -> Result<()> {
        for record in matches {
            let group = self.group_of(record)?;
            for totals in &mut self.totals {
                totals.add(group, record)?;
            }
        }
        self.check_size()
    }

    fn restart(&mut self) {
        *self = Self::new(self.grouping, self.zone);
    }
}
