//! The operators of every condition, and the condition that tests one field.

#[cfg(test)]
mod tests;

use super::{EMPTY, Kind, Value, parse, search, text};
use crate::{Result, Slot, limits};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Op {
    Eq,
    Ne,
    Lt,
    Lte,
    Gt,
    Gte,
    In,
    NotIn,
    Between,
    Contains,
    StartsWith,
    IsNull,
    NotNull,
    SameMonth,
}

impl Op {
    pub const ALL: [(&str, Self); 14] = [
        Self::Eq.with_name(),
        Self::Ne.with_name(),
        Self::Lt.with_name(),
        Self::Lte.with_name(),
        Self::Gt.with_name(),
        Self::Gte.with_name(),
        Self::In.with_name(),
        Self::NotIn.with_name(),
        Self::Between.with_name(),
        Self::Contains.with_name(),
        Self::StartsWith.with_name(),
        Self::IsNull.with_name(),
        Self::NotNull.with_name(),
        Self::SameMonth.with_name(),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, op)| *op)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Eq => "eq",
            Self::Ne => "ne",
            Self::Lt => "lt",
            Self::Lte => "lte",
            Self::Gt => "gt",
            Self::Gte => "gte",
            Self::In => "in",
            Self::NotIn => "not_in",
            Self::Between => "between",
            Self::Contains => "contains",
            Self::StartsWith => "starts_with",
            Self::IsNull => "is_null",
            Self::NotNull => "not_null",
            Self::SameMonth => "same_month",
        }
    }

    const fn with_name(self) -> (&'static str, Self) {
        (self.name(), self)
    }

    pub fn takes_list(self) -> bool {
        matches!(self, Self::In | Self::NotIn | Self::Between)
    }

    /// The one that holds exactly where this one does not, if there is one. An empty field is neither less nor greater.
    pub fn opposite(self) -> Option<Self> {
        match self {
            Self::Eq => Some(Self::Ne),
            Self::Ne => Some(Self::Eq),
            Self::In => Some(Self::NotIn),
            Self::NotIn => Some(Self::In),
            Self::IsNull => Some(Self::NotNull),
            Self::NotNull => Some(Self::IsNull),
            _ => None,
        }
    }

    /// Tests that it suits a field of `kind` and this many operands, and gives the kind of its operands.
    pub fn operand_kind(self, kind: &Kind, operands: usize) -> Result<Kind, String> {
        let name = self.name();
        if !self.applies_to(kind) {
            return Err(format!(
                "`{name}` does not apply to a field of type {}",
                kind.name()
            ));
        }
        if let Err(needed) = self.check_count(operands) {
            return Err(format!("`{name}` takes {needed}"));
        }
        // What an email or a choice is searched for need not be one itself.
        if matches!(self, Self::Contains | Self::StartsWith) || *kind == Kind::Email {
            return Ok(Kind::String);
        }
        Ok(kind.clone())
    }

    fn applies_to(self, kind: &Kind) -> bool {
        match self {
            Self::IsNull | Self::NotNull => true,
            Self::Eq | Self::Ne | Self::In | Self::NotIn => *kind != Kind::Json,
            Self::Lt | Self::Lte | Self::Gt | Self::Gte | Self::Between => kind.is_ordered(),
            Self::Contains | Self::StartsWith => kind.is_text(),
            Self::SameMonth => kind.is_time(),
        }
    }

    /// The error says which operands it needs.
    fn check_count(self, operands: usize) -> Result<(), String> {
        let most = limits::CONDITION_VALUES;
        let (allowed, needed) = match self {
            Self::IsNull | Self::NotNull => (0..=0, "no value".into()),
            Self::Between => (2..=2, "two `values`".into()),
            Self::In | Self::NotIn => (1..=most, format!("1 to {most} `values`")),
            _ => (1..=1, "one `value`".into()),
        };
        if allowed.contains(&operands) {
            Ok(())
        } else {
            Err(needed)
        }
    }
}

/// Its operands are expressions in a definition, and values once a call has bound them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition<Operand = Value> {
    pub slot: Slot,
    pub op: Op,
    pub operands: Vec<Operand>,
    /// Emails are equal whatever their case.
    pub caseless: bool,
}

