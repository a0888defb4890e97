//! Dates and times as people and spreadsheets write them.

use jiff::civil::{Date, Time};
use regex::Regex;
use std::sync::LazyLock;

/// Which comes first in `01/02/2027`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    DayFirst,
    MonthFirst,
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const DAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];

pub struct Moment {
    pub date: Date,
    pub time: Time,
    /// `Z`, an offset, or nothing.
    pub offset: String,
}

pub fn read(text: &str, order: Order) -> Option<Moment> {
    static TIME: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i)[T\s,]+(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*(?:([ap])\.?m\.?)?\s*(z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$").ok()
    });
    let Some(found) = TIME.as_ref()?.captures(text) else {
        return Some(Moment {
            date: date(text, order)?,
            time: Time::MIN,
            offset: String::new(),
        });
    };
    let part = |at| {
        found
            .get(at)
            .map_or("", |part| part.as_str())
            .to_uppercase()
    };
    let hour = match (part(1).parse::<u8>().ok()?, part(3).as_str()) {
        (hour, "") => hour,
        (hour @ 1..=12, half) => hour % 12 + if half == "P" { 12 } else { 0 },
        _ => return None,
    };
    let time = format!("{hour:02}{}", part(2)).parse().ok()?;
    let offset = if part(4).starts_with(char::is_alphabetic) {
        "Z".into()
    } else {
        part(4)
    };
    Some(Moment {
        date: date(text.get(..found.get(0)?.start())?, order)?,
        time,
        offset,
    })
}

fn date(text: &str, order: Order) -> Option<Date> {
    let lower = text.to_lowercase();
    let named = |names: &[&str], word: &str| {
        names
            .iter()
            .position(|name| word.len() >= 3 && name.starts_with(word))
    };
    let words = lower
        .split(|c: char| c.is_whitespace() || "-/.,年月日".contains(c))
        .filter(|word| !matches!(*word, "" | "of") && named(&DAYS, word).is_none());
    let words: Vec<_> = words.collect();
    let (year, month, day) = match *words.as_slice() {
        [compact] if compact.len() == 8 => {
            (compact.get(..4)?, compact.get(4..6)?, compact.get(6..)?)
        }
        [year, month, day] if year.len() == 4 && year.parse::<u16>().is_ok() => (year, month, day),
        [month, day, year] if named(&MONTHS, month).is_some() => (year, month, day),
        [day, month, year] if named(&MONTHS, month).is_some() || order == Order::DayFirst => {
            (year, month, day)
        }
        [month, day, year] => (year, month, day),
        _ => return None,
    };
    let month =
        named(&MONTHS, month).map_or_else(|| month.parse().ok(), |at| i8::try_from(at + 1).ok())?;
    let day = ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|end| day.strip_suffix(end))
        .unwrap_or(day);
    // A year of two digits could be in either century.
    Date::new(
        year.parse().ok().filter(|_| year.len() == 4)?,
        month,
        day.parse().ok()?,
    )
    .ok()
}
