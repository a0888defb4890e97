//! How one value of a record is stored: a head with its kind and its length, then that many bytes.
//!
//! A scan steps over most cells, and the head lets it do so without a look at their kinds. This layout never changes
//! once it is released.

use aura_types::value::Value;
use aura_types::{Error, Id, Result};
use jiff::Timestamp;
use jiff::civil::Date;
use rust_decimal::Decimal;

/// A head has the length in this many low bits, and the kind above them.
const LENGTH_BITS: u8 = 5;
/// This length says that the real one follows, in four bytes.
const LONG: u8 = (1 << LENGTH_BITS) - 1;

const EMPTY: u8 = 0;
const BOOL: u8 = 1;
/// How many digits are after the point, then the digits as an integer.
const NUMBER: u8 = 2;
const TEXT: u8 = 3;
const JSON: u8 = 4;
/// The year in two bytes, the month and the day.
const DATE: u8 = 5;
/// Milliseconds as an integer, which Aura's own times are, or else nanoseconds in all of sixteen bytes.
const TIME: u8 = 6;
const ID: u8 = 7;

const NANOSECONDS_IN_MILLISECOND: i32 = 1_000_000;

/// Adds a value to a row of cells. Two rows are equal exactly when their values are.
#[inline]
pub fn push(cells: &mut Vec<u8>, value: &Value) -> Result<()> {
    match value {
        Value::Empty => push_head(cells, EMPTY, 0),
        Value::Bool(flag) => push_bytes(cells, BOOL, &[u8::from(*flag)]),
        Value::Number(number) => {
            push_integer(cells, NUMBER, &[number.scale() as u8], number.mantissa());
        }
        Value::Text(text) => push_bytes(cells, TEXT, text.as_bytes()),
        Value::Json(json) => push_bytes(cells, JSON, json.as_bytes()),
        Value::Date(day) => {
            let [low, high] = day.year().to_le_bytes();
            push_bytes(
                cells,
                DATE,
                &[low, high, day.month() as u8, day.day() as u8],
            );
        }
        Value::Time(time) if time.subsec_nanosecond() % NANOSECONDS_IN_MILLISECOND == 0 => {
            push_integer(cells, TIME, &[], time.as_millisecond().into());
        }
        Value::Time(time) => push_bytes(cells, TIME, &time.as_nanosecond().to_le_bytes()),
        Value::Id(id) => push_bytes(cells, ID, id.bytes()),
        Value::List(_) | Value::Object(_) => {
            return Err(Error::internal("a field holds a list or an object"));
        }
    }
    Ok(())
}

#[inline]
fn push_head(cells: &mut Vec<u8>, kind: u8, length: usize) {
    if length < usize::from(LONG) {
        cells.push(kind << LENGTH_BITS | length as u8);
    } else {
        cells.push(kind << LENGTH_BITS | LONG);
        cells.extend((length as u32).to_le_bytes());
    }
}

#[inline]
fn push_bytes(cells: &mut Vec<u8>, kind: u8, bytes: &[u8]) {
    push_head(cells, kind, bytes.len());
    cells.extend_from_slice(bytes);
}

/// An integer has its low bytes first, and only as many as it takes with its sign.
fn push_integer(cells: &mut Vec<u8>, kind: u8, before: &[u8], integer: i128) {
    let sign_bits = integer.leading_zeros().max(integer.leading_ones());
    let length = (i128::BITS - sign_bits + 1).div_ceil(u8::BITS) as usize;
    push_head(cells, kind, before.len() + length);
    cells.extend_from_slice(before);
    cells.extend(integer.to_le_bytes().into_iter().take(length));
}

/// Takes the first value off a row of cells. Past its end, every value is empty.
#[inline]
pub fn take(cells: &mut &[u8]) -> Result<Value> {
    let mut value = Value::Empty;
    take_into(cells, &mut value).ok_or_else(damaged)?;
    Ok(value)
}

