//! Holds each operator against a model in plain Rust types, where an empty value is `None`.

use super::{Condition, Op};
use crate::Slot;
use crate::value::strategies::{dates, folded, ids, numbers, seeded, texts, times};
use crate::value::{Kind, Value};
use jiff::civil::{Date, date};
use jiff::tz::{self, TimeZone};
use jiff::{SignedDuration, Span, Timestamp};
use proptest::prelude::*;
use std::fmt::Debug;

const EQUALITY: [Op; 6] = [Op::Eq, Op::Ne, Op::In, Op::NotIn, Op::IsNull, Op::NotNull];
const ORDER: [Op; 5] = [Op::Lt, Op::Lte, Op::Gt, Op::Gte, Op::Between];

/// A field's value, and enough operands for any operator.
#[derive(Clone, Debug)]
struct Case<T> {
    value: Option<T>,
    operands: [Option<T>; 3],
}

fn cases<T: Clone + Debug>(
    filled: impl Strategy<Value = T> + Clone,
) -> impl Strategy<Value = Case<T>> {
    let value = prop::option::weighted(0.8, filled);
    (value.clone(), prop::array::uniform3(value))
        .prop_map(|(value, operands)| Case { value, operands })
}

impl<T> Case<T> {
    fn map<U>(&self, convert: impl Fn(&T) -> U) -> Case<U> {
        Case {
            value: self.value.as_ref().map(&convert),
            operands: self
                .operands
                .each_ref()
                .map(|operand| operand.as_ref().map(&convert)),
        }
    }

    /// Whether the value and an operand are both there, and pass `test`.
    fn passes(&self, operand: usize, test: impl Fn(&T, &T) -> bool) -> bool {
        match (&self.value, &self.operands[operand]) {
            (Some(value), Some(operand)) => test(value, operand),
            _ => false,
        }
    }
}

impl<T: Ord> Case<T> {
    fn expected(&self, op: Op) -> bool {
        match op {
            Op::Eq => self.passes(0, T::eq),
            Op::Ne => !self.expected(Op::Eq),
            Op::In => self.value.is_some() && self.operands.contains(&self.value),
            Op::NotIn => !self.expected(Op::In),
            Op::Lt => self.passes(0, T::lt),
            Op::Lte => self.passes(0, T::le),
            Op::Gt => self.passes(0, T::gt),
            Op::Gte => self.passes(0, T::ge),
            Op::Between => self.passes(0, T::ge) && self.passes(1, T::le),
            Op::IsNull => self.value.is_none(),
            Op::NotNull => self.value.is_some(),
            Op::Contains | Op::StartsWith | Op::SameMonth => {
                panic!("{op:?} needs more than an order")
            }
        }
    }
}

impl Case<Value> {
    fn condition(&self, kind: &Kind, op: Op) -> Condition {
        let count = match op {
            Op::IsNull | Op::NotNull => 0,
            Op::Between => 2,
            Op::In | Op::NotIn => 3,
            _ => 1,
        };
        let operands = self.operands[..count]
            .iter()
            .map(|operand| operand.clone().unwrap_or(Value::Empty));
        Condition::new(Slot::FIRST_DECLARED, kind, op, operands.collect())
    }

    fn holds(&self, kind: &Kind, op: Op, zone: &TimeZone) -> bool {
        let value = self.value.as_ref().unwrap_or(&Value::Empty);
        self.condition(kind, op).holds(value, zone)
    }
}

/// For the kinds whose values are equal and ordered just as their Rust type is.
fn assert_follows_type<T: Ord + Copy>(case: &Case<T>, kind: &Kind, to_value: fn(T) -> Value) {
    let values = case.map(|own| to_value(*own));
    for op in EQUALITY.into_iter().chain(ORDER) {
        assert_eq!(
            values.holds(kind, op, &TimeZone::UTC),
            case.expected(op),
            "{op:?}"
        );
    }
}

fn text_holds(case: &Case<String>, kind: &Kind, op: Op) -> bool {
    case.map(|text| Value::Text(text.into()))
        .holds(kind, op, &TimeZone::UTC)
}

/// The day of this number. The first days of the numbering span the end of a month and a change of the clocks.
fn day(number: i64) -> Date {
    date(2026, 3, 28) + Span::new().days(number)
}

/// So many minutes after the start of day 0 in UTC.
fn minute(number: i64) -> Timestamp {
    TimeZone::UTC.to_timestamp(day(0).into()).unwrap() + SignedDuration::from_mins(number)
}

