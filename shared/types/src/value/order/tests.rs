//! Holds the order of keys against each type's own order.

use super::TEXT_BYTES;
use crate::value::Value;
use crate::value::strategies::{dates, folded, ids, numbers, seeded, texts, times};
use proptest::prelude::*;
use std::cmp::Ordering;

fn text(text: &str) -> Value {
    Value::Text(text.into())
}

fn assert_order(a: &Value, b: &Value, expected: Ordering) {
    assert_eq!(a.order_key().cmp(&b.order_key()), expected);
    assert_eq!(a.compare(b), Some(expected));
}

/// Two values that one field could hold. Either may be empty, and a text may have any characters.
fn pairs() -> impl Strategy<Value = (Value, Value)> {
    let odd_texts = prop::collection::vec(prop_oneof![Just('\0'), any::<char>()], 0..3)
        .prop_map(String::from_iter);
    let long_texts = (TEXT_BYTES - 2..TEXT_BYTES + 2).prop_map(|length| "a".repeat(length));
    prop_oneof![
        pair_of(any::<bool>().prop_map(Value::Bool)),
        pair_of(numbers().prop_map(Value::Number)),
        pair_of(dates().prop_map(Value::Date)),
        pair_of(times().prop_map(Value::Time)),
        pair_of(ids().prop_map(Value::Id)),
        pair_of(prop_oneof![texts(), odd_texts, long_texts].prop_map(|own| text(&own))),
    ]
}

fn pair_of(filled: impl Strategy<Value = Value> + Clone) -> impl Strategy<Value = (Value, Value)> {
    let value = prop_oneof![1 => Just(Value::Empty), 5 => filled];
    (value.clone(), value)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn booleans_sort_as_their_keys(a: bool, b: bool) {
        assert_order(&Value::Bool(a), &Value::Bool(b), a.cmp(&b));
    }

    #[test]
    fn numbers_sort_as_their_keys(a in numbers(), b in numbers()) {
        assert_order(&Value::Number(a), &Value::Number(b), a.cmp(&b));
    }

    #[test]
    fn dates_sort_as_their_keys(a in dates(), b in dates()) {
        assert_order(&Value::Date(a), &Value::Date(b), a.cmp(&b));
    }

    #[test]
    fn times_sort_as_their_keys(a in times(), b in times()) {
        assert_order(&Value::Time(a), &Value::Time(b), a.cmp(&b));
    }

    #[test]
    fn ids_sort_as_their_keys(a in ids(), b in ids()) {
        assert_order(&Value::Id(a), &Value::Id(b), a.cmp(&b));
    }

    #[test]
    fn texts_sort_whatever_their_case_and_accents(a in texts(), b in texts()) {
        assert_order(&text(&a), &text(&b), folded(&a).cmp(&folded(&b)));
    }

    #[test]
    fn an_empty_value_sorts_last_and_compares_with_nothing((value, _) in pairs()) {
        prop_assert_eq!(value.order_key() < Value::Empty.order_key(), !value.is_empty());
        prop_assert_eq!(value.compare(&Value::Empty), None);
    }

    #[test]
    fn no_key_is_a_prefix_of_another((a, b) in pairs()) {
        let a = a.order_key();
        let b = b.order_key();
        prop_assert!(a == b || !a.starts_with(&b));
    }

    #[test]
    fn compound_keys_sort_field_by_field((a1, b1) in pairs(), (a2, b2) in pairs()) {
        let a = [a1.order_key(), a2.order_key()];
        let b = [b1.order_key(), b2.order_key()];
        prop_assert_eq!(a.concat().cmp(&b.concat()), a.cmp(&b));
    }

    #[test]
    fn a_prefix_key_finds_the_texts_that_start_with_it(whole in texts(), start in texts()) {
        let is_found = text(&whole).order_key().starts_with(&text(&start).prefix_key());
        prop_assert_eq!(is_found, folded(&whole).starts_with(&folded(&start)));
    }
}
