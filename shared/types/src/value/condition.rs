//! The one condition language of filters, preconditions, row rules and `risk_when`.

use super::expression::{Expression, Scope};
use super::{Kind, Value, parse, text};
use crate::{Result, Slot, limits};
use jiff::{Span, tz::TimeZone};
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
        ("eq", Self::Eq),
        ("ne", Self::Ne),
        ("lt", Self::Lt),
        ("lte", Self::Lte),
        ("gt", Self::Gt),
        ("gte", Self::Gte),
        ("in", Self::In),
        ("not_in", Self::NotIn),
        ("between", Self::Between),
        ("contains", Self::Contains),
        ("starts_with", Self::StartsWith),
        ("is_null", Self::IsNull),
        ("not_null", Self::NotNull),
        ("same_month", Self::SameMonth),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, op)| *op)
    }

    pub fn name(self) -> &'static str {
        Self::ALL
            .iter()
            .find(|(_, op)| *op == self)
            .map_or("", |(name, _)| name)
    }

    pub fn takes_list(self) -> bool {
        matches!(self, Self::In | Self::NotIn | Self::Between)
    }

    /// Tests that it suits a field of `kind` and this many operands, and gives the kind of its operands.
    pub fn operand_kind(self, kind: &Kind, operands: usize) -> Result<Kind, String> {
        let name = self.name();
        let (counts, needs) = match self {
            Self::IsNull | Self::NotNull => (0..=0, "no value".into()),
            Self::Between => (2..=2, "two `values`".into()),
            Self::In | Self::NotIn => (
                1..=limits::CONDITION_VALUES,
                format!("1 to {} `values`", limits::CONDITION_VALUES),
            ),
            _ => (1..=1, "one `value`".into()),
        };
        let suits = match self {
            Self::IsNull | Self::NotNull => true,
            Self::Eq | Self::Ne | Self::In | Self::NotIn => *kind != Kind::Json,
            Self::Lt | Self::Lte | Self::Gt | Self::Gte | Self::Between => kind.is_ordered(),
            Self::Contains | Self::StartsWith => kind.is_text(),
            Self::SameMonth => kind.is_time(),
        };
        if !suits {
            return Err(format!(
                "`{name}` does not apply to a field of type {}",
                kind.name()
            ));
        }
        if !counts.contains(&operands) {
            return Err(format!("`{name}` takes {needs}"));
        }
        Ok(match (self, kind) {
            (Self::Contains | Self::StartsWith, _) | (_, Kind::Email) => Kind::String,
            (_, kind) => kind.clone(),
        })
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

impl Condition<Expression> {
    pub fn bind(&self, scope: &Scope<'_>) -> Result<Condition> {
        let mut operands = Vec::with_capacity(self.operands.len());
        for operand in &self.operands {
            match operand.evaluate(scope)? {
                Value::List(items) => operands.extend(items),
                value => operands.push(value),
            }
        }
        Ok(Condition {
            slot: self.slot,
            op: self.op,
            operands,
            caseless: self.caseless,
        })
    }
}

impl Condition {
    /// A condition with times in place of days, which holds wherever this one does on a datetime field.
    pub fn in_times(&self, zone: &TimeZone) -> Option<Self> {
        let time = |operand: &Value, days: i32| match operand {
            Value::Date(day) => {
                parse::start_of(day.checked_add(Span::new().days(days)).ok()?, zone)
                    .map(Value::Time)
            }
            time => Some(time.clone()),
        };
        let (low, high) = (
            time(self.operands.first()?, 0)?,
            time(self.operands.last()?, 1)?,
        );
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
        let compare = |operand: &Value| match (value, operand) {
            (Value::Time(time), Value::Date(day)) => Some(zone.to_datetime(*time).date().cmp(day)),
            _ => value.compare(operand),
        };
        let equal = |operand: &Value| match (value, operand) {
            (Value::Text(a), Value::Text(b)) if self.caseless => {
                a.to_lowercase() == b.to_lowercase()
            }
            (Value::Time(_), Value::Date(_)) => compare(operand).is_some_and(Ordering::is_eq),
            _ => !value.is_empty() && value == operand,
        };
        let versus = |at: usize, test: fn(Ordering) -> bool| {
            self.operands.get(at).and_then(compare).is_some_and(test)
        };
        let folded = || {
            Some((
                text::fold(value.text()?),
                text::fold(self.operands.first()?.text()?),
            ))
        };
        let month = |value: &Value| match value {
            Value::Date(date) => Some(date.month()),
            Value::Time(time) => Some(zone.to_datetime(*time).month()),
            _ => None,
        };
        match self.op {
            Op::Eq | Op::In => self.operands.iter().any(equal),
            Op::Ne | Op::NotIn => !self.operands.iter().any(equal),
            Op::Lt => versus(0, Ordering::is_lt),
            Op::Lte => versus(0, Ordering::is_le),
            Op::Gt => versus(0, Ordering::is_gt),
            Op::Gte => versus(0, Ordering::is_ge),
            Op::Between => versus(0, Ordering::is_ge) && versus(1, Ordering::is_le),
            Op::Contains => folded().is_some_and(|(whole, part)| whole.contains(&part)),
            Op::StartsWith => folded().is_some_and(|(whole, part)| whole.starts_with(&part)),
            Op::IsNull => value.is_empty(),
            Op::NotNull => !value.is_empty(),
            Op::SameMonth => {
                month(value).is_some_and(|own| self.operands.first().and_then(month) == Some(own))
            }
        }
    }
}
