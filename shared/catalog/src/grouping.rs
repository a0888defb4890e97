//! How a query puts its records into groups, and what it works out for each.

use aura_types::value::expression::{Expression, Operator};
use aura_types::value::filter::Filter;
use aura_types::value::{Period, Record, Value};
use aura_types::{Result, Slot};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A group's row holds an id in slot 0, then the values of `by`, then the aggregates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grouping {
    pub by: Vec<GroupKey>,
    pub aggregates: Vec<Aggregate>,
    /// On a group's row.
    pub having: Vec<Filter<Expression>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct GroupKey {
    pub slot: Slot,
    pub period: Option<Period>,
    /// Emails that differ only in case are one group.
    pub caseless: bool,
}

/// It passes over the records for which its measure is empty.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Aggregate {
    pub function: Function,
    /// A bare `count` has a number, which no record lacks.
    pub measure: Measure,
    /// Emails that differ only in case count once.
    pub caseless: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Function {
    Count,
    CountDistinct,
    Sum,
    Avg,
    Min,
    Max,
}

/// What an aggregate takes from each record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Measure {
    Field(Slot),
    Number(Value),
    Arithmetic(Operator, Vec<Measure>),
}

impl Grouping {
    /// The slots that it reads of each record.
    pub fn slots(&self) -> Vec<Slot> {
        let mut slots: Vec<_> = self.by.iter().map(|key| key.slot).collect();
        for aggregate in &self.aggregates {
            aggregate.measure.add_slots(&mut slots);
        }
        slots
    }

    /// The fields that a running total would have to count and add up. `None` if counters cannot give its aggregates:
    /// they cannot tell the next least value once the least is deleted, say.
    pub fn counted_fields(&self) -> Option<Vec<Slot>> {
        let mut slots = Vec::new();
        for aggregate in &self.aggregates {
            match (aggregate.function, &aggregate.measure) {
                (Function::Count, Measure::Number(_)) => {}
                (Function::Count | Function::Sum | Function::Avg, Measure::Field(slot)) => {
                    slots.push(*slot);
                }
                _ => return None,
            }
        }
        slots.sort();
        slots.dedup();
        Some(slots)
    }
}

impl Measure {
    #[inline]
    pub fn of<'v>(&'v self, record: &'v Record) -> Result<Cow<'v, Value>> {
        match self {
            Self::Field(slot) => Ok(Cow::Borrowed(record.get(*slot))),
            Self::Number(number) => Ok(Cow::Borrowed(number)),
            Self::Arithmetic(operator, operands) => {
                let values = operands
                    .iter()
                    .map(|operand| operand.of(record).map(Cow::into_owned));
                operator.fold(values).map(Cow::Owned)
            }
        }
    }

    fn add_slots(&self, slots: &mut Vec<Slot>) {
        match self {
            Self::Field(slot) => slots.push(*slot),
            Self::Number(_) => {}
            Self::Arithmetic(_, operands) => {
                for operand in operands {
                    operand.add_slots(slots);
                }
            }
        }
    }
}
