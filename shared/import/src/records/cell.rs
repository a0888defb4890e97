//! Reads a cell as its column's type. Where a spelling has two readings, the rest of the file decides, or nothing does.

use super::date::{self, Moment, Order};
use super::guard::unguarded;
use super::loose;
use super::number::{self, Mark};
use aura_core::tools::imports::Column;
use jiff::civil::Time;
use serde_json::Value as Json;
use std::collections::BTreeSet;

/// A spreadsheet writes a number in scientific notation once its power of ten is above this.
const LARGEST_PLAIN_POWER: usize = 10;

/// What the cells with just one reading have shown, or what the person has said.
#[derive(Clone, Default)]
pub struct Conventions {
    pub marks: BTreeSet<Mark>,
    pub orders: BTreeSet<Order>,
    currencies: BTreeSet<char>,
}

impl Conventions {
    pub fn given(mark: Option<Mark>, order: Option<Order>) -> Self {
        Self {
            marks: mark.into_iter().collect(),
            orders: order.into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn learn(&mut self, column: &Column, cell: &Json) {
        let Some(text) = cell.as_str().map(str::trim) else {
            return;
        };
        match column.kind.as_str() {
            "integer" | "decimal" => self.learn_number(text),
            "date" | "datetime" => self.learn_date(text),
            _ => {}
        }
    }

    fn learn_number(&mut self, text: &str) {
        let marks = [Mark::Point, Mark::Comma].into_iter();
        if let Some(mark) = only(marks.filter(|mark| number::read(text, *mark).is_some())) {
            self.marks.insert(mark);
        }
        if let Some(currency) = number::currency(text) {
            self.currencies.insert(currency);
        }
    }

    fn learn_date(&mut self, text: &str) {
        let orders = [Order::DayFirst, Order::MonthFirst].into_iter();
        if let Some(order) = only(orders.filter(|order| date::read(text, *order).is_some())) {
            self.orders.insert(order);
        }
    }
}

/// The item, if there is exactly one.
fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    match items.next() {
        Some(_) => None,
        None => Some(first),
    }
}

/// What is known of one convention, such as the decimal mark.
enum Evidence<T> {
    Absent,
    Conflicting,
    Shows(T),
}

/// How to read one column.
pub struct Reading<'a> {
    pub column: &'a Column,
    /// None for JSON Lines.
    pub separator: Option<u8>,
    /// The person's, the column's own and the file's. The first that has a view decides.
    pub conventions: [&'a Conventions; 3],
}

impl Reading<'_> {
    /// What is plainly not of the type is passed on as it is, for the command to refuse in its own words.
    pub fn read(&self, cell: &Json) -> Result<Json, String> {
        let kind = self.column.kind.as_str();
        let Json::String(whole) = cell else {
            if cell.is_number() && matches!(kind, "string" | "text" | "enum") {
                return Ok(cell.to_string().into());
            }
            return Ok(cell.clone());
        };
        let text = whole.trim();
        let is_csv = self.separator.is_some();
        Ok(match kind {
            "integer" | "decimal" => self.number(text)?.into(),
            "date" | "datetime" if !text.is_empty() => self.date_or_time(text)?.into(),
            "boolean" => boolean(text),
            "enum" => self.choice(unguarded(whole)).into(),
            "json" | "list" if is_csv => serde_json::from_str(unguarded(whole))
                .map_err(|error| format!("is not JSON: {error}"))?,
            _ if is_csv => unguarded(whole).into(),
            _ => cell.clone(),
        })
    }

    /// The one choice that `text` spells in another case or with other spacing, or else `text` itself.
    fn choice<'t>(&'t self, text: &'t str) -> &'t str {
        let choices = || self.column.choices.iter().map(|choice| choice.as_str());
        let lowercase = text.to_lowercase();
        if let Some(choice) = only(choices().filter(|choice| choice.to_lowercase() == lowercase)) {
            return choice;
        }
        // Other marks carry meaning, as in `A+` and `-1`.
        let is_wordy = text
            .chars()
            .all(|c| c.is_alphanumeric() || " _-".contains(c))
            && !text.starts_with('-');
        if !is_wordy {
            return text;
        }
        only(choices().filter(|choice| loose(choice) == loose(text))).unwrap_or(text)
    }

    /// The person's word comes first, then the column's cells, and then the rest of the file.
    fn evidence<T: Copy + Ord>(
        &self,
        seen_in: impl Fn(&Conventions) -> &BTreeSet<T>,
    ) -> Evidence<T> {
        for conventions in self.conventions {
            let seen = seen_in(conventions);
            match seen.first() {
                Some(one) if seen.len() == 1 => return Evidence::Shows(*one),
                Some(_) => return Evidence::Conflicting,
                None => {}
            }
        }
        Evidence::Absent
    }

