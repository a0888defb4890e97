//! Dates and times as people and spreadsheets write them.

use jiff::civil::{Date, Time};
use regex::{Captures, Regex};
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

/// A month or a weekday can be shortened to this many letters.
const SHORTEST_NAME: usize = 3;
/// A year of two digits could be in either century.
const YEAR_DIGITS: usize = 4;

/// Matches a time of day at the end of a text.
static TIME: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = concat!(
        r"(?i)[T\s,]+",
        r"(?<hour>\d{1,2})",
        r"(?<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*",
        r"(?:(?<half>[ap])\.?m\.?)?\s*",
        r"(?<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$",
    );
    Regex::new(pattern).ok()
});

pub fn read(text: &str, order: Order) -> Option<Moment> {
    let Some(found) = TIME.as_ref()?.captures(text) else {
        return Some(Moment {
            date: date(text, order)?,
            time: Time::MIN,
            offset: String::new(),
        });
    };
    let before_time = text.get(..found.get(0)?.start())?;
    let offset = match found.name("zone").map(|zone| zone.as_str()) {
        None => "",
        Some(name) if name.starts_with(char::is_alphabetic) => "Z",
        Some(offset) => offset,
    };
    Some(Moment {
        date: date(before_time, order)?,
        time: time(&found)?,
        offset: offset.into(),
    })
}

fn time(found: &Captures<'_>) -> Option<Time> {
    let mut hour: u8 = found.name("hour")?.as_str().parse().ok()?;
    if let Some(half) = found.name("half") {
        if !(1..=12).contains(&hour) {
            return None;
        }
        hour %= 12;
        if half.as_str().eq_ignore_ascii_case("p") {
            hour += 12;
        }
    }
    let rest = found.name("rest")?.as_str();
    format!("{hour:02}{rest}").parse().ok()
}

fn date(text: &str, order: Order) -> Option<Date> {
    let lowercase = text.to_lowercase();
    let words: Vec<_> = lowercase
        .split(|c: char| c.is_whitespace() || "-/.,年月日".contains(c))
        .filter(|word| !matches!(*word, "" | "of") && position(&DAYS, word).is_none())
        .collect();
    let is_year = |word: &str| word.len() == YEAR_DIGITS && word.parse::<u16>().is_ok();
    let is_month_name = |word| position(&MONTHS, word).is_some();
    match *words.as_slice() {
        [compact] if compact.len() == "20270131".len() => {
            from_parts(compact.get(..4)?, compact.get(4..6)?, compact.get(6..)?)
        }
        [year, month, day] if is_year(year) => from_parts(year, month, day),
        [month, day, year] if is_month_name(month) => from_parts(year, month, day),
        [day, month, year] if is_month_name(month) || order == Order::DayFirst => {
            from_parts(year, month, day)
        }
        [month, day, year] => from_parts(year, month, day),
        _ => None,
    }
}

fn from_parts(year: &str, month: &str, day: &str) -> Option<Date> {
    if year.len() != YEAR_DIGITS {
        return None;
    }
    let month = match position(&MONTHS, month) {
        Some(index) => i8::try_from(index + 1).ok()?,
        None => month.parse().ok()?,
    };
    let day = ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|end| day.strip_suffix(end))
        .unwrap_or(day);
    Date::new(year.parse().ok()?, month, day.parse().ok()?).ok()
}

/// Finds the name that `word` spells or abbreviates.
fn position(names: &[&str], word: &str) -> Option<usize> {
    if word.len() < SHORTEST_NAME {
        return None;
    }
    names.iter().position(|name| name.starts_with(word))
}
