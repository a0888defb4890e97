//! Values in SQL. A number is a whole count of its smallest steps, so that sums are exact, and a time is in nanoseconds.

use super::models::Kind;
use jiff::Timestamp;
use rusqlite::types::Value as Cell;
use serde_json::{Value, json};

/// An average has this many decimal places, and no other number has more.
const MOST_PLACES: u32 = 6;

/// An SQL expression.
#[derive(Clone)]
pub struct Term {
    pub sql: String,
    pub kind: Kind,
}

impl Term {
    pub fn new(sql: impl Into<String>, kind: Kind) -> Self {
        Self {
            sql: sql.into(),
            kind,
        }
    }

    /// A value for a field of `kind`. A number keeps the places that it is written with, and a day stays a day.
    pub fn literal(value: &Value, kind: Kind) -> Self {
        let text = match value {
            Value::Null => return Self::new("NULL", kind),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        match kind {
            Kind::Number { .. } => {
                let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction);
                let places = fraction.len() as u32;
                let steps: i64 = text.replace('.', "").parse().unwrap();
                Self::new(format!("({steps})"), Kind::Number { places })
            }
            Kind::Boolean => Self::new(text, kind),
            Kind::Datetime => match text.parse::<Timestamp>() {
                Ok(time) => Self::new(time.as_nanosecond().to_string(), kind),
                Err(_) => Self::literal(value, Kind::Date),
            },
            _ => Self::new(format!("'{text}'"), kind),
        }
    }

    pub fn places(&self) -> u32 {
        match self.kind {
            Kind::Number { places } => places,
            other => panic!("{other:?} is no number"),
        }
    }

    pub fn with_places(&self, places: u32) -> String {
        format!("({} * {})", self.sql, 10_i64.pow(places - self.places()))
    }

    /// What is the same for equal values.
    pub fn identity(&self) -> String {
        match self.kind {
            Kind::Email => format!("lower({})", self.sql),
            _ => self.sql.clone(),
        }
    }

    /// What puts values in order.
    pub fn rank(&self) -> String {
        if self.kind.is_text() {
            format!("lower({})", self.sql)
        } else {
            self.sql.clone()
        }
    }

    /// The day of a date or a time, in a zone that is so far ahead of UTC.
    pub fn day(&self, minutes_ahead: i32) -> Self {
        if self.kind == Kind::Date {
            return self.clone();
        }
        let seconds = format!("{} / 1000000000", self.sql);
        let day = format!("date({seconds}, 'unixepoch', '{minutes_ahead} minutes')");
        Self::new(day, Kind::Date)
    }

    /// Of a day.
    pub fn period(&self, period: &str) -> Self {
        let day = &self.sql;
        let sql = match period {
            "year" => format!("strftime('%Y', {day})"),
            "quarter" => format!("(strftime('%Y-Q', {day}) || ((strftime('%m', {day}) + 2) / 3))"),
            "month" => format!("strftime('%Y-%m', {day})"),
            "week" => format!("strftime('%G-W%V', {day})"),
            _ => day.clone(),
        };
        Self::new(sql, Kind::String)
    }

    /// An empty operand counts as zero.
    pub fn arithmetic(&self, operator: &str, other: &Self) -> Self {
        let [a, b] =
            [self, other].map(|term| Self::new(format!("coalesce({}, 0)", term.sql), term.kind));
        if operator == "multiply" {
            let places = a.places() + b.places();
            return Self::new(format!("({} * {})", a.sql, b.sql), Kind::Number { places });
        }
        let places = a.places().max(b.places());
        let sign = if operator == "add" { '+' } else { '-' };
        let sql = format!(
            "({} {sign} {})",
            a.with_places(places),
            b.with_places(places)
        );
        Self::new(sql, Kind::Number { places })
    }

