//! Reduces any JSON Schema to the plain kind that every client accepts. The full one is still what is enforced.

use crate::outline::weight;
use aura_types::value::Json;
use serde_json::Map;
use std::collections::HashSet;

type Schema = Map<String, Json>;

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

/// Whether clients accept `name` as the key of a property.
pub fn is_portable_key(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

/// Reduces the parts of one schema. References can multiply, so all that it gives has one allowance.
pub struct Reducer<'a> {
    root: &'a Json,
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
        let kept = COPIED.into_iter().chain(BOUNDS);
        let mut plain: Schema = kept
            .filter_map(|key| Some((key.to_owned(), own.get(key)?.clone())))
            .collect();
        let list = |key| own.get(key).and_then(Json::as_array).into_iter().flatten();
        let kind = own
            .get("type")
            .filter(|kind| kind.is_string())
            .or(list("type").find(|kind| *kind != "null"));
        plain.extend(kind.map(|kind| ("type".into(), kind.clone())));
        plain.extend(
            own.get("const")
                .map(|value| ("enum".into(), vec![value.clone()].into())),
        );
        plain.extend(
            own.get("items")
                .map(|items| ("items".into(), self.reduce(items).into())),
        );
        if let Some(Json::Object(properties)) = own.get("properties") {
            let reduced = properties
                .iter()
                .map(|(name, property)| (name.clone(), Json::from(self.reduce(property))));
            plain.insert("properties".into(), reduced.collect());
        }
        if let Some(pointer) = own.get("$ref").and_then(Json::as_str)
            && let Some(target) = pointer
                .strip_prefix('#')
                .and_then(|pointer| self.root.pointer(pointer))
        {
            let is_cycle = self.entered.contains(&pointer);
            self.entered.push(pointer);
            let object = || Schema::from_iter([("type".into(), "object".into())]);
            plain = both(
                plain,
                if is_cycle {
                    object()
                } else {
                    self.reduce(target)
                },
            );
            self.entered.pop();
        }
        plain = list("allOf").fold(plain, |plain, part| both(plain, self.reduce(part)));
        let alternatives = list("anyOf")
            .chain(list("oneOf"))
            .map(|alternative| self.reduce(alternative));
        let filled = alternatives
            .filter(|alternative| alternative.get("type").is_none_or(|kind| kind != "null"));
        both(plain, filled.reduce(either).unwrap_or_default())
    }
}

/// What listing one part copies or goes through, without the parts inside it.
fn own_weight(own: &Schema) -> usize {
    let slot = weight(&Json::Null);
    let mut total = slot;
    for key in COPIED
        .into_iter()
        .chain(BOUNDS)
        .chain(["type", "const", "$ref"])
    {
        total += own.get(key).map_or(0, weight);
    }
    for key in ["allOf", "anyOf", "oneOf"] {
        total += own
            .get(key)
            .and_then(Json::as_array)
            .map_or(0, |parts| slot * parts.len());
    }
    if let Some(Json::Object(properties)) = own.get("properties") {
        total += properties
            .keys()
            .map(|name| slot + name.len())
            .sum::<usize>();
    }
    total
}

fn both(mut first: Schema, second: Schema) -> Schema {
    for (key, theirs) in second {
        match (key.as_str(), first.get_mut(&key), theirs) {
            (_, None, theirs) => drop(first.insert(key, theirs)),
            ("properties", Some(Json::Object(own)), Json::Object(theirs)) => {
                join(own, theirs, both)
            }
            ("required", Some(Json::Array(own)), Json::Array(theirs)) => unite(own, theirs),
            _ => {}
        }
    }
    first
}

/// Of alternatives of several types, the first is listed.
fn either(mut first: Schema, mut second: Schema) -> Schema {
    if first
        .get("type")
        .zip(second.get("type"))
        .is_some_and(|(own, theirs)| own != theirs)
    {
        return first;
    }
    first.retain(
        |key, own| match (key.as_str(), own, second.shift_remove(key)) {
            ("type" | "properties", _, None) => true,
            ("properties", Json::Object(own), Some(Json::Object(theirs))) => {
                join(own, theirs, either);
                true
            }
            ("enum", Json::Array(own), Some(Json::Array(theirs))) => {
                unite(own, theirs);
                true
            }
            ("required", Json::Array(own), Some(Json::Array(theirs))) => {
                let theirs: HashSet<Json> = theirs.into_iter().collect();
                own.retain(|name| theirs.contains(name));
                true
            }
            ("items", Json::Object(own), Some(Json::Object(theirs))) => {
                *own = either(std::mem::take(own), theirs);
                true
            }
            (_, own, theirs) => Some(&*own) == theirs.as_ref(),
        },
    );
    first.extend(
        second
            .into_iter()
            .filter(|(key, _)| matches!(key.as_str(), "type" | "properties")),
    );
    first
}

