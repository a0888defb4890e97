//! Exact arithmetic on values.

use crate::value::{Value, number};
use crate::{Error, Result};
use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// To 28 digits, so a quotient that does not end can be stored only once it is rounded.
    Divide,
    Min,
    Max,
}

impl Operator {
    pub fn fold(self, operands: impl Iterator<Item = Result<Value>>) -> Result<Value> {
        let mut total = None;
        for operand in operands {
            let Some(next) = operand?.number().or(self.empty_operand()) else {
                continue;
            };
            total = match total {
                None => Some(next),
                Some(_) if self == Self::Divide && next.is_zero() => return Ok(Value::Empty),
                Some(so_far) => Some(self.apply(so_far, next)?),
            };
        }
        match total.or(self.empty_operand()) {
            Some(total) => Ok(Value::Number(total)),
            None => Ok(Value::Empty),
        }
    }

    /// An empty operand counts as zero, but is neither the least nor the greatest.
    fn empty_operand(self) -> Option<Decimal> {
        match self {
            Self::Min | Self::Max => None,
            _ => Some(Decimal::ZERO),
        }
    }

    fn apply(self, left: Decimal, right: Decimal) -> Result<Decimal> {
        let result = match self {
            Self::Add => number::add(left, right),
            Self::Subtract => number::add(left, -right),
            Self::Multiply => number::multiply(left, right),
            Self::Divide => left.checked_div(right).map(|quotient| quotient.normalize()),
            Self::Min => Some(right.min(left)),
            Self::Max => Some(right.max(left)),
        };
        result.ok_or_else(|| Error::invalid("A computed number needs more than 28 digits."))
    }
}

pub(super) fn round(value: &Value, places: u32) -> Value {
    let Some(number) = value.number() else {
        return Value::Empty;
    };
    let rounded = number.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero);
    Value::Number(rounded.normalize())
}
