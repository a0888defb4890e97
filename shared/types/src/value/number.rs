//! Exact arithmetic. `rust_decimal` rounds when it runs out of digits, so each operation here checks that it did not.

use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// With 18 digits before the point, every stored value fits `Decimal`'s 28.
pub const PLACES: u32 = 10;
pub const WHOLE_DIGITS: u32 = 18;
pub const AVERAGE_PLACES: u32 = 6;

pub fn parse(text: &str) -> Option<Decimal> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent: i32 = exponent.parse().ok()?;
    let power = match u32::try_from(exponent) {
        Ok(up) => Decimal::try_from_i128_with_scale(10_i128.checked_pow(up)?, 0),
        Err(_) => Decimal::try_new(1, exponent.unsigned_abs()),
    };
    let digits = Decimal::from_str_exact(digits).ok()?;
    multiply(digits.normalize(), power.ok()?)
}

pub fn add(a: Decimal, b: Decimal) -> Option<Decimal> {
    let sum = a.checked_add(b)?;
    let is_exact = sum.is_zero() || sum.scale() >= a.scale().max(b.scale());
    if !is_exact {
        return None;
    }
    Some(sum.normalize())
}

pub fn multiply(a: Decimal, b: Decimal) -> Option<Decimal> {
    let product = a.checked_mul(b)?;
    let is_exact = a.is_zero() || b.is_zero() || product.scale() == a.scale() + b.scale();
    if !is_exact {
        return None;
    }
    Some(product.normalize())
}

/// A stored value as a whole number of its smallest steps, for keys and counters.
pub fn to_units(number: Decimal) -> i128 {
    match PLACES.checked_sub(number.scale()) {
        Some(missing) => number.mantissa().saturating_mul(10_i128.pow(missing)),
        None => number
            .mantissa()
            .div_euclid(10_i128.pow(number.scale() - PLACES)),
    }
}

/// A running sum. It has more digits than a number, so only the end result has to fit one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    digits: i128,
    /// How many of the digits are after the point.
    scale: u32,
}

impl From<Decimal> for Sum {
    fn from(number: Decimal) -> Self {
        Self {
            digits: number.mantissa(),
            scale: number.scale(),
        }
    }
}

impl Sum {
    pub fn of_units(units: i128) -> Self {
        Self {
            digits: units,
            scale: PLACES,
        }
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        let digits = self
            .digits_at(scale)?
            .checked_add(other.digits_at(scale)?)?;
        Some(Self { digits, scale })
    }

    pub fn total(self) -> Option<Decimal> {
        scaled(self.digits, self.scale)
    }

    /// The mean of the `count` values in it, rounded half to even.
    pub fn average(self, count: i128) -> Option<Decimal> {
        let scale = self.scale.max(AVERAGE_PLACES);
        let digits = self.digits_at(scale)?;
        let divisor = count.checked_mul(10_i128.pow(scale - AVERAGE_PLACES))?;
        let floor = digits.checked_div_euclid(divisor)?;
        let twice_rest = digits.rem_euclid(divisor).checked_mul(2)?;
        let rounds_up = twice_rest > divisor || (twice_rest == divisor && floor % 2 != 0);
        let rounded = if rounds_up { floor + 1 } else { floor };
        scaled(rounded, AVERAGE_PLACES)
    }

    /// Its digits with `scale` of them after the point, which is no fewer than it has there.
    fn digits_at(self, scale: u32) -> Option<i128> {
        if scale == self.scale {
            return Some(self.digits);
        }
        self.digits.checked_mul(10_i128.pow(scale - self.scale))
    }
}

/// The number with these digits, of which `scale` are after the point, without trailing zeros.
fn scaled(mut digits: i128, mut scale: u32) -> Option<Decimal> {
    while scale > 0 && digits % 10 == 0 {
        digits /= 10;
        scale -= 1;
    }
    Decimal::try_from_i128_with_scale(digits, scale).ok()
}

pub fn serialize<S: Serializer>(number: &Decimal, serializer: S) -> Result<S::Ok, S::Error> {
    (number.mantissa(), number.scale()).serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Decimal, D::Error> {
    let (digits, scale) = Deserialize::deserialize(deserializer)?;
    Decimal::try_from_i128_with_scale(digits, scale).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::strategies::{numbers, seeded};
    use proptest::prelude::*;

    fn number(text: &str) -> Decimal {
        parse(text).unwrap()
    }

    #[test]
    fn nothing_is_rounded_silently() {
        assert_eq!(number("1.50e2").to_string(), "150");
        assert_eq!(number("-0.0").to_string(), "0");
        assert_eq!(parse("0.12345678901234567890123456789012"), None);
        assert_eq!(parse("1e999999999"), None);
        assert_eq!(
            multiply(number("0.00000000000000001"), number("0.00000000000000001")),
            None
        );
        assert_eq!(
            add(number("9999999999999999999999999999"), number("0.01")),
            None
        );
    }

    #[test]
    fn averages_round_half_to_even() {
        let mean = |sum, count| Sum::from(number(sum)).average(count).unwrap().to_string();
        assert_eq!(mean("0.000001", 2), "0");
        assert_eq!(mean("0.000003", 2), "0.000002");
        assert_eq!(mean("-0.000003", 2), "-0.000002");
        assert_eq!(mean("10", 3), "3.333333");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_number_reads_back_from_its_text_and_its_units(number in numbers()) {
            // Texts are compared, as numbers are equal whatever their trailing zeros.
            let text = number.to_string();
            prop_assert_eq!(&parse(&text).unwrap().to_string(), &text);
            prop_assert_eq!(&Sum::of_units(to_units(number)).total().unwrap().to_string(), &text);
        }

        #[test]
        fn a_sum_is_that_of_the_units(a in numbers(), b in numbers()) {
            prop_assert_eq!(add(a, b).map(to_units), Some(to_units(a) + to_units(b)));
            prop_assert_eq!(Sum::from(a).plus(b.into()).and_then(Sum::total), add(a, b));
        }
    }
}
