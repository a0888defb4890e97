//! Turns a caller's JSON into typed values, forgiving only what loses nothing.

use super::{Json, Kind, Param, Rule, Value, number};
use crate::{limits, suggest};
use jiff::civil::{Date, DateTime};
use jiff::{Timestamp, tz::TimeZone};
use serde_json::Map;

/// More than this many faults in one call are of no help to the caller.
const FAULTS: usize = 20;

/// The value of JSON type `wanted` that a string spells. Some clients send every argument as a string.
pub fn coerce(json: &Json, wanted: &str) -> Option<Json> {
    let text = json.as_str().filter(|_| wanted != "string")?;
    let spelled: Json = serde_json::from_str(text).ok()?;
    let fits = match wanted {
        "integer" | "number" => spelled.is_number(),
        "boolean" => spelled.is_boolean(),
        "array" => spelled.is_array(),
        "object" => spelled.is_object() || spelled.is_array(),
        _ => false,
    };
    fits.then_some(spelled)
}

/// Reads named values, adding a sentence to `faults` for each that is wrong. Absent ones are left out.
pub fn parse_object<'p>(
    params: impl Iterator<Item = &'p Param> + Clone,
    given: &Map<String, Json>,
    path: &str,
    zone: &TimeZone,
    faults: &mut Vec<String>,
) -> Value {
    let names = || params.clone().map(|param| param.code.as_str());
    for name in given
        .keys()
        .filter(|name| !names().any(|known| known == *name))
    {
        if faults.len() < FAULTS {
            faults.push(suggest::unknown(
                if path.is_empty() { "argument" } else { "key" },
                name,
                names(),
            ));
        }
    }
    let mut members = Vec::with_capacity(given.len());
    for param in params.clone() {
        let name = || format!("{path}{}", param.code);
        match given
            .get(param.code.as_str())
            .filter(|json| !param.rule.means_absent(json))
        {
            Some(json) => members.push((
                param.code.clone(),
                param.rule.parse_nested(json, &name, zone, faults),
            )),
            None if param.required && param.default.is_none() => {
                faults.push(format!("`{}` is required", name()))
            }
            None => {}
        }
    }
    Value::Object(members)
}

impl Rule {
    /// Clients pad the arguments that they do not use with `null` or `""`.
    pub fn means_absent(&self, json: &Json) -> bool {
        json.is_null() || (json.as_str() == Some("") && self.kind != Kind::Operand)
    }

    fn parse_nested(
        &self,
        json: &Json,
        name: &dyn Fn() -> String,
        zone: &TimeZone,
        faults: &mut Vec<String>,
    ) -> Value {
        let coerced = coerce(json, self.kind.json_type());
        let parsed = match (&self.kind, coerced.as_ref().unwrap_or(json)) {
            (Kind::Object(params), Json::Object(given)) => Ok(parse_object(
                params.iter(),
                given,
                &format!("{}.", name()),
                zone,
                faults,
            )),
            (Kind::List(_), Json::Array(items))
                if self.max_length.is_some_and(|most| items.len() > most) =>
            {
                Ok(Value::List(vec![Value::Empty; items.len()]))
            }
            (Kind::List(rule), Json::Array(items)) => {
                let item = |(at, json)| {
                    rule.parse_nested(json, &|| format!("{}[{at}]", name()), zone, faults)
                };
                Ok(Value::List(items.iter().enumerate().map(item).collect()))
            }
            (kind, json) => kind.parse(json, zone),
        };
        parsed
            .and_then(|value| self.check(&value).map(|()| value))
            .unwrap_or_else(|fault| {
                if faults.len() < FAULTS {
                    faults.push(format!("`{}` {fault}", name()));
                }
                Value::Empty
            })
    }
}

impl Kind {
    /// Reads one value, without the rule's bounds. The error completes a sentence that starts with its name.
    pub fn parse(&self, json: &Json, zone: &TimeZone) -> Result<Value, String> {
        let parsed = match (self, json) {
            (Self::Json | Self::Operand, json) if depth(json) > limits::JSON_DEPTH => {
                return Err(format!(
                    "must nest at most {} levels deep",
                    limits::JSON_DEPTH
                ));
            }
            (Self::Json | Self::Operand, json) => Some(Value::Json(json.to_string())),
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
            (Self::Id, Json::String(text)) => Some(Value::Id(text.parse().unwrap_or_default())),
            _ => None,
        };
        parsed.ok_or_else(|| format!("must be {}", self.expected()))
    }

    /// Reads what a value of this kind is compared with. Against a time, a date stands for its whole day.
    pub fn parse_operand(&self, json: &Json, zone: &TimeZone) -> Result<Value, String> {
        let day = json
            .as_str()
            .filter(|_| *self == Self::Datetime)
            .and_then(|text| date(text.trim()));
        day.map_or_else(|| self.parse(json, zone), |day| Ok(Value::Date(day)))
    }

    fn expected(&self) -> &'static str {
        match self {
            Self::Integer => "a whole number",
            Self::Decimal { .. } => "a decimal number of at most 28 digits, such as \"12.50\"",
            Self::Boolean => "true or false",
            Self::Date => "a date as YYYY-MM-DD",
            Self::Datetime => "a time such as 2027-01-31T09:30:00Z",
            Self::Reference(_) => "the id of a record",
            Self::User => "the id of an account",
            Self::List(_) => "an array",
            Self::Object(_) => "an object",
            _ => "a string",
        }
    }
}

/// Refuses a time of day, which `Date`'s own parser would drop.
fn date(text: &str) -> Option<Date> {
    text.parse()
        .ok()
        .filter(|_| text.len() <= "YYYY-MM-DD".len())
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
    let unclear = |_| {
        "needs an offset such as +01:00, since a change of the clocks skips or repeats that time"
            .to_owned()
    };
    zone.to_ambiguous_timestamp(local)
        .unambiguous()
        .map(Some)
        .map_err(unclear)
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
