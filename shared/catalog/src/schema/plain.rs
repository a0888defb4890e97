//! Reduces any JSON Schema to the plain kind that every client accepts. The full one is still what is enforced.

use super::merge::{Schema, both, either, keywords};
use super::weight::{VALUE_BYTES, weight};
use aura_types::value::Json;

const BOUNDS: [&str; 7] = [
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
];
const COPIED: [&str; 4] = ["description", "title", "enum", "required"];
/// What lies beyond any of these is not listed.
const PARTS: usize = 5000;
const DEPTH: usize = 48;
/// A listed schema weighs at most `GROWTH` times the declared one, and this much more.
const BASE_BYTES: usize = 4096;
const GROWTH: usize = 8;
const LONGEST_KEY: usize = 64;

/// Whether clients accept `name` as the key of a property.
pub fn is_portable_key(name: &str) -> bool {
    (1..=LONGEST_KEY).contains(&name.len())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

/// Reduces the parts of one schema. References can multiply, so all that it gives has one allowance.
pub struct Reducer<'a> {
    root: &'a Json,
    /// The references that are being followed.
    entered: Vec<&'a str>,
    depth: usize,
    parts_left: usize,
    bytes_left: usize,
}

impl<'a> Reducer<'a> {
    pub fn new(root: &'a Json) -> Self {
        let bytes_left = BASE_BYTES + GROWTH * weight(root);
        Self {
            root,
            entered: Vec::new(),
            depth: 0,
            parts_left: PARTS,
            bytes_left,
        }
    }

    /// `schema` is a part of the root. It is listed as of the type `usual` if it names none.
    pub fn plain(&mut self, schema: &'a Json, usual: &str) -> Schema {
        finish(self.reduce(schema), usual)
    }

    fn reduce(&mut self, schema: &'a Json) -> Schema {
        let Some(own) = schema.as_object() else {
            return Schema::new();
        };
        if self.depth == DEPTH || self.parts_left == 0 {
            return Schema::new();
        }
        let Some(bytes_left) = self.bytes_left.checked_sub(own_weight(own)) else {
            self.parts_left = 0;
            return Schema::new();
        };
        self.bytes_left = bytes_left;
        self.parts_left -= 1;
        self.depth += 1;
        let plain = self.reduce_keywords(own);
        self.depth -= 1;
        plain
    }

    fn reduce_keywords(&mut self, own: &'a Schema) -> Schema {
        let mut plain = simple_keywords(own);
        if let Some(items) = own.get("items") {
            plain.insert("items".into(), self.reduce(items).into());
        }
        if let Some(Json::Object(properties)) = own.get("properties") {
            let mut reduced = Schema::new();
            for (name, property) in properties {
                reduced.insert(name.clone(), self.reduce(property).into());
            }
            plain.insert("properties".into(), reduced.into());
        }
        if let Some(Json::String(reference)) = own.get("$ref") {
            plain = both(plain, self.reduce_reference(reference));
        }
        for part in list(own, "allOf") {
            plain = both(plain, self.reduce(part));
        }
        both(plain, self.reduce_alternatives(own))
    }

    /// A reference that leads out of the root says nothing. One that leads back to itself is listed as any object.
    fn reduce_reference(&mut self, reference: &'a str) -> Schema {
        let Some(pointer) = reference.strip_prefix('#') else {
            return Schema::new();
        };
        let Some(target) = self.root.pointer(pointer) else {
            return Schema::new();
        };
        if self.entered.contains(&reference) {
            return Schema::from_iter([("type".into(), "object".into())]);
        }
        self.entered.push(reference);
        let plain = self.reduce(target);
        self.entered.pop();
        plain
    }

    fn reduce_alternatives(&mut self, own: &'a Schema) -> Schema {
        let mut merged = None;
        for alternative in list(own, "anyOf").iter().chain(list(own, "oneOf")) {
            let plain = self.reduce(alternative);
            if plain.get("type").is_some_and(|kind| kind == "null") {
                continue;
            }
            merged = match merged {
                Some(earlier) => Some(either(earlier, plain)),
                None => Some(plain),
            };
        }
        merged.unwrap_or_else(Schema::new)
    }
}

