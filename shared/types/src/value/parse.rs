//! Turns a caller's JSON into typed values, forgiving only what loses nothing.

use super::{Json, Kind, Param, Rule, Value, number};
use crate::{Fault, limits, suggest};
use jiff::civil::{Date, DateTime};
use jiff::{Timestamp, tz::TimeZone};
use serde_json::Map;

/// More than this many faults in one call are of no help to the caller.
const FAULTS: usize = 20;

/// The value of JSON type `wanted` that a string spells. Some clients send every argument as a string.
pub fn coerce(json: &Json, wanted: &str) -> Option<Json> {
    if wanted == "string" {
        return None;
    }
    let text = json.as_str()?;
    let spelled: Json = serde_json::from_str(text).ok()?;
    let fits = match wanted {
        "integer" | "number" => spelled.is_number(),
        "boolean" => spelled.is_boolean(),
        "array" => spelled.is_array(),
        "object" => spelled.is_object() || spelled.is_array(),
        _ => false,
    };
    if fits { Some(spelled) } else { None }
}

/// Reads named values, adding a sentence to `faults` for each that is wrong. Absent ones are left out.
pub fn parse_object<'p>(
    params: impl Iterator<Item = &'p Param> + Clone,
    given: &Map<String, Json>,
    path: &str,
    zone: &TimeZone,
    faults: &mut Vec<Fault>,
) -> Value {
    let names = || params.clone().map(|param| param.code.as_str());
    let what = if path.is_empty() { "argument" } else { "key" };
    for name in given.keys() {
        let is_known = names().any(|known| known == name);
        if !is_known && faults.len() < FAULTS {
            faults.push(Fault::general(suggest::unknown(what, name, names())));
        }
    }
    let mut members = Vec::with_capacity(given.len());
    for param in params.clone() {
        let name = || format!("{path}{}", param.code);
        if let Some(json) = given.get(param.code.as_str())
            && !param.rule.means_absent(json)
        {
            let value = param.rule.parse_nested(json, &name, zone, faults);
            members.push((param.code.clone(), value));
        } else if param.required && param.default.is_none() {
            faults.push(Fault::of(name(), format!("`{}` is required", name())));
        }
    }
    Value::Object(members)
}

impl Rule {
    /// Clients pad the arguments that they do not use with `null` or `""`.
    pub fn means_absent(&self, json: &Json) -> bool {
        json.is_null() || json.as_str() == Some("")
    }

    /// A wrong value adds to `faults`, and is read as empty. `name` is worked out only when it is needed.
    fn parse_nested(
        &self,
        json: &Json,
        name: &dyn Fn() -> String,
        zone: &TimeZone,
        faults: &mut Vec<Fault>,
    ) -> Value {
        match self.parse_and_check(json, name, zone, faults) {
            Ok(value) => value,
            Err(fault) => {
                if faults.len() < FAULTS {
                    faults.push(Fault::of(name(), format!("`{}` {fault}", name())));
                }
                Value::Empty
            }
        }
    }

    /// The error is the value's own fault. Those of its items and members go to `faults`.
    fn parse_and_check(
        &self,
        json: &Json,
        name: &dyn Fn() -> String,
        zone: &TimeZone,
        faults: &mut Vec<Fault>,
    ) -> Result<Value, String> {
        let coerced = coerce(json, self.kind.json_type());
        let json = coerced.as_ref().unwrap_or(json);
        let value = match (&self.kind, json) {
            (Kind::Object(params), Json::Object(given)) => {
                let path = format!("{}.", name());
                parse_object(params.iter(), given, &path, zone, faults)
            }
            // The check below refuses it for its length, so its items are not worth reading.
            (Kind::List(_), Json::Array(items))
                if self.max_length.is_some_and(|most| items.len() > most) =>
            {
                Value::List(vec![Value::Empty; items.len()])
            }
            (Kind::List(rule), Json::Array(items)) => {
                let mut values = Vec::with_capacity(items.len());
                for (position, item) in items.iter().enumerate() {
                    let item_name = || format!("{}[{position}]", name());
                    values.push(rule.parse_nested(item, &item_name, zone, faults));
                }
                Value::List(values)
            }
            (kind, json) => kind.parse(json, zone)?,
        };
        self.check(&value)?;
        Ok(value)
    }
}

