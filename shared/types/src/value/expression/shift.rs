//! Moves dates and times.

use crate::value::Value;
use crate::{Error, Result};
use jiff::Span;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Months,
    Days,
    Hours,
    Minutes,
}

impl Unit {
    /// In the order in which a `shift` applies them.
    pub const ALL: [Self; 4] = [Self::Months, Self::Days, Self::Hours, Self::Minutes];

    pub fn name(self) -> &'static str {
        match self {
            Self::Months => "months",
            Self::Days => "days",
            Self::Hours => "hours",
            Self::Minutes => "minutes",
        }
    }

    /// Whether a date that is moved by it stays a date.
    pub fn is_of_calendar(self) -> bool {
        matches!(self, Self::Months | Self::Days)
    }

    /// Days and months keep the time of day in `zone`, whatever its clocks do. An empty amount counts as zero.
    pub(super) fn shift(self, start: Value, amount: &Value, zone: &TimeZone) -> Result<Value> {
        let Some(amount) = amount.number() else {
            return Ok(start);
        };
        if !amount.is_integer() {
            return Err(Error::invalid(format!(
                "A date or a time moves by whole {}.",
                self.name()
            )));
        }
        let moved = i64::try_from(amount)
            .ok()
            .and_then(|amount| self.add(start, amount, zone).ok());
        moved.ok_or_else(|| Error::invalid("A computed date is out of range."))
    }

    fn add(self, start: Value, amount: i64, zone: &TimeZone) -> Result<Value, jiff::Error> {
        let span = match self {
            Self::Months => Span::new().try_months(amount)?,
            Self::Days => Span::new().try_days(amount)?,
            Self::Hours => Span::new().try_hours(amount)?,
            Self::Minutes => Span::new().try_minutes(amount)?,
        };
        Ok(match start {
            Value::Date(day) => Value::Date(day.checked_add(span)?),
            Value::Time(time) => Value::Time(
                time.to_zoned_datetime(zone.clone())
                    .checked_add(span)?
                    .timestamp(),
            ),
            _ => Value::Empty,
        })
    }
}
