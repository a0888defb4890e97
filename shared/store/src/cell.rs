//! How one value of a record is stored. A cell borrows its text, so one that is not needed costs little to pass over.
//!
//! Variants go by position, so they never change once they are released.

use aura_types::value::Value;
use aura_types::{Error, Id, Result};
use jiff::Timestamp;
use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

const NANOSECONDS_IN_MILLISECOND: i32 = 1_000_000;

#[derive(Serialize, Deserialize)]
enum Cell<'a> {
    Empty,
    False,
    True,
    /// Its digits, and how many of them are after the point.
    Number(i64, u8),
    LargeNumber(i128, u8),
    Text(#[serde(with = "serde_bytes")] &'a [u8]),
    Json(#[serde(with = "serde_bytes")] &'a [u8]),
    Date(i16, i8, i8),
    /// A time that is a whole number of milliseconds, as Aura's own are.
    Milliseconds(i64),
    Nanoseconds(i128),
    Id(#[serde(with = "serde_bytes")] &'a [u8]),
}

/// Adds a value to a row of cells. Two rows are equal exactly when their values are.
#[inline]
pub fn push(cells: &mut Vec<u8>, value: &Value) -> Result<()> {
    postcard::to_io(&Cell::of(value)?, cells).map_err(Error::internal)?;
    Ok(())
}

/// Takes the first value off a row of cells.
#[inline]
pub fn take(cells: &mut &[u8]) -> Result<Value> {
    match Cell::take(cells)?.value() {
        Some(value) => Ok(value),
        None => Err(Error::internal("a stored value is damaged")),
    }
}

#[inline]
pub(crate) fn skip(cells: &mut &[u8]) -> Result<()> {
    Cell::take(cells)?;
    Ok(())
}

impl<'a> Cell<'a> {
    #[inline]
    fn take(cells: &mut &'a [u8]) -> Result<Self> {
        let (cell, rest) = postcard::take_from_bytes(cells).map_err(Error::internal)?;
        *cells = rest;
        Ok(cell)
    }

    #[inline]
    fn of(value: &'a Value) -> Result<Self> {
        Ok(match value {
            Value::Empty => Self::Empty,
            Value::Bool(false) => Self::False,
            Value::Bool(true) => Self::True,
            Value::Number(number) => {
                let scale = number.scale() as u8;
                match i64::try_from(number.mantissa()) {
                    Ok(digits) => Self::Number(digits, scale),
                    Err(_) => Self::LargeNumber(number.mantissa(), scale),
                }
            }
            Value::Text(text) => Self::Text(text.as_bytes()),
            Value::Json(json) => Self::Json(json.as_bytes()),
            Value::Date(day) => Self::Date(day.year(), day.month(), day.day()),
            Value::Time(time) if time.subsec_nanosecond() % NANOSECONDS_IN_MILLISECOND == 0 => {
                Self::Milliseconds(time.as_millisecond())
            }
            Value::Time(time) => Self::Nanoseconds(time.as_nanosecond()),
            Value::Id(id) => Self::Id(id.bytes()),
            Value::List(_) | Value::Object(_) => {
                return Err(Error::internal("a field holds a list or an object"));
            }
        })
    }

    /// `None` if no value is stored so.
    #[inline]
    fn value(self) -> Option<Value> {
        Some(match self {
            Self::Empty => Value::Empty,
            Self::False => Value::Bool(false),
            Self::True => Value::Bool(true),
            Self::Number(digits, scale) => {
                Value::Number(Decimal::try_new(digits, scale.into()).ok()?)
            }
            Self::LargeNumber(digits, scale) => {
                Value::Number(Decimal::try_from_i128_with_scale(digits, scale.into()).ok()?)
            }
            Self::Text(bytes) => Value::Text(str::from_utf8(bytes).ok()?.into()),
            Self::Json(bytes) => Value::Json(str::from_utf8(bytes).ok()?.into()),
            Self::Date(year, month, day) => Value::Date(Date::new(year, month, day).ok()?),
            Self::Milliseconds(count) => Value::Time(Timestamp::from_millisecond(count).ok()?),
            Self::Nanoseconds(count) => Value::Time(Timestamp::from_nanosecond(count).ok()?),
            Self::Id(bytes) => Value::Id(Id::ending(bytes)?),
        })
    }
}
