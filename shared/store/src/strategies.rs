//! Generates what is stored, for property tests.

use aura_types::value::{Value, number};
use aura_types::{Id, Name};
use jiff::Timestamp;
use jiff::civil::Date;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The same cases on every run.
pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub fn ids() -> impl Strategy<Value = Id> {
    any::<[u8; 16]>().prop_map(|bytes| Id::ending(&bytes).unwrap())
}

/// Values of every kind, with lists and objects two levels deep.
pub fn values() -> impl Strategy<Value = Value> {
    scalars().prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::List),
            prop::collection::vec((names(), inner), 0..3).prop_map(Value::Object),
        ]
    })
}

fn names() -> impl Strategy<Value = Name> {
    prop::collection::vec(any::<char>(), 0..12).prop_map(Name::from_iter)
}

/// The values that a field can hold.
pub fn scalars() -> impl Strategy<Value = Value> {
    let most_units = 10_i128.pow(number::WHOLE_DIGITS + number::PLACES) - 1;
    let nanoseconds = Timestamp::MIN.as_nanosecond()..=Timestamp::MAX.as_nanosecond();
    prop_oneof![
        Just(Value::Empty),
        any::<bool>().prop_map(Value::Bool),
        any::<u64>().prop_map(Value::from),
        (-most_units..=most_units)
            .prop_map(|units| Value::Number(number::Sum::of_units(units).total().unwrap())),
        names().prop_map(Value::Text),
        (-9999..=9999_i16, 1..=12_i8, 1..=28_i8)
            .prop_map(|(year, month, day)| Value::Date(Date::new(year, month, day).unwrap())),
        nanoseconds.prop_map(|count| Value::Time(Timestamp::from_nanosecond(count).unwrap())),
        (0..1_i64 << 42).prop_map(|count| Value::Time(Timestamp::from_millisecond(count).unwrap())),
        ids().prop_map(Value::Id),
        names().prop_map(|text| Value::Json(serde_json::to_string(&text).unwrap())),
    ]
}