impl Kind {
    /// Reads one value, without the rule's bounds. The error completes a sentence that starts with its name.
    pub fn parse(&self, json: &Json, zone: &TimeZone) -> Result<Value, String> {
        let parsed = match (self, json) {
            (Self::Json | Self::QueryPart, json) if depth(json) > limits::JSON_DEPTH => {
                return Err(format!(
                    "must nest at most {} levels deep",
                    limits::JSON_DEPTH
                ));
            }
            (Self::Json, json) => Some(Value::Json(json.to_string())),
            (Self::QueryPart, Json::Object(_)) => {
                // A cursor works for the same query, in whichever order a client writes its keys.
                let mut sorted = json.clone();
                sorted.sort_all_objects();
                Some(Value::Json(sorted.to_string()))
            }
            (kind, Json::String(text)) if kind.is_text() => Some(Value::Text(text.into())),
            (kind, Json::String(text)) if kind.is_number() => {
                number::parse(text.trim()).map(Value::Number)
            }
            (kind, Json::Number(digits)) if kind.is_number() => {
                number::parse(digits.as_str()).map(Value::Number)
            }
            (Self::Boolean, Json::Bool(flag)) => Some(Value::Bool(*flag)),
            (Self::Boolean, Json::String(text)) => text.parse().ok().map(Value::Bool),
            (Self::Date, Json::String(text)) => date(text.trim()).map(Value::Date),
            (Self::Datetime, Json::String(text)) => time(text.trim(), zone)?.map(Value::Time),
            (Self::Reference(_) | Self::User, Json::String(text)) => {
                text.parse().ok().map(Value::Id)
            }
            // Text that is no id becomes the nil id, which nothing has. So the answer is that it is not found.
            (Self::Id, Json::String(text)) => Some(Value::Id(text.parse().unwrap_or_default())),
            _ => None,
        };
        parsed.ok_or_else(|| format!("must be {}", self.expected()))
    }

    /// Reads what a value of this kind is compared with. Against a time, a date stands for its whole day.
    pub fn parse_operand(&self, json: &Json, zone: &TimeZone) -> Result<Value, String> {
        if *self == Self::Datetime
            && let Some(text) = json.as_str()
            && let Some(day) = date(text.trim())
        {
            return Ok(Value::Date(day));
        }
        self.parse(json, zone)
    }

    fn expected(&self) -> &'static str {
        match self {
            Self::Integer => "a whole number",
            Self::Decimal { .. } => "a decimal number of at most 28 digits, such as \"12.50\"",
            Self::Boolean => "true or false",
            Self::Date => "a date as YYYY-MM-DD",
            Self::Datetime => "a time such as 2027-01-31T09:30:00Z",
            Self::Reference(_) => "the id of a record",
            Self::User => "the id of an account or, in a call, its email or `me`",
            Self::List(_) => "an array",
            Self::QueryPart | Self::Object(_) => "an object",
            _ => "a string",
        }
    }
}

/// Refuses a time of day, which `Date`'s own parser would drop.
fn date(text: &str) -> Option<Date> {
    if text.len() > "YYYY-MM-DD".len() {
        return None;
    }
    text.parse().ok()
}

fn time(text: &str, zone: &TimeZone) -> Result<Option<Timestamp>, String> {
    if let Ok(time) = text.parse() {
        return Ok(Some(time));
    }
    if let Some(day) = date(text) {
        return Ok(start_of(day, zone));
    }
    let Ok(local) = text.parse::<DateTime>() else {
        return Ok(None);
    };
    match zone.to_ambiguous_timestamp(local).unambiguous() {
Ok(time) => Ok(Some(time)),
Err(_) => Err("needs an offset such as +01:00, since a change of the clocks skips or repeats that time".to_owned()),
}
}

pub(super) fn start_of(day: Date, zone: &TimeZone) -> Option<Timestamp> {
    zone.to_timestamp(day.into()).ok()
}

fn depth(json: &Json) -> usize {
    match json {
        Json::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Json::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