const DAY_MINUTES: i64 = 24 * 60;

/// Whole hours and the minutes beside them, where days begin and end.
fn minutes() -> impl Strategy<Value = i64> {
    (0..6 * 24_i64, -1..=1_i64).prop_map(|(hour, off)| hour * 60 + off)
}

fn time_against_days(minutes: i64, days: &Case<i64>) -> Case<Value> {
    Case {
        value: Some(Value::Time(minute(minutes))),
        ..days.map(|number| Value::Date(day(*number)))
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn booleans_follow_the_model(case in cases(any::<bool>())) {
        assert_follows_type(&case, &Kind::Boolean, Value::Bool);
    }

    #[test]
    fn numbers_follow_the_model(case in cases(numbers())) {
        assert_follows_type(&case, &Kind::Decimal { scale: None }, Value::Number);
    }

    #[test]
    fn dates_follow_the_model(case in cases(dates())) {
        assert_follows_type(&case, &Kind::Date, Value::Date);
    }

    #[test]
    fn times_follow_the_model(case in cases(times())) {
        assert_follows_type(&case, &Kind::Datetime, Value::Time);
    }

    #[test]
    fn ids_follow_the_model(case in cases(ids())) {
        assert_follows_type(&case, &Kind::User, Value::Id);
    }

    #[test]
    fn texts_are_equal_exactly_and_emails_whatever_their_case(case in cases(texts())) {
        let lowered = case.map(|text| text.to_lowercase());
        for op in EQUALITY {
            prop_assert_eq!(text_holds(&case, &Kind::String, op), case.expected(op), "{:?}", op);
            prop_assert_eq!(text_holds(&case, &Kind::Email, op), lowered.expected(op), "{:?}", op);
        }
    }

    #[test]
    fn texts_are_ordered_and_searched_whatever_their_case_and_accents(case in cases(texts())) {
        let model = case.map(|text| folded(text));
        for op in ORDER {
            prop_assert_eq!(text_holds(&case, &Kind::String, op), model.expected(op), "{:?}", op);
        }
        let contains = model.passes(0, |whole, part| whole.contains(part));
        prop_assert_eq!(text_holds(&case, &Kind::String, Op::Contains), contains);
        let starts = model.passes(0, |whole, part| whole.starts_with(part));
        prop_assert_eq!(text_holds(&case, &Kind::String, Op::StartsWith), starts);
    }

    #[test]
    fn the_same_month_is_that_of_any_year(case in cases(dates())) {
        let values = case.map(|date| Value::Date(*date));
        let expected = case.passes(0, |a, b| a.month() == b.month());
        prop_assert_eq!(values.holds(&Kind::Date, Op::SameMonth, &TimeZone::UTC), expected);
    }

    #[test]
    fn a_time_counts_as_its_day_in_the_zone(
        minutes in minutes(),
        days in cases(0..6_i64),
        offset_hours in -12..=14_i8,
    ) {
        let zone = TimeZone::fixed(tz::offset(offset_hours));
        let values = time_against_days(minutes, &days);
        let local_day = (minutes + i64::from(offset_hours) * 60).div_euclid(DAY_MINUTES);
        let model = Case { value: Some(local_day), ..days };
        for op in EQUALITY.into_iter().chain(ORDER) {
            prop_assert_eq!(values.holds(&Kind::Datetime, op, &zone), model.expected(op), "{:?}", op);
        }
        let same_month = model.passes(0, |a, b| day(*a).month() == day(*b).month());
        prop_assert_eq!(values.holds(&Kind::Datetime, Op::SameMonth, &zone), same_month);
    }

    #[test]
    fn a_condition_in_times_loses_no_match(
        minutes in minutes(),
        days in cases(0..6_i64),
        // On day 1, Berlin's clocks skip an hour of the night, and Beirut's skip midnight itself.
        zone in prop::sample::select(vec!["UTC", "Europe/Berlin", "Asia/Beirut"]),
    ) {
        let zone = TimeZone::get(zone).unwrap();
        let values = time_against_days(minutes, &days);
        let time = Value::Time(minute(minutes));
        for op in ORDER.into_iter().chain([Op::Eq]) {
            let condition = values.condition(&Kind::Datetime, op);
            if condition.holds(&time, &zone) {
                prop_assert!(condition.in_times(&zone).unwrap().holds(&time, &zone), "{:?}", op);
            }
        }
    }
}
