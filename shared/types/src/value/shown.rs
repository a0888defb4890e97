//! How a value is written as JSON for callers.

use super::{Json, Kind, Value};
use rust_decimal::Decimal;
use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

pub struct Shown<'a> {
    pub(super) value: &'a Value,
    pub(super) kind: &'a Kind,
}

impl Shown<'_> {
    /// For a sentence, where text needs no quotes.
    pub fn text(&self) -> String {
        match self.json() {
            Json::Null => String::new(),
            Json::String(text) => text,
            other => other.to_string(),
        }
    }

    pub fn json(&self) -> Json {
        serde_json::to_value(self).unwrap_or_default()
    }
}

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let kind = self.kind;
        match self.value {
            Value::Empty => serializer.serialize_none(),
            Value::Bool(flag) => flag.serialize(serializer),
            Value::Number(number) => serialize_number(number, kind, serializer),
            Value::Text(text) => text.serialize(serializer),
            Value::Date(date) => date.serialize(serializer),
            Value::Time(time) => time.serialize(serializer),
            Value::Id(id) => id.serialize(serializer),
            Value::Json(text) => {
                let raw: &RawValue = serde_json::from_str(text).map_err(S::Error::custom)?;
                raw.serialize(serializer)
            }
            Value::List(items) => serializer.collect_seq(items.iter().map(|item| item.shown(kind))),
            Value::Object(members) => {
                let shown = members
                    .iter()
                    .map(|(name, member)| (name, member.shown(kind)));
                serializer.collect_map(shown)
            }
        }
    }
}

/// An integer is a JSON number. A decimal is a string, with as many places as its field declares.
fn serialize_number<S: Serializer>(
    number: &Decimal,
    kind: &Kind,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match kind {
        Kind::Integer if number.scale() == 0 => number.mantissa().serialize(serializer),
        Kind::Decimal { scale: Some(scale) } if number.scale() < *scale => {
            // `Decimal`'s own padding panics past 32 characters.
            let point = if number.scale() == 0 { "." } else { "" };
            let zeros = (*scale - number.scale()) as usize;
            serializer.collect_str(&format_args!("{number}{point}{:0<zeros$}", ""))
        }
        _ => serializer.collect_str(number),
    }
}