fn list<'s>(schema: &'s Schema, key: &str) -> &'s [Json] {
    match schema.get(key) {
        Some(Json::Array(items)) => items,
        _ => &[],
    }
}

/// The keywords that are listed without looking into another part.
fn simple_keywords(own: &Schema) -> Schema {
    let mut plain = Schema::new();
    for key in COPIED.into_iter().chain(BOUNDS) {
        if let Some(value) = own.get(key) {
            plain.insert(key.to_owned(), value.clone());
        }
    }
    let kind = match own.get("type") {
        Some(one @ Json::String(_)) => Some(one),
        _ => list(own, "type").iter().find(|kind| *kind != "null"),
    };
    if let Some(kind) = kind {
        plain.insert("type".into(), kind.clone());
    }
    if let Some(value) = own.get("const") {
        plain.insert("enum".into(), vec![value.clone()].into());
    }
    plain
}

/// What listing one part copies or goes through, without the parts inside it.
fn own_weight(own: &Schema) -> usize {
    let mut total = VALUE_BYTES;
    for key in COPIED
        .into_iter()
        .chain(BOUNDS)
        .chain(["type", "const", "$ref"])
    {
        total += own.get(key).map_or(0, weight);
    }
    for key in ["allOf", "anyOf", "oneOf"] {
        total += VALUE_BYTES * list(own, key).len();
    }
    if let Some(Json::Object(properties)) = own.get("properties") {
        for name in properties.keys() {
            total += VALUE_BYTES + name.len();
        }
    }
    total
}

/// Gives every part a type and every list its items, and moves the keys that clients refuse into the description.
fn finish(mut schema: Schema, usual: &str) -> Schema {
    if let Some(Json::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    schema.retain(|_, value| !value.as_array().is_some_and(Vec::is_empty));
    let kind = listed_type(&schema, usual).to_owned();
    let items = schema.shift_remove("items");
    let properties = schema.shift_remove("properties");
    if kind == "array" {
        schema.insert("items".into(), finish_part(items.unwrap_or(Json::Null)));
    }
    if kind == "object"
        && let Some(Json::Object(properties)) = properties
    {
        add_properties(&mut schema, properties);
    } else {
        schema.shift_remove("required");
    }
    schema.shift_insert(0, "type".into(), kind.into());
    schema
}

fn finish_part(part: Json) -> Json {
    finish(keywords(part), "string").into()
}

/// The type that a schema names, or else the one that its keywords imply.
fn listed_type<'s>(schema: &'s Schema, usual: &'s str) -> &'s str {
    if let Some(Json::String(kind)) = schema.get("type")
        && kind != "null"
    {
        return kind;
    }
    match list(schema, "enum").first() {
        Some(Json::Number(_)) => "number",
        Some(Json::Bool(_)) => "boolean",
        Some(Json::String(_)) => "string",
        _ if schema.contains_key("properties") => "object",
        _ if schema.contains_key("items") => "array",
        _ => usual,
    }
}

fn add_properties(schema: &mut Schema, properties: Schema) {
    let mut listed = Schema::new();
    let mut unlisted = Vec::new();
    for (name, property) in properties {
        if is_portable_key(&name) {
            listed.insert(name, finish_part(property));
        } else {
            unlisted.push(format!("`{name}`"));
        }
    }
    if let Some(Json::Array(required)) = schema.get_mut("required") {
        required.retain(|name| name.as_str().is_some_and(|name| listed.contains_key(name)));
    }
    if !unlisted.is_empty() {
        let mut description = format!("It also takes {}.", unlisted.join(", "));
        if let Some(Json::String(own)) = schema.get("description") {
            description = format!("{own} {description}");
        }
        schema.insert("description".into(), description.trim().into());
    }
    schema.insert("properties".into(), listed.into());
}
