//! Generates values for property tests. Each kind has a narrow range too, so that equal and close values meet often.

use super::number::{PLACES, WHOLE_DIGITS};
use crate::Id;
use jiff::civil::{Date, date};
use jiff::{Span, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rust_decimal::Decimal;

/// The same cases on every run.
pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// The numbers that a field can hold.
pub fn numbers() -> impl Strategy<Value = Decimal> + Clone {
    let wide = (0..=PLACES).prop_flat_map(|scale| {
        let most = 10_i128.pow(WHOLE_DIGITS + scale) - 1;
        (-most..=most, Just(scale))
    });
    prop_oneof![(-20..20_i128, 0..=PLACES), wide]
        .prop_map(|(digits, scale)| Decimal::from_i128_with_scale(digits, scale).normalize())
}

pub fn dates() -> impl Strategy<Value = Date> + Clone {
    let years = prop_oneof![-1..2_i16, -9999..=9999_i16];
    (years, 0..365).prop_map(|(year, days)| date(year, 1, 1) + Span::new().days(days))
}

pub fn times() -> impl Strategy<Value = Timestamp> + Clone {
    let all = Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond();
    prop_oneof![-3..3_i128, all]
        .prop_map(|nanoseconds| Timestamp::from_nanosecond(nanoseconds).unwrap())
}

pub fn ids() -> impl Strategy<Value = Id> + Clone {
    prop_oneof![0..3_u128, any::<u128>()].prop_map(|bits| Id::ending(&bits.to_be_bytes()).unwrap())
}

/// Short texts, which differ in case and accents and often start with each other.
pub fn texts() -> impl Strategy<Value = String> + Clone {
    let letters = prop::sample::select(vec!['a', 'A', 'e', 'é', 'É', 'ø', ' ', '\u{1}', '中']);
    prop::collection::vec(letters, 0..4).prop_map(String::from_iter)
}

/// What folding must make of one of [`texts`].
pub fn folded(text: &str) -> String {
    text.to_lowercase().replace('é', "e").replace('ø', "o")
}
