//! Reads a cell as its column's type. Where a spelling has two readings, the rest of the file decides, or nothing does.

use super::date::{self, Order};
use super::loose;
use super::number::{self, Mark};
use aura_core::Column;
use jiff::civil::Time;
use serde_json::Value as Json;
use std::collections::BTreeSet;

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
            "integer" | "decimal" => {
                self.marks.extend(only(
                    [Mark::Point, Mark::Comma]
                        .into_iter()
                        .filter(|mark| number::read(text, *mark).is_some()),
                ));
                self.currencies.extend(number::currency(text));
            }
            "date" | "datetime" => {
                self.orders.extend(only(
                    [Order::DayFirst, Order::MonthFirst]
                        .into_iter()
                        .filter(|order| date::read(text, *order).is_some()),
                ));
            }
            _ => {}
        }
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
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
        let Json::String(whole) = cell else {
            let is_text = matches!(self.column.kind.as_str(), "string" | "text" | "enum");
            return Ok(if is_text && cell.is_number() {
                cell.to_string().into()
            } else {
                cell.clone()
            });
        };
        let (text, is_csv) = (whole.trim(), self.separator.is_some());
        Ok(match self.column.kind.as_str() {
            "integer" | "decimal" => self.number(text)?.into(),
            "date" | "datetime" if !text.is_empty() => self.moment(text)?.into(),
            "boolean" => match text.to_lowercase().as_str() {
                "true" | "yes" | "y" | "t" | "1" | "on" | "x" => true.into(),
                "false" | "no" | "n" | "f" | "0" | "off" => false.into(),
                _ => text.into(),
            },
            "enum" => {
                let (choices, text) = (
                    self.column.choices.iter().map(|choice| choice.as_str()),
                    unguarded(whole),
                );
                let alike = |same: &dyn Fn(&str) -> bool| {
                    only(choices.clone().filter(|choice| same(choice)))
                };
                let is_wordy = text
                    .chars()
                    .all(|c| c.is_alphanumeric() || " _-".contains(c))
                    && !text.starts_with('-');
                alike(&|choice| choice.to_lowercase() == text.to_lowercase())
                    .or_else(|| alike(&|choice| is_wordy && loose(choice) == loose(text)))
                    .unwrap_or(text)
                    .into()
            }
            "json" | "list" if is_csv => serde_json::from_str(unguarded(whole))
                .map_err(|error| format!("is not JSON: {error}"))?,
            _ if is_csv => unguarded(whole).into(),
            _ => cell.clone(),
        })
    }

    fn decided<T: Copy>(&self, view: impl Fn(&Conventions) -> &BTreeSet<T>) -> Option<Option<T>> {
        self.conventions
            .iter()
            .map(|conventions| view(conventions))
            .find(|seen| !seen.is_empty())
            .map(|seen| only(seen.iter().copied()))
    }

    fn number(&self, text: &str) -> Result<String, String> {
        let [given, own, _] = self.conventions;
        if number::currency(text).is_some() && own.currencies.len() > 1 {
            return Err(format!(
                "`{text}` is in one of several currencies in this column"
            ));
        }
        if text
            .to_uppercase()
            .split_once("E+")
            .is_some_and(|(digits, power)| {
                power
                    .parse()
                    .is_ok_and(|power: usize| power > 10 && power + 2 > digits.len())
            })
        {
            return Err(format!(
                "`{text}` has lost its last digits to a spreadsheet. Format the column as a plain number, and save it again"
            ));
        }
        let stated = only(given.marks.iter());
        let [point, comma] = [Mark::Point, Mark::Comma].map(|mark| {
            number::read(text, mark).filter(|_| stated.is_none_or(|stated| *stated == mark))
        });
        let (Some(point), Some(comma)) = (&point, &comma) else {
            return Ok(point.or(comma).unwrap_or(text.into()));
        };
        let takes_three_places =
            self.column.kind == "decimal" && self.column.scale.is_none_or(|scale| scale >= 3);
        let mark = self
            .decided(|conventions| &conventions.marks)
            .unwrap_or_else(|| match text.contains('.') {
                // A file with commas between its cells, or of JSON, groups thousands with commas.
                true => (takes_three_places && self.separator.is_none_or(|it| it == b','))
                    .then_some(Mark::Point),
                false => {
                    (!takes_three_places && self.separator == Some(b',')).then_some(Mark::Point)
                }
            });
        match mark {
            Some(Mark::Comma) => Ok(comma.clone()),
            _ if mark.is_some() || point == comma => Ok(point.clone()),
            _ => Err(format!(
                "`{text}` is ambiguous: it could be {point} or {comma}. Say which with --decimal point or --decimal comma"
            )),
        }
    }

    fn moment(&self, text: &str) -> Result<String, String> {
        let stated = only(self.conventions[0].orders.iter());
        let [day, month] = [Order::DayFirst, Order::MonthFirst]
            .map(|order| date::read(text, order).filter(|_| stated.is_none_or(|it| *it == order)));
        // Nobody writes the month first with dots.
        let order = self.decided(|conventions| &conventions.orders).unwrap_or(
            text.get(..3)
                .is_some_and(|start| start.contains('.'))
                .then_some(Order::DayFirst),
        );
        let moment = match (day, month, order) {
            (Some(day), Some(month), None) if day.date != month.date => {
                let (day, month) = (day.date, month.date);
                return Err(format!(
                    "`{text}` is ambiguous: it could be {day} or {month}. Say which with --dates dmy or --dates mdy"
                ));
            }
            (_, Some(moment), Some(Order::MonthFirst))
            | (Some(moment), ..)
            | (_, Some(moment), _) => moment,
            (None, None, _) => {
                return Err(format!(
                    "`{text}` is not a date with a year of four digits, such as 2027-01-31"
                ));
            }
        };
        match (self.column.kind.as_str(), moment.time == Time::MIN) {
            ("date", true) => Ok(moment.date.to_string()),
            ("date", false) => Err(format!(
                "`{text}` has a time of day, which a date would lose"
            )),
            _ => Ok(format!("{}T{}{}", moment.date, moment.time, moment.offset)),
        }
    }
}

/// Whether a spreadsheet would run `text` as a formula, or an import would trim it.
fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) || text != text.trim()
}

/// `text` as a cell. An apostrophe before it keeps it text, and an import takes that off again.
pub fn guarded(text: &str) -> String {
    if needs_guard(text) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|text| needs_guard(text))
        .unwrap_or(cell.trim())
}