    fn number(&self, text: &str) -> Result<String, String> {
        let [given, of_column, _] = self.conventions;
        if number::currency(text).is_some() && of_column.currencies.len() > 1 {
            return Err(format!(
                "`{text}` is in one of several currencies in this column"
            ));
        }
        if has_lost_digits(text) {
            return Err(format!(
                "`{text}` has lost its last digits to a spreadsheet. \
                 Format the column as a plain number, and save it again"
            ));
        }
        let stated = only(given.marks.iter().copied());
        let read = |mark| match stated {
            Some(stated) if stated != mark => None,
            _ => number::read(text, mark),
        };
        match (read(Mark::Point), read(Mark::Comma)) {
            (None, None) => Ok(text.into()),
            (Some(number), None) | (None, Some(number)) => Ok(number),
            (Some(point), Some(comma)) => match self.decimal_mark(text) {
                Some(Mark::Point) => Ok(point),
                Some(Mark::Comma) => Ok(comma),
                None if point == comma => Ok(point),
                None => Err(format!(
                    "`{text}` is ambiguous: it could be {point} or {comma}. \
                     Say which with --decimal point or --decimal comma"
                )),
            },
        }
    }

    /// The mark for a number that can be read both ways, such as `1.500`.
    fn decimal_mark(&self, text: &str) -> Option<Mark> {
        match self.evidence(|conventions| &conventions.marks) {
            Evidence::Shows(mark) => Some(mark),
            Evidence::Absent if self.is_likely_point(text) => Some(Mark::Point),
            Evidence::Absent | Evidence::Conflicting => None,
        }
    }

    /// A file with commas between its cells, or of JSON, groups thousands with commas.
    fn is_likely_point(&self, text: &str) -> bool {
        let takes_three_places =
            self.column.kind == "decimal" && self.column.scale.is_none_or(|scale| scale >= 3);
        if text.contains('.') {
            takes_three_places && matches!(self.separator, None | Some(b','))
        } else {
            !takes_three_places && self.separator == Some(b',')
        }
    }

    fn date_or_time(&self, text: &str) -> Result<String, String> {
        let Moment { date, time, offset } = self.moment(text)?;
        if self.column.kind != "date" {
            Ok(format!("{date}T{time}{offset}"))
        } else if time == Time::MIN {
            Ok(date.to_string())
        } else {
            Err(format!(
                "`{text}` has a time of day, which a date would lose"
            ))
        }
    }

    fn moment(&self, text: &str) -> Result<Moment, String> {
        let [given, ..] = self.conventions;
        let stated = only(given.orders.iter().copied());
        let read = |order| match stated {
            Some(stated) if stated != order => None,
            _ => date::read(text, order),
        };
        match (read(Order::DayFirst), read(Order::MonthFirst)) {
            (None, None) => Err(format!(
                "`{text}` is not a date with a year of four digits, such as 2027-01-31"
            )),
            (Some(moment), None) | (None, Some(moment)) => Ok(moment),
            (Some(day_first), Some(month_first)) => match self.date_order(text) {
                Some(Order::DayFirst) => Ok(day_first),
                Some(Order::MonthFirst) => Ok(month_first),
                None if day_first.date == month_first.date => Ok(day_first),
                None => Err(format!(
                    "`{text}` is ambiguous: it could be {} or {}. \
                     Say which with --dates dmy or --dates mdy",
                    day_first.date, month_first.date
                )),
            },
        }
    }

    /// The order for a date that can be read both ways, such as `01/02/2027`.
    fn date_order(&self, text: &str) -> Option<Order> {
        // Nobody writes the month first with dots.
        let has_dots = text
            .get(.."31.".len())
            .is_some_and(|start| start.contains('.'));
        match self.evidence(|conventions| &conventions.orders) {
            Evidence::Shows(order) => Some(order),
            Evidence::Absent if has_dots => Some(Order::DayFirst),
            Evidence::Absent | Evidence::Conflicting => None,
        }
    }
}

fn boolean(text: &str) -> Json {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "y" | "t" | "1" | "on" | "x" => true.into(),
        "false" | "no" | "n" | "f" | "0" | "off" => false.into(),
        _ => text.into(),
    }
}

/// Whether a spreadsheet has shortened a long number, as in `1.23457E+15`.
fn has_lost_digits(text: &str) -> bool {
    let text = text.to_uppercase();
    let Some((mantissa, power)) = text.split_once("E+") else {
        return false;
    };
    let Ok(power) = power.parse::<usize>() else {
        return false;
    };
    // A whole mantissa has one digit, a point, and a further digit for each power of ten.
    power > LARGEST_PLAIN_POWER && mantissa.len() < power.saturating_add("1.".len())
}
