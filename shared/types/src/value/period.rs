//! The calendar periods by which dates and times are grouped.

use jiff::Span;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

const MONTHS_IN_QUARTER: i8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Period {
    Year,
    Quarter,
    Month,
    /// From Monday to Sunday, and numbered as ISO 8601 does.
    Week,
    Day,
}

impl Period {
    pub const ALL: [(&str, Self); 5] = [
        ("year", Self::Year),
        ("quarter", Self::Quarter),
        ("month", Self::Month),
        ("week", Self::Week),
        ("day", Self::Day),
    ];

    /// The first day of the period that `day` is in.
    pub fn start(self, day: Date) -> Date {
        match self {
            Self::Year => day.first_of_year(),
            Self::Quarter => {
                let months_in = (day.month() - 1) % MONTHS_IN_QUARTER;
                let span = Span::new().months(months_in);
                day.first_of_month().saturating_sub(span)
            }
            Self::Month => day.first_of_month(),
            Self::Week => {
                let span = Span::new().days(day.weekday().to_monday_zero_offset());
                day.saturating_sub(span)
            }
            Self::Day => day,
        }
    }

    /// The name of the period that `day` is in. Names sort as their periods do.
    pub fn name(self, day: Date) -> String {
        let year = day.year();
        match self {
            Self::Year => format!("{year:04}"),
            Self::Quarter => {
                let quarter = (day.month() - 1) / MONTHS_IN_QUARTER + 1;
                format!("{year:04}-Q{quarter}")
            }
            Self::Month => format!("{year:04}-{:02}", day.month()),
            Self::Week => {
                let week = day.iso_week_date();
                format!("{:04}-W{:02}", week.year(), week.week())
            }
            Self::Day => day.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::strategies::seeded;
    use jiff::civil::date;
    use proptest::prelude::*;

    #[test]
    fn a_week_belongs_to_the_year_of_its_thursday() {
        let names = Period::ALL.map(|(_, period)| period.name(date(2027, 1, 3)));
        assert_eq!(
            names,
            ["2027", "2027-Q1", "2027-01", "2026-W53", "2027-01-03"]
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn two_days_share_a_start_exactly_when_they_share_a_name(first in 0..3000, gap in 0..120) {
            let a = date(2020, 1, 1) + Span::new().days(first);
            let b = a + Span::new().days(gap);
            for (_, period) in Period::ALL {
                prop_assert_eq!(period.name(period.start(a)), period.name(a));
                prop_assert_eq!(period.start(a) == period.start(b), period.name(a) == period.name(b));
                prop_assert!(period.name(a) <= period.name(b));
            }
        }
    }
}
