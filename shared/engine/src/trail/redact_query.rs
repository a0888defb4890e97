//! Takes the operands of sensitive fields out of a caller's query, at any depth.
//!
//! The query may be a wrong one. So an operand is kept only if its field is known not to be sensitive.

use super::redacted::{REDACTED, Unknown};
use aura_catalog::{Added, Catalog, Model};
use aura_types::value::{Json, coerce};
use serde_json::Map;

/// The keys whose values are names, or a number of rows.
const NAMING_KEYS: [&str; 9] = [
    "field",
    "op",
    "other_field",
    "model",
    "by",
    "as",
    "fields",
    "sort",
    "limit",
];

/// `arguments` are all those of a call of `list:` or `get:` on `model`.
pub fn part(
    catalog: &Catalog,
    model: &Model,
    added: Added,
    given: &Json,
    arguments: &Json,
) -> Json {
    let walk = Walk { catalog };
    match added {
        Added::Where | Added::Include => walk.conditions(Names::Record(model), given),
        Added::Having => walk.conditions(Names::Group(model, arguments), given),
        Added::Aggregates => aggregates(given),
        _ => without_objects(given),
    }
}

fn aggregates(given: &Json) -> Json {
    match spelled(given) {
        Json::Object(named) => {
            let each = named.into_iter();
            each.map(|(name, one)| (name, aggregate(&one))).collect()
        }
        other => without_objects(&other),
    }
}

/// Under any key but a function or an operation, there may be a condition on what is to be counted.
fn aggregate(given: &Json) -> Json {
    match given {
        Json::Object(members) => {
            let mut kept = Map::new();
            let mut unknown = Unknown::default();
            for (key, operand) in members {
                if aura_compiler::is_key_of_aggregate(key) {
                    kept.insert(key.clone(), aggregate(operand));
                } else {
                    unknown.add(key, &mut kept);
                }
            }
            unknown.finish(&mut kept);
            kept.into()
        }
        Json::Array(items) => items.iter().map(aggregate).collect(),
        name => without_objects(name),
    }
}

/// What the `field` of a condition names.
#[derive(Clone, Copy)]
enum Names<'n> {
    Record(&'n Model),
    /// A column of the groups that these arguments ask for.
    Group(&'n Model, &'n Json),
    Unknown,
}

struct Walk<'c> {
    catalog: &'c Catalog,
}

impl Walk<'_> {
    /// A condition, what a `has` or an `include` holds, or a list of such.
    fn conditions(&self, names: Names<'_>, given: &Json) -> Json {
        match &spelled(given) {
            Json::Null => Json::Null,
            Json::Array(items) => items
                .iter()
                .map(|item| self.conditions(names, item))
                .collect(),
            Json::Object(members) => self.members(names, members).into(),
            _ => REDACTED.into(),
        }
    }

    fn members(&self, names: Names<'_>, members: &Map<String, Json>) -> Map<String, Json> {
        let text = |key| members.get(key).and_then(Json::as_str);
        let referrers = text("model").and_then(|code| self.catalog.model_named(code));
        let inner = referrers.map_or(Names::Unknown, Names::Record);
        // A condition beside a `model` is misplaced, and is meant for that model.
        let names = match text("model") {
            Some(_) => inner,
            None => names,
        };
        let is_safe = text("field").is_some_and(|field| self.is_safe(names, field));
        let mut kept = Map::new();
        let mut unknown = Unknown::default();
        for (key, given) in members {
            let value = match key.as_str() {
                "value" | "values" if is_safe || given.is_null() => without_objects(given),
                "value" | "values" => REDACTED.into(),
                "any" | "all" | "not" | "has" => self.conditions(names, given),
                "where" => self.conditions(inner, given),
                key if NAMING_KEYS.contains(&key) => without_objects(given),
                key => {
                    unknown.add(key, &mut kept);
                    continue;
                }
            };
            kept.insert(key.clone(), value);
        }
        unknown.finish(&mut kept);
        kept
    }

    fn is_safe(&self, names: Names<'_>, name: &str) -> bool {
        match names {
            Names::Record(model) => self.is_safe_path(model, name),
            Names::Group(model, arguments) => {
                let aggregates = arguments.get(Added::Aggregates.name()).map(spelled);
                match aggregates.as_ref().and_then(|named| named.get(name)) {
                    Some(aggregate) => self.is_safe_aggregate(model, aggregate),
                    None => self.is_safe_path(model, name.split(':').next().unwrap_or(name)),
                }
            }
            Names::Unknown => false,
        }
    }

    fn is_safe_aggregate(&self, model: &Model, part: &Json) -> bool {
        let is_safe = |inner| self.is_safe_aggregate(model, inner);
        match part {
            Json::String(name) if model.field(name).is_err() && name == "count" => true,
            Json::String(path) => self.is_safe_path(model, path),
            Json::Array(items) => items.iter().all(is_safe),
            Json::Object(members) => members.values().all(is_safe),
            Json::Null | Json::Bool(_) | Json::Number(_) => true,
        }
    }

    fn is_safe_path(&self, model: &Model, path: &str) -> bool {
        model
            .field_at_end(&self.catalog.models, path)
            .is_some_and(|field| !field.param.sensitive)
    }
}

/// An object where a name or a value belongs may be a misplaced condition.
fn without_objects(given: &Json) -> Json {
    match spelled(given) {
        Json::Array(items) => items.iter().map(without_objects).collect(),
        Json::Object(_) => REDACTED.into(),
        name => name,
    }
}

fn spelled(given: &Json) -> Json {
    coerce(given, "object").unwrap_or_else(|| given.clone())
}
