//! Combines two schemas into one, in place of `allOf` and `anyOf`. Neither may have a `$ref` or an `allOf` left.

use aura_types::value::Json;
use serde_json::Map;
use std::collections::HashSet;
use std::mem;

/// The keywords of a schema.
pub type Schema = Map<String, Json>;

/// What both say, as `allOf` does. Where they differ, the first holds.
///
/// Each property of the second goes through `merge_property`, after the first's property of that name or an empty schema.
pub fn merge_keywords(
    mut first: Schema,
    second: Schema,
    merge_property: fn(Schema, Schema) -> Schema,
) -> Schema {
    for (key, theirs) in second {
        let Some(own) = first.get_mut(&key) else {
            first.insert(key, theirs);
            continue;
        };
        match (key.as_str(), own, theirs) {
            ("required", Json::Array(own), Json::Array(theirs)) => unite(own, theirs),
            ("properties", Json::Object(own), Json::Object(theirs)) => {
                for (name, property) in theirs {
                    let known = own.entry(name).or_insert(Json::Null);
                    *known = merge_property(keywords(known.take()), keywords(property)).into();
                }
            }
            _ => {}
        }
    }
    first
}

pub fn both(first: Schema, second: Schema) -> Schema {
    merge_keywords(first, second, both)
}

/// One schema to list for two alternatives. If they are of different types, it is the first.
pub fn either(mut first: Schema, mut second: Schema) -> Schema {
    if let (Some(own), Some(theirs)) = (first.get("type"), second.get("type"))
        && own != theirs
    {
        return first;
    }
    first.retain(|key, own| match second.shift_remove(key) {
        Some(theirs) => widen(key, own, theirs),
        None => is_kept_alone(key),
    });
    for (key, theirs) in second {
        if is_kept_alone(&key) {
            first.insert(key, theirs);
        }
    }
    first
}

/// Whether a keyword is listed though only one of two alternatives has it.
fn is_kept_alone(key: &str) -> bool {
    matches!(key, "type" | "properties")
}

/// Makes the value of a keyword allow what `theirs` allows too. Gives false if it cannot, so that the keyword must go.
fn widen(key: &str, own: &mut Json, theirs: Json) -> bool {
    match (key, own, theirs) {
        ("properties", Json::Object(own), Json::Object(theirs)) => {
            for (name, property) in theirs {
                if let Some(Json::Object(known)) = own.get_mut(&name) {
                    *known = either(mem::take(known), keywords(property));
                } else {
                    own.insert(name, property);
                }
            }
        }
        ("enum", Json::Array(own), Json::Array(theirs)) => unite(own, theirs),
        ("required", Json::Array(own), Json::Array(theirs)) => {
            let theirs: HashSet<Json> = theirs.into_iter().collect();
            own.retain(|name| theirs.contains(name));
        }
        ("items", Json::Object(own), Json::Object(theirs)) => *own = either(mem::take(own), theirs),
        (_, own, theirs) => return *own == theirs,
    }
    true
}

fn unite(own: &mut Vec<Json>, mut theirs: Vec<Json>) {
    let known: HashSet<&Json> = own.iter().collect();
    theirs.retain(|item| !known.contains(item));
    own.append(&mut theirs);
}

/// What is not an object has none.
pub fn keywords(schema: Json) -> Schema {
    match schema {
        Json::Object(keywords) => keywords,
        _ => Schema::new(),
    }
}