/// The same, straight into the value's place. `None` if the cell is damaged.
#[inline(always)]
pub(crate) fn take_into(cells: &mut &[u8], place: &mut Value) -> Option<()> {
    let (kind, bytes) = split_off(cells)?;
    match (kind, bytes) {
        (EMPTY, _) => *place = Value::Empty,
        (BOOL, [flag]) => *place = Value::Bool(*flag != 0),
        (NUMBER, [scale, digits @ ..]) => {
            let number = Decimal::try_from_i128_with_scale(integer(digits)?, (*scale).into());
            *place = Value::Number(number.ok()?);
        }
        (TEXT, _) => *place = Value::Text(str::from_utf8(bytes).ok()?.into()),
        (JSON, _) => *place = Value::Json(str::from_utf8(bytes).ok()?.into()),
        (DATE, &[low, high, month, day]) => {
            let year = i16::from_le_bytes([low, high]);
            *place = Value::Date(Date::new(year, month as i8, day as i8).ok()?);
        }
        (TIME, _) => *place = Value::Time(time(bytes)?),
        (ID, _) => *place = Value::Id(Id::ending(bytes)?),
        _ => return None,
    }
    Some(())
}

/// Takes the first cell off a row, as its kind and its bytes.
#[inline(always)]
pub(crate) fn split_off<'c>(cells: &mut &'c [u8]) -> Option<(u8, &'c [u8])> {
    let Some(head) = cells.split_off_first() else {
        return Some((EMPTY, &[]));
    };
    let length = match head & LONG {
        LONG => u32::from_le_bytes(cells.split_off(..size_of::<u32>())?.try_into().ok()?) as usize,
        short => usize::from(short),
    };
    Some((head >> LENGTH_BITS, cells.split_off(..length)?))
}

#[inline]
fn integer(bytes: &[u8]) -> Option<i128> {
    let (highest, lower) = bytes.split_last()?;
    let mut integer = i128::from(*highest as i8);
    for byte in lower.iter().rev() {
        integer = integer << u8::BITS | i128::from(*byte);
    }
    Some(integer)
}

fn time(bytes: &[u8]) -> Option<Timestamp> {
    let count = integer(bytes)?;
    if bytes.len() == size_of::<i128>() {
        Timestamp::from_nanosecond(count).ok()
    } else {
        Timestamp::from_millisecond(count.try_into().ok()?).ok()
    }
}

#[cold]
pub(crate) fn damaged() -> Error {
    Error::internal("a stored value is damaged")
}

#[cfg(test)]
mod tests {
    use super::{push, take};
    use crate::strategies::{scalars, seeded};
    use aura_types::value::Value;
    use proptest::prelude::*;

    fn cell(value: &Value) -> Vec<u8> {
        let mut cells = Vec::new();
        push(&mut cells, value).unwrap();
        cells
    }

    #[test]
    fn the_layout_is_the_released_one() {
        let number = |text: &str| Value::Number(text.parse().unwrap());
        assert_eq!(cell(&Value::Empty), [0]);
        assert_eq!(cell(&number("1.27")), [0x42, 2, 127]);
        assert_eq!(cell(&number("128")), [0x43, 0, 128, 0]);
        assert_eq!(cell(&number("-128")), [0x42, 0, 128]);
        assert_eq!(
            cell(&Value::Date("2027-01-31".parse().unwrap())),
            [0xa4, 0xeb, 7, 1, 31]
        );
        assert_eq!(
            cell(&Value::Text("x".repeat(31).into()))[..6],
            [0x7f, 31, 0, 0, 0, b'x']
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_cell_reads_back_and_stands_for_one_value(a in scalars(), b in scalars()) {
            let row = [cell(&a), cell(&b)].concat();
            let mut rest = row.as_slice();
            prop_assert_eq!([&take(&mut rest)?, &take(&mut rest)?], [&a, &b]);
            prop_assert!(rest.is_empty());
            prop_assert_eq!(cell(&a) == cell(&b), a == b);
        }

        #[test]
        fn any_bytes_are_a_value_or_an_error(bytes in prop::collection::vec(any::<u8>(), 1..40)) {
            let mut rest = bytes.as_slice();
            prop_assert!(take(&mut rest).is_err() || rest.len() < bytes.len());
        }
    }
}
