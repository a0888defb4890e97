//! Converts the keywords of a schema that say something without looking into its parts.

use crate::text::shortened;
use aura_core::json::{at, list, text};
use serde_json::{Value as Json, json};

pub use aura_core::catalog::Schema;

const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "array", "object", "null",
];
const VALUE_BOUNDS: [&str; 4] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
const LENGTH_BOUNDS: [&str; 4] = ["minLength", "maxLength", "minItems", "maxItems"];
/// These are named in the description, and are not enforced.
const FORMATS: [&str; 7] = ["date", "date-time", "time", "email", "uri", "uuid", "byte"];
const DESCRIPTION_CHARACTERS: usize = 200;
/// The description of a parameter or of a body may be longer than that of a schema's part.
const OUTER_DESCRIPTION_CHARACTERS: usize = 300;
/// A default of this many bytes, or more, is not named in the description.
const LONG_DEFAULT: usize = 60;

pub fn convert(source: &Json) -> Schema {
    let mut schema = Schema::new();
    if let Some(types) = types(source) {
        schema.insert("type".into(), types);
    }
    let choices = choices(source);
    if !choices.is_empty() {
        schema.insert("enum".into(), choices.into());
    }
    copy_bounds(source, &mut schema);
    let pattern = text(source, "pattern");
    if !pattern.is_empty() && !pattern.starts_with('/') {
        schema.insert("pattern".into(), pattern.into());
    }
    if at(source, "readOnly") == true {
        schema.insert("readOnly".into(), true.into());
    }
    if text(source, "format") == "password" || at(source, "writeOnly") == true {
        schema.insert("writeOnly".into(), true.into());
    }
    let description = description(source);
    if !description.is_empty() {
        schema.insert("description".into(), description.into());
    }
    schema
}

fn types(source: &Json) -> Option<Json> {
    let named = match source.get("type")? {
        Json::Array(several) => several.as_slice(),
        one => std::slice::from_ref(one),
    };
    let known: Vec<_> = named
        .iter()
        .filter_map(Json::as_str)
        .map(str::to_lowercase)
        .filter(|name| TYPES.contains(&name.as_str()))
        .collect();
    match known.as_slice() {
        [] => None,
        [one] => Some(json!(one)),
        several => Some(json!(several)),
    }
}

fn choices(source: &Json) -> Vec<Json> {
    let mut choices = list(source, "enum").to_vec();
    if let Some(constant) = source.get("const") {
        choices.push(constant.clone());
    }
    match text(source, "type") {
        // YAML reads `enum: [1, true]` as a number and a boolean, even for a string.
        "string" => {
            for choice in &mut choices {
                if choice.is_number() || choice.is_boolean() {
                    *choice = choice.to_string().into();
                }
            }
        }
        // A list of choices on an array is a common slip for a list on its items.
        "array" if !choices.iter().any(Json::is_array) => choices.clear(),
        _ => {}
    }
    choices
}

fn copy_bounds(source: &Json, schema: &mut Schema) {
    for key in VALUE_BOUNDS {
        let bound = at(source, key);
        if bound.as_f64().is_some() {
            schema.insert(bound_key(source, key), bound.clone());
        }
    }
    for key in LENGTH_BOUNDS {
        let bound = at(source, key);
        if bound.is_u64() {
            schema.insert(bound_key(source, key), bound.clone());
        }
    }
}

/// OpenAPI 3.0 writes `exclusiveMinimum: 5` as `minimum: 5` with `exclusiveMinimum: true`.
fn bound_key(source: &Json, key: &str) -> String {
    let exclusive = format!("exclusiveM{}", key.trim_start_matches('m'));
    if at(source, &exclusive) == true {
        exclusive
    } else {
        key.into()
    }
}

fn description(source: &Json) -> String {
    let mut description = shortened(text(source, "description"), DESCRIPTION_CHARACTERS);
    let format = text(source, "format");
    if FORMATS.contains(&format) {
        description += &format!(" Format: {format}.");
    }
    let default = at(source, "default");
    if !default.is_null() && default.to_string().len() < LONG_DEFAULT {
        description += &format!(" Default: {default}.");
    }
    if description.is_empty() && source.get("const").is_some() {
        return text(source, "title").into();
    }
    description.trim().into()
}

/// Replaces a schema's description, but keeps what that says of its format and its default.
pub fn describe(schema: &mut Schema, description: &str) {
    if description.is_empty() {
        return;
    }
    let mut description = shortened(description, OUTER_DESCRIPTION_CHARACTERS);
    if let Some(Json::String(old)) = schema.get("description")
        && let Some(start) = old.find("Format: ").or(old.find("Default: "))
    {
        let (_, details) = old.split_at(start);
        description += &format!(" {details}");
    }
    schema.insert("description".into(), description.trim().into());
}