    pub fn aggregate(&self, function: &str) -> Self {
        let sql = &self.sql;
        match function {
            "count" => Self::new(format!("count({sql})"), Kind::INTEGER),
            "count_distinct" => Self::new(
                format!("count(DISTINCT {})", self.identity()),
                Kind::INTEGER,
            ),
            "sum" => Self::new(format!("coalesce(sum({sql}), 0)"), self.kind),
            "avg" => self.average(),
            // The text goes along behind what puts it in order.
            _ if self.kind.is_text() => {
                let both = format!("{function}(lower({sql}) || char(1) || {sql})");
                let text = format!("substr({both}, instr({both}, char(1)) + 1)");
                Self::new(text, self.kind)
            }
            _ => Self::new(format!("{function}({sql})"), self.kind),
        }
    }

    /// It rounds halves up, and takes that back where a half has gone to an odd number.
    fn average(&self) -> Self {
        let sum = format!("sum({})", self.with_places(MOST_PLACES));
        let count = format!("count({})", self.sql);
        let raised = format!("(2 * abs({sum}) + {count})");
        let went_to_odd = format!("({raised} % (4 * {count}) = 2 * {count})");
        let sql = format!("(sign({sum}) * ({raised} / (2 * {count}) - {went_to_odd}))");
        let places = MOST_PLACES;
        Self::new(sql, Kind::Number { places })
    }

    /// Whether a condition holds. It is never `NULL`, as Aura has no third truth value.
    pub fn meets(&self, op: &str, operands: &[Self], minutes_ahead: i32) -> String {
        let versus = |sign, operand| self.compared(sign, operand, minutes_ahead);
        let sql = match (op, operands) {
            ("is_null", _) => format!("{} IS NULL", self.sql),
            ("not_null", _) => format!("{} IS NOT NULL", self.sql),
            ("ne" | "not_in", _) => format!("NOT {}", self.meets("in", operands, minutes_ahead)),
            ("eq" | "in", _) => {
                let each: Vec<_> = operands.iter().map(|other| versus("=", other)).collect();
                each.join(" OR ")
            }
            ("lt", [other]) => versus("<", other),
            ("lte", [other]) => versus("<=", other),
            ("gt", [other]) => versus(">", other),
            ("gte", [other]) => versus(">=", other),
            ("between", [low, high]) => format!("{} AND {}", versus(">=", low), versus("<=", high)),
            ("contains", [part]) => format!("instr({}, {}) > 0", self.rank(), part.rank()),
            ("starts_with", [part]) => format!("instr({}, {}) = 1", self.rank(), part.rank()),
            ("same_month", [other]) => {
                let [a, b] = [self, other].map(|term| term.day(minutes_ahead).sql);
                format!("strftime('%m', {a}) = strftime('%m', {b})")
            }
            _ => panic!("`{op}` has no SQL"),
        };
        format!("coalesce({sql}, FALSE)")
    }

    fn compared(&self, sign: &str, other: &Self, minutes_ahead: i32) -> String {
        let [a, b] = [self, other].map(|term| {
            if term.kind.is_number() {
                term.with_places(self.places().max(other.places()))
            } else if term.kind.is_time() && self.kind != other.kind {
                term.day(minutes_ahead).sql
            } else if sign == "=" {
                term.identity()
            } else {
                term.rank()
            }
        });
        format!("{a} {sign} {b}")
    }

    /// One of its results, as Aura shows it.
    pub fn shown(&self, cell: Cell) -> Value {
        match (self.kind, cell) {
            (_, Cell::Null) => Value::Null,
            (Kind::INTEGER, Cell::Integer(number)) => json!(number),
            (Kind::Number { places }, Cell::Integer(steps)) => {
                let sign = if steps < 0 { "-" } else { "" };
                let whole = steps.abs() / 10_i64.pow(places);
                let fraction = steps.abs() % 10_i64.pow(places);
                let width = places as usize;
                json!(format!("{sign}{whole}.{fraction:0width$}"))
            }
            (Kind::Boolean, Cell::Integer(flag)) => json!(flag == 1),
            (Kind::Datetime, Cell::Integer(nanoseconds)) => {
                json!(Timestamp::from_nanosecond(nanoseconds.into()).unwrap())
            }
            (Kind::Json, Cell::Text(text)) => serde_json::from_str(&text).unwrap(),
            (_, Cell::Text(text)) => json!(text),
            (kind, cell) => panic!("{cell:?} is no {kind:?}"),
        }
    }
}