impl<Operand> Condition<Operand> {
    pub fn new(slot: Slot, kind: &Kind, op: Op, operands: Vec<Operand>) -> Self {
        Self {
            slot,
            op,
            operands,
            caseless: *kind == Kind::Email,
        }
    }
}

impl Condition {
    /// A condition with times in place of days, which holds wherever this one does on a datetime field.
    pub fn in_times(&self, zone: &TimeZone) -> Option<Self> {
        let low = earliest_time(self.operands.first()?, zone)?;
        let high = latest_time(self.operands.last()?, zone)?;
        let (op, operands) = match self.op {
            Op::Eq | Op::Between => (Op::Between, vec![low, high]),
            Op::Lt | Op::Lte => (Op::Lte, vec![high]),
            Op::Gt | Op::Gte => (Op::Gte, vec![low]),
            _ => return None,
        };
        Some(Self {
            op,
            operands,
            ..*self
        })
    }

    pub fn holds(&self, value: &Value, zone: &TimeZone) -> bool {
        self.op.holds(value, &self.operands, self.caseless, zone)
    }
}

impl Op {
    pub(super) fn holds(
        self,
        value: &Value,
        operands: &[Value],
        caseless: bool,
        zone: &TimeZone,
    ) -> bool {
        let first = operands.first().unwrap_or(&EMPTY);
        let second = operands.get(1).unwrap_or(&EMPTY);
        let order = |operand| compare(value, operand, zone);
        let is_equal = |operand| equals(value, operand, caseless, zone);
        match self {
            Op::Eq | Op::In => operands.iter().any(is_equal),
            Op::Ne | Op::NotIn => !operands.iter().any(is_equal),
            Op::Lt => order(first).is_some_and(Ordering::is_lt),
            Op::Lte => order(first).is_some_and(Ordering::is_le),
            Op::Gt => order(first).is_some_and(Ordering::is_gt),
            Op::Gte => order(first).is_some_and(Ordering::is_ge),
            Op::Between => {
                order(first).is_some_and(Ordering::is_ge)
                    && order(second).is_some_and(Ordering::is_le)
            }
            Op::Contains => test_texts(value, first, search::contains),
            Op::StartsWith => test_texts(value, first, starts_with),
            Op::IsNull => value.is_empty(),
            Op::NotNull => !value.is_empty(),
            Op::SameMonth => match (value.day(zone), first.day(zone)) {
                (Some(day), Some(other)) => day.month() == other.month(),
                _ => false,
            },
        }
    }
}

/// An empty value equals nothing, not even another empty one.
fn equals(value: &Value, operand: &Value, caseless: bool, zone: &TimeZone) -> bool {
    match (value, operand) {
        (Value::Empty, _) => false,
        (Value::Text(a), Value::Text(b)) => text::are_equal(a, b, caseless),
        (Value::Time(_), Value::Date(_)) | (Value::Date(_), Value::Time(_)) => {
            value.day(zone) == operand.day(zone)
        }
        _ => value == operand,
    }
}

/// Against a time, a date stands for its whole day.
fn compare(value: &Value, operand: &Value, zone: &TimeZone) -> Option<Ordering> {
    match (value, operand) {
        (Value::Time(_), Value::Date(_)) | (Value::Date(_), Value::Time(_)) => {
            Some(value.day(zone).cmp(&operand.day(zone)))
        }
        _ => value.compare(operand),
    }
}

/// An index answers it, so it goes by the spelling that texts are sorted by.
fn starts_with(whole: &str, start: &str) -> bool {
    text::fold(whole).starts_with(&text::fold(start))
}

/// It fails if either value is no text.
fn test_texts(value: &Value, operand: &Value, test: impl Fn(&str, &str) -> bool) -> bool {
    match (value, operand) {
        (Value::Text(whole), Value::Text(part)) => test(whole, part),
        _ => false,
    }
}

/// The start of a day, or else the operand itself.
fn earliest_time(operand: &Value, zone: &TimeZone) -> Option<Value> {
    match operand {
        Value::Date(day) => parse::start_of(*day, zone).map(Value::Time),
        time => Some(time.clone()),
    }
}

/// The end of a day, which is the start of the next, or else the operand itself.
fn latest_time(operand: &Value, zone: &TimeZone) -> Option<Value> {
    match operand {
        Value::Date(day) => parse::start_of(day.tomorrow().ok()?, zone).map(Value::Time),
        time => Some(time.clone()),
    }
}
