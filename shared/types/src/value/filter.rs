//! Conditions on a record, combined with `all`, `any` and `not`. There is no third value: each holds or does not.

use super::condition::{Condition, Op};
use super::{Record, Value};
use crate::Slot;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use std::slice;

/// It reads one record's slots. What lies in other records is put into spare slots first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Filter<Operand = Value> {
    Field(Condition<Operand>),
    Fields(Comparison),
    /// The spare slot that tells whether a `has` found a record.
    Has(Slot),
    All(Vec<Self>),
    Any(Vec<Self>),
    /// Not all of these hold.
    Not(Vec<Self>),
}

/// Compares two fields of one record.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub slot: Slot,
    pub op: Op,
    pub other: Slot,
    /// Emails are equal whatever their case.
    pub caseless: bool,
}

impl<Operand> Filter<Operand> {
    /// The slots that it reads, in the order of their mention.
    pub fn slots(&self) -> Vec<Slot> {
        match self {
            Self::Field(condition) => vec![condition.slot],
            Self::Fields(comparison) => vec![comparison.slot, comparison.other],
            Self::Has(slot) => vec![*slot],
            Self::All(parts) | Self::Any(parts) | Self::Not(parts) => Self::slots_of(parts),
        }
    }

    pub fn slots_of(filters: &[Self]) -> Vec<Slot> {
        filters.iter().flat_map(Self::slots).collect()
    }

    pub fn operands(&self) -> Vec<&Operand> {
        match self {
            Self::Field(condition) => condition.operands.iter().collect(),
            Self::Fields(_) | Self::Has(_) => Vec::new(),
            Self::All(parts) | Self::Any(parts) | Self::Not(parts) => {
                parts.iter().flat_map(Self::operands).collect()
            }
        }
    }
}

impl Filter {
    pub fn holds(&self, record: &Record, zone: &TimeZone) -> bool {
        match self {
            Self::Field(condition) => condition.holds(record.get(condition.slot), zone),
            Self::Fields(comparison) => {
                let value = record.get(comparison.slot);
                let other = slice::from_ref(record.get(comparison.other));
                comparison.op.holds(value, other, comparison.caseless, zone)
            }
            Self::Has(slot) => record.get(*slot).is_true(),
            Self::All(parts) => Self::all_hold(parts, record, zone),
            Self::Any(parts) => parts.iter().any(|part| part.holds(record, zone)),
            Self::Not(parts) => !Self::all_hold(parts, record, zone),
        }
    }

    /// The filter that holds wherever this one does not. It has a `Not` only around what has no opposite of its own.
    pub fn negated(self) -> Self {
        let each_negated = |parts: Vec<Self>| parts.into_iter().map(Self::negated).collect();
        match self {
            Self::Field(condition) => match condition.op.opposite() {
                Some(op) => Self::Field(Condition { op, ..condition }),
                None => Self::Not(vec![Self::Field(condition)]),
            },
            Self::Fields(_) | Self::Has(_) => Self::Not(vec![self]),
            Self::All(parts) => Self::Any(each_negated(parts)),
            Self::Any(parts) => Self::All(each_negated(parts)),
            Self::Not(parts) => Self::All(parts),
        }
    }

    pub fn all_hold(filters: &[Self], record: &Record, zone: &TimeZone) -> bool {
        filters.iter().all(|filter| filter.holds(record, zone))
    }
}
