//! The one order of values, as bytes: indexes, sorts and comparisons all follow it.

#[cfg(test)]
mod tests;

use super::{Value, number, text};
use std::cmp::Ordering;

const FILLED_KEY: u8 = 1;
/// Empty values sort last.
pub const EMPTY_KEY: u8 = 2;
/// Ends a text's key. No byte of the text is as low, so a text sorts before those that start with it.
const TEXT_END: u8 = 0;
/// Texts that agree this far sort as equal, which keeps an index entry within the store's key size.
const TEXT_BYTES: usize = 256;

impl Value {
    /// Bytes that sort as the value does. No value's key is a prefix of another's.
    pub fn order_key(&self) -> Vec<u8> {
        let mut key = Vec::new();
        self.push_order_key(&mut key);
        key
    }

    pub fn push_order_key(&self, key: &mut Vec<u8>) {
        self.push_prefix_key(key);
        if matches!(self, Self::Text(_)) {
            key.push(TEXT_END);
        }
    }

    /// What the order keys of this value, and of all texts that start with it, begin with.
    pub fn prefix_key(&self) -> Vec<u8> {
        let mut key = Vec::new();
        self.push_prefix_key(&mut key);
        key
    }

    fn push_prefix_key(&self, key: &mut Vec<u8>) {
        key.push(if self.is_empty() {
            EMPTY_KEY
        } else {
            FILLED_KEY
        });
        match self {
            Self::Bool(flag) => key.push(u8::from(*flag)),
            Self::Number(value) => key.extend(sortable_bytes(number::to_units(*value))),
            Self::Text(value) => {
                let folded = text::fold(value);
                let bytes = folded.bytes().take(TEXT_BYTES);
                key.extend(bytes.map(|byte| byte.max(TEXT_END + 1)));
            }
            Self::Date(date) => {
                key.extend((date.year() ^ i16::MIN).to_be_bytes());
                key.extend([date.month().unsigned_abs(), date.day().unsigned_abs()]);
            }
            Self::Time(time) => key.extend(sortable_bytes(time.as_nanosecond())),
            Self::Id(id) => key.extend(id.bytes()),
            Self::Empty | Self::Json(_) | Self::List(_) | Self::Object(_) => {}
        }
    }

    /// How two values compare; `None` if either is empty.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Empty, _) | (_, Self::Empty) => None,
            (Self::Number(a), Self::Number(b)) => Some(a.cmp(b)),
            (Self::Date(a), Self::Date(b)) => Some(a.cmp(b)),
            (Self::Time(a), Self::Time(b)) => Some(a.cmp(b)),
            _ => Some(self.order_key().cmp(&other.order_key())),
        }
    }
}

/// Flipping the sign bit puts negative numbers before the others.
fn sortable_bytes(number: i128) -> [u8; size_of::<i128>()] {
    (number ^ i128::MIN).to_be_bytes()
}