fn join(own: &mut Schema, theirs: Schema, merge: fn(Schema, Schema) -> Schema) {
    for (name, property) in theirs {
        match (own.get_mut(&name), property) {
            (Some(Json::Object(known)), Json::Object(other)) => {
                *known = merge(std::mem::take(known), other)
            }
            (_, property) => drop(own.insert(name, property)),
        }
    }
}

fn unite(own: &mut Vec<Json>, mut theirs: Vec<Json>) {
    let known: HashSet<&Json> = own.iter().collect();
    theirs.retain(|item| !known.contains(item));
    own.append(&mut theirs);
}

/// Gives every part a type and every list its items, and moves the keys that clients refuse into the description.
fn finish(mut schema: Schema, usual: &str) -> Schema {
    if let Some(Json::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    schema.retain(|_, value| value.as_array().is_none_or(|items| !items.is_empty()));
    let implied = match schema.get("enum").and_then(|choices| choices.get(0)) {
        Some(Json::Number(_)) => "number",
        Some(Json::Bool(_)) => "boolean",
        Some(Json::String(_)) => "string",
        _ if schema.contains_key("properties") => "object",
        _ if schema.contains_key("items") => "array",
        _ => usual,
    };
    let kind = schema
        .get("type")
        .and_then(Json::as_str)
        .filter(|kind| *kind != "null")
        .unwrap_or(implied)
        .to_owned();
    let finished = |part: Option<Json>| match part {
        Some(Json::Object(part)) => Json::from(finish(part, "string")),
        _ => finish(Schema::new(), "string").into(),
    };
    let (items, properties) = (
        schema.shift_remove("items"),
        schema.shift_remove("properties"),
    );
    schema.extend((kind == "array").then(|| ("items".into(), finished(items))));
    let Some(Json::Object(properties)) = properties.filter(|_| kind == "object") else {
        schema.shift_remove("required");
        schema.shift_insert(0, "type".into(), kind.into());
        return schema;
    };
    let (listed, odd): (Schema, Schema) = properties
        .into_iter()
        .partition(|(name, _)| is_portable_key(name));
    if let Some(Json::Array(required)) = schema.get_mut("required") {
        required.retain(|name| name.as_str().is_some_and(|name| listed.contains_key(name)));
    }
    if !odd.is_empty() {
        let names: Vec<_> = odd.keys().map(|name| format!("`{name}`")).collect();
        let said = schema
            .get("description")
            .and_then(Json::as_str)
            .unwrap_or_default();
        schema.insert(
            "description".into(),
            format!("{said} It also takes {}.", names.join(", "))
                .trim()
                .into(),
        );
    }
    schema.insert(
        "properties".into(),
        listed
            .into_iter()
            .map(|(name, part)| (name, finished(Some(part))))
            .collect(),
    );
    schema.shift_insert(0, "type".into(), kind.into());
    schema
}

/// Reads the text in `given` as what `plain` wants there.
pub fn conform(plain: &Json, given: &mut Json) {
    let kind = plain.get("type").and_then(Json::as_str).unwrap_or("string");
    match (aura_types::value::coerce(given, kind), &*given) {
        (Some(spelled), _) => *given = spelled,
        (None, Json::Number(digits)) if kind == "string" => *given = digits.as_str().into(),
        _ => {}
    }
    match (given, plain.get("items"), plain.get("properties")) {
        (Json::Array(items), Some(schema), _) => {
            items.iter_mut().for_each(|item| conform(schema, item))
        }
        (Json::Object(members), _, Some(schemas)) => members
            .iter_mut()
            .filter_map(|(name, member)| Some((schemas.get(name)?, member)))
            .for_each(|(schema, member)| conform(schema, member)),
        _ => {}
    }
}
