//! Groups records, and counts, adds up and compares their values.

use super::order::Order;
use super::selection::Selection;
use super::{rollup, scan};
use crate::record::{ScreenedRecord, derived};
use aura_catalog::{Aggregate, Column, Grouping};
use aura_store::{codec, counters};
use aura_types::value::{Kind, Record, Value, number};
use aura_types::{Code, Error, Id, Result, limits};
use std::cmp::Ordering;
use std::collections::HashMap;

/// About what a group takes, besides its texts.
const GROUP_BYTES: usize = 160;

#[derive(Default)]
struct Group {
    values: Vec<Value>,
    /// As a rollup keeps them, with a pair for each aggregate that has a field.
    counters: Vec<i128>,
    /// For each aggregate: the least or greatest value so far.
    extremes: Vec<Value>,
}

/// One row for each group, laid out as [`Grouping`] says.
pub async fn groups(
    selection: &Selection<'_>,
    grouping: &Grouping,
    columns: &[Column],
) -> Result<Vec<ScreenedRecord>> {
    let Grouping { by, aggregates } = grouping;
    let sums: Vec<_> = aggregates
        .iter()
        .filter_map(|aggregate| aggregate.slot())
        .collect();
    let mut groups = Groups::new(grouping, columns)?;
    let mut add = |record: &Record, amounts: &[i128]| groups.add(record, amounts);
    let can_roll_up = aggregates.iter().all(|aggregate| aggregate.rolls_up());
    let is_rolled_up = can_roll_up && rollup::visit_cells(selection, by, &sums, &mut add).await?;
    if !is_rolled_up {
        let mut visit =
            |_, record: ScreenedRecord| add(&record, &derived::counters(&record, &sums));
        scan::scan(selection, &Order::OLDEST_FIRST, None, &mut visit).await?;
    }
    groups
        .by_key
        .into_iter()
        .map(|(key, group)| group.row(&key, aggregates))
        .collect()
}

struct Groups<'g> {
    grouping: &'g Grouping,
    columns: &'g [Column],
    by_key: HashMap<Vec<u8>, Group>,
    kept_bytes: usize,
}

impl<'g> Groups<'g> {
    fn new(grouping: &'g Grouping, columns: &'g [Column]) -> Result<Self> {
        let mut by_key = HashMap::new();
        // A total has its one row even if no record matches.
        if grouping.by.is_empty() {
            by_key.insert(codec::packed(&Vec::<Value>::new())?, Group::default());
        }
        Ok(Self {
            grouping,
            columns,
            kept_bytes: by_key.len() * GROUP_BYTES,
            by_key,
        })
    }

    fn add(&mut self, record: &Record, amounts: &[i128]) -> Result<()> {
        let values = self.values_of(record);
        let key = codec::packed(&values)?;
        let key_bytes = key.len();
        let group = self.by_key.entry(key).or_insert_with(|| {
            self.kept_bytes += GROUP_BYTES + key_bytes;
            Group::default()
        });
        self.kept_bytes -= group.extreme_bytes();
        group.values = values;
        group.add(&self.grouping.aggregates, record, amounts);
        self.kept_bytes += group.extreme_bytes();
        if self.kept_bytes > limits::KEPT_BYTES {
            let megabytes = limits::KEPT_BYTES >> 20;
            return Err(Code::TooLarge.because(format!(
                "The groups take more than {megabytes} MB. Narrow the filter."
            )));
        }
        Ok(())
    }

    /// Those that it is grouped by. Emails that differ only in case are one.
    fn values_of(&self, record: &Record) -> Vec<Value> {
        let mut values = Vec::with_capacity(self.grouping.by.len());
        for (slot, column) in self.grouping.by.iter().zip(self.columns) {
            values.push(match record.get(*slot) {
                Value::Text(email) if column.kind == Kind::Email => {
                    Value::Text(email.to_lowercase().into())
                }
                value => value.clone(),
            });
        }
        values
    }
}

impl Group {
    fn extreme_bytes(&self) -> usize {
        self.extremes.iter().map(Value::text_bytes).sum()
    }

    fn add(&mut self, aggregates: &[Aggregate], record: &Record, amounts: &[i128]) {
        counters::add(&mut self.counters, amounts);
        self.extremes.resize(aggregates.len(), Value::Empty);
        for (aggregate, extreme) in aggregates.iter().zip(&mut self.extremes) {
            let (value, better) = match aggregate {
                Aggregate::Min(slot) => (record.get(*slot), Ordering::Less),
                Aggregate::Max(slot) => (record.get(*slot), Ordering::Greater),
                _ => continue,
            };
            // Texts that sort as equal are told apart, so that the order of reading does not matter.
            let order = value
                .compare(extreme)
                .map(|order| order.then_with(|| value.text().cmp(&extreme.text())));
            if extreme.is_empty() || order == Some(better) {
                *extreme = value.clone();
            }
        }
    }

    fn row(self, key: &[u8], aggregates: &[Aggregate]) -> Result<ScreenedRecord> {
        let id = Id::ending(blake3::hash(key).as_bytes())
            .ok_or_else(|| Error::internal("a hash is too short"))?;
        let mut row: Vec<_> = [Value::Id(id)].into_iter().chain(self.values).collect();
        let mut counters = self.counters.into_iter();
        let mut extremes = self.extremes.into_iter();
        let mut next = || counters.next().unwrap_or(0);
        let records = next();
        let exact = |number: Option<_>| {
            number
                .map(Value::Number)
                .ok_or_else(|| Code::TooLarge.because("A sum needs more than 28 digits."))
        };
        for aggregate in aggregates {
            let (filled, units) = if aggregate.slot().is_some() {
                (next(), next())
            } else {
                (records, 0)
            };
            let extreme = extremes.next().unwrap_or_default();
            row.push(match aggregate {
                Aggregate::Count | Aggregate::CountOf(_) => {
                    u64::try_from(filled).unwrap_or(0).into()
                }
                Aggregate::Sum(_) => exact(number::from_units(units))?,
                Aggregate::Avg(_) if filled == 0 => Value::Empty,
                Aggregate::Avg(_) => exact(number::average(units, filled))?,
                Aggregate::Min(_) | Aggregate::Max(_) => extreme,
            });
        }
        Ok(ScreenedRecord::new(row.into()))
    }
}
