//! Combines converted schemas, in place of `allOf`, `oneOf` and `nullable`.

use super::keywords::Schema;
use crate::text::shortened;
use aura_core::catalog::merge_keywords;
use aura_core::json::{list, text};
use serde_json::{Value as Json, json};

/// The meanings of all the choices of an `enum` take at most this many characters.
const MEANINGS_CHARACTERS: usize = 400;

/// What both say. Where they differ, the first holds.
pub fn both(mut first: Schema, mut second: Schema) -> Schema {
    let either_has = |key| first.contains_key(key) || second.contains_key(key);
    let both_have = |key| first.contains_key(key) && second.contains_key(key);
    if both_have("properties") || (either_has("properties") && either_has("anyOf")) {
        // Each part's word on further members was meant for them all together.
        first.shift_remove("additionalProperties");
        second.shift_remove("additionalProperties");
    }
    merge_keywords(first, second, both)
}

fn object(json: Json) -> Schema {
    match json {
        Json::Object(members) => members,
        _ => Schema::new(),
    }
}

/// `oneOf` becomes `anyOf`, since alternatives that have been cut short can overlap.
pub fn any_of(mut alternatives: Vec<Schema>) -> Schema {
    alternatives.dedup();
    // An empty schema accepts anything, and so does any list of alternatives that has one.
    if alternatives.is_empty() || alternatives.iter().any(Schema::is_empty) {
        return Schema::new();
    }
    if let [only] = alternatives.as_slice() {
        return only.clone();
    }
    if alternatives.iter().all(only_lists_choices) {
        one_enum(alternatives)
    } else {
        Schema::from_iter([("anyOf".into(), alternatives.into())])
    }
}

fn only_lists_choices(schema: &Schema) -> bool {
    schema.contains_key("enum")
        && schema
            .keys()
            .all(|key| matches!(key.as_str(), "enum" | "type" | "description"))
}

/// Lists the choices of all the alternatives, and says what each means.
fn one_enum(alternatives: Vec<Schema>) -> Schema {
    let mut choices = Vec::new();
    let mut meanings = Vec::new();
    for alternative in alternatives.into_iter().map(Json::from) {
        let meaning = text(&alternative, "description");
        for choice in list(&alternative, "enum") {
            choices.push(choice.clone());
            if !meaning.is_empty() {
                meanings.push(format!("{choice}: {meaning}"));
            }
        }
    }
    let description = shortened(&meanings.join("; "), MEANINGS_CHARACTERS);
    object(crate::yaml::tidy(
        json!({ "enum": choices, "description": description }),
    ))
}

pub fn allow_null(schema: &mut Schema) {
    if let Some(kind) = schema.get_mut("type")
        && kind.is_string()
    {
        *kind = json!([kind]);
    }
    add_to_list(schema, "type", json!("null"));
    add_to_list(schema, "enum", Json::Null);
    add_to_list(schema, "anyOf", json!({ "type": "null" }));
}

/// Does nothing if the schema has no such list.
fn add_to_list(schema: &mut Schema, key: &str, item: Json) {
    if let Some(Json::Array(items)) = schema.get_mut(key)
        && !items.contains(&item)
    {
        items.push(item);
    }
}
