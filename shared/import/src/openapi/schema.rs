//! Turns a schema of either version into one that stands alone: no references, no `allOf`, and nothing read-only.
//!
//! It never refuses what the original accepts. Where it is cut short, the service checks the rest.

use super::document::Document;
use crate::shortened;
use aura_core::json::{at, list, members, text};
use serde_json::{Map, Value as Json, json};
use std::collections::BTreeSet;

pub type Schema = Map<String, Json>;

/// A schema that would have more parts is cut at a lesser depth, so that it fits an agent's context.
const PARTS: usize = 400;
const DEPTHS: [usize; 6] = [8, 5, 4, 3, 2, 1];
/// Stops references that multiply, however shallow they are.
const VISITS: usize = 20_000;
const BOUNDS: [&str; 8] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];
const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "array", "object", "null",
];

pub fn convert(
    document: &Document,
    schema: &Json,
    sensitive: &mut BTreeSet<String>,
    notes: &mut Vec<String>,
) -> Schema {
    let mut converted = Schema::new();
    for depth in DEPTHS {
        let mut walk = Walk {
            document,
            sensitive,
            notes,
            entered: Vec::new(),
            visits: 0,
        };
        converted = walk.schema(schema, depth);
        if drop_read_only(&mut converted, &[]) <= PARTS && walk.visits < VISITS {
            break;
        }
    }
    converted
}

struct Walk<'a> {
    document: &'a Document,
    sensitive: &'a mut BTreeSet<String>,
    notes: &'a mut Vec<String>,
    entered: Vec<&'a str>,
    visits: usize,
}

impl<'a> Walk<'a> {
    fn schema(&mut self, source: &'a Json, depth: usize) -> Schema {
        self.visits += 1;
        if self.visits > VISITS || self.entered.len() > 40 {
            return Schema::new();
        }
        let mut schema = scalar(source);
        if depth > 0 {
            self.nested(source, depth - 1, &mut schema);
        } else if source.get("properties").is_some() {
            schema.entry("type").or_insert("object".into());
        }
        if let Some(reference) = at(source, "$ref").as_str() {
            match self.document.target(reference) {
                Ok(target) if self.entered.contains(&reference) => {
                    schema = merged(schema, scalar(target))
                }
                Ok(target) => {
                    self.entered.push(reference);
                    schema = merged(schema, self.schema(target, depth));
                    self.entered.pop();
                }
                Err(reason) => self
                    .notes
                    .push(format!("A schema accepts anything, as {reason}.")),
            }
        }
        for part in list(source, "allOf") {
            schema = merged(schema, self.schema(part, depth));
        }
        let alternatives = list(source, "oneOf")
            .iter()
            .chain(list(source, "anyOf"))
            .map(|it| self.schema(it, depth));
        let (nulls, others): (Vec<_>, Vec<_>) =
            alternatives.partition(|it| it.get("type").is_some_and(|kind| kind == "null"));
        schema = merged(schema, any_of(others));
        if at(source, "nullable") == true || !nulls.is_empty() {
            allow_null(&mut schema);
        }
        schema
    }

    fn nested(&mut self, source: &'a Json, depth: usize, schema: &mut Schema) {
        let mut properties = Schema::new();
        for (name, property) in members(at(source, "properties")) {
            let property = self.schema(property, depth);
            self.sensitive
                .extend(is_secret(name, &property).then(|| name.clone()));
            properties.insert(name.clone(), property.into());
        }
        let required: BTreeSet<_> = list(source, "required")
            .iter()
            .filter_map(Json::as_str)
            .collect();
        schema.extend((!required.is_empty()).then(|| ("required".into(), json!(required))));
        schema.extend((!properties.is_empty()).then(|| ("properties".into(), properties.into())));
        if at(source, "items").is_object() && source.get("prefixItems").is_none() {
            schema.insert(
                "items".into(),
                self.schema(at(source, "items"), depth).into(),
            );
        }
        match at(source, "additionalProperties") {
            _ if source.get("patternProperties").is_some() => {}
            Json::Bool(false) => drop(schema.insert("additionalProperties".into(), false.into())),
            values @ Json::Object(_) => drop(schema.insert(
                "additionalProperties".into(),
                self.schema(values, depth).into(),
            )),
            _ => {}
        }
    }
}

/// What a schema says without looking into its parts.
fn scalar(source: &Json) -> Schema {
    let mut schema = Schema::new();
    let named = list(source, "type")
        .iter()
        .chain(source.get("type"))
        .filter_map(Json::as_str)
        .map(str::to_lowercase);
    match named
        .filter(|kind| TYPES.contains(&kind.as_str()))
        .collect::<Vec<_>>()
        .as_slice()
    {
        [] => {}
        [kind] => drop(schema.insert("type".into(), json!(kind))),
        kinds => drop(schema.insert("type".into(), json!(kinds))),
    }
    // YAML reads `enum: [1, true]` as a number and a boolean, even for a string.
    let is_text = text(source, "type") == "string";
    let choice = |choice: &Json| {
        if is_text && (choice.is_number() || choice.is_boolean()) {
            choice.to_string().into()
        } else {
            choice.clone()
        }
    };
    let choices: Vec<Json> = list(source, "enum")
        .iter()
        .chain(source.get("const"))
        .map(choice)
        .collect();
    // A list of choices on an array is a common slip for a list on its items.
    let is_misplaced = text(source, "type") == "array" && !choices.iter().any(Json::is_array);
    schema.extend((!choices.is_empty() && !is_misplaced).then(|| ("enum".into(), choices.into())));
    for key in BOUNDS {
        let is_length = key.ends_with("Length") || key.ends_with("Items");
        let bound = at(source, key).as_number().filter(|bound| {
            if is_length {
                bound.is_u64()
            } else {
                bound.as_f64().is_some()
            }
        });
        let exclusive = format!("exclusiveM{}", key.trim_start_matches('m'));
        schema.extend(bound.map(|bound| {
            (
                if at(source, &exclusive) == true {
                    exclusive
                } else {
                    key.into()
                },
                json!(bound),
            )
        }));
    }
    let pattern = Some(text(source, "pattern"))
        .filter(|pattern| !pattern.is_empty() && !pattern.starts_with('/'));
    schema.extend(pattern.map(|pattern| ("pattern".into(), pattern.into())));
    schema.extend((at(source, "readOnly") == true).then(|| ("readOnly".into(), true.into())));
    let is_secret = text(source, "format") == "password" || at(source, "writeOnly") == true;
    schema.extend(is_secret.then(|| ("writeOnly".into(), true.into())));
    let mut said = shortened(text(source, "description"), 200);
    let format = Some(text(source, "format")).filter(|format| {
        ["date", "date-time", "time", "email", "uri", "uuid", "byte"].contains(format)
    });
    said.extend(format.map(|format| format!(" Format: {format}.")));
    let default = source
        .get("default")
        .filter(|default| !default.is_null())
        .map(Json::to_string);
    said.extend(
        default
            .filter(|default| default.len() < 60)
            .map(|default| format!(" Default: {default}.")),
    );
    let said = if said.is_empty() && source.get("const").is_some() {
        text(source, "title")
    } else {
        said.trim()
    };
    schema.extend((!said.is_empty()).then(|| ("description".into(), said.into())));
    schema
}

/// What both say. Where they differ, the first holds.
fn merged(mut first: Schema, mut second: Schema) -> Schema {
    if ["properties", "anyOf"]
        .iter()
        .filter(|key| first.contains_key(**key) || second.contains_key(**key))
        .count()
        > 1
        || (first.contains_key("properties") && second.contains_key("properties"))
    {
        // Each part's word on further members was meant for them all together.
        [&mut first, &mut second]
            .into_iter()
            .for_each(|schema| _ = schema.shift_remove("additionalProperties"));
    }
    for (key, theirs) in second {
        match (key.as_str(), first.get_mut(&key), theirs) {
            (_, None, theirs) => drop(first.insert(key, theirs)),
            ("required", Some(Json::Array(own)), Json::Array(mut theirs)) => {
                theirs.retain(|name| !own.contains(name));
                own.append(&mut theirs);
            }
            ("properties", Some(Json::Object(own)), Json::Object(theirs)) => {
                for (name, property) in theirs {
                    let known = own.entry(name).or_insert(json!({}));
                    *known = merged(object(known.take()), object(property)).into();
                }
            }
            _ => {}
        }
    }
    first
}

fn object(json: Json) -> Schema {
    if let Json::Object(members) = json {
        members
    } else {
        Schema::new()
    }
}

/// `oneOf` becomes `anyOf`, since alternatives that have been cut short can overlap.
fn any_of(mut alternatives: Vec<Schema>) -> Schema {
    alternatives.dedup();
    let is_constant = |it: &Schema| {
        it.contains_key("enum")
            && it
                .keys()
                .all(|key| matches!(key.as_str(), "enum" | "type" | "description"))
    };
    if alternatives.len() <= 1 || alternatives.iter().any(Schema::is_empty) {
        return alternatives
            .into_iter()
            .min_by_key(Schema::len)
            .unwrap_or_default();
    }
    let alternatives: Vec<_> = alternatives
        .into_iter()
        .map(|it| (is_constant(&it), Json::from(it)))
        .collect();
    if alternatives.iter().any(|(is_constant, _)| !is_constant) {
        return object(
            json!({ "anyOf": alternatives.into_iter().map(|(_, it)| it).collect::<Json>() }),
        );
    }
    let choices = alternatives.iter().flat_map(|(_, it)| {
        list(it, "enum")
            .iter()
            .map(move |choice| (choice, text(it, "description")))
    });
    let meanings: Vec<_> = choices
        .clone()
        .filter(|(_, said)| !said.is_empty())
        .map(|(choice, said)| format!("{choice}: {said}"))
        .collect();
    let choices: Vec<_> = choices.map(|(choice, _)| choice).collect();
    object(crate::yaml::tidy(
        json!({ "enum": choices, "description": shortened(&meanings.join("; "), 400) }),
    ))
}

fn allow_null(schema: &mut Schema) {
    if let Some(kind @ Json::String(_)) = schema.get_mut("type") {
        *kind = json!([kind]);
    }
    for (key, null) in [
        ("type", json!("null")),
        ("enum", Json::Null),
        ("anyOf", json!({ "type": "null" })),
    ] {
        schema
            .get_mut(key)
            .and_then(Json::as_array_mut)
            .filter(|items| !items.contains(&null))
            .into_iter()
            .for_each(|items| items.push(null.clone()));
    }
}

/// Gives the number of parts that are left. `outer` are the read-only members of the schema that this is one form of.
fn drop_read_only(schema: &mut Schema, outer: &[Json]) -> usize {
    let read_only = schema
        .get("properties")
        .into_iter()
        .flat_map(members)
        .filter(|(_, it)| at(it, "readOnly") == true);
    let read_only: Vec<_> = read_only
        .map(|(name, _)| json!(name))
        .chain(outer.iter().cloned())
        .collect();
    schema.shift_remove("readOnly");
    let mut parts: Vec<(&mut Json, &[Json])> = Vec::new();
    for (key, value) in schema {
        match (key.as_str(), value) {
            ("required", Json::Array(names)) => names.retain(|name| !read_only.contains(name)),
            ("properties", Json::Object(properties)) => {
                properties.retain(|name, _| !read_only.contains(&json!(name)));
                parts.extend(properties.values_mut().map(|part| (part, &[][..])));
            }
            ("anyOf", Json::Array(forms)) => {
                parts.extend(forms.iter_mut().map(|form| (form, read_only.as_slice())))
            }
            ("items" | "additionalProperties", part) => parts.push((part, &[])),
            _ => {}
        }
    }
    1 + parts
        .into_iter()
        .filter_map(|(part, outer)| Some(drop_read_only(part.as_object_mut()?, outer)))
        .sum::<usize>()
}

pub fn describe(schema: &mut Schema, description: &str) {
    if !description.is_empty() {
        let (said, known) = (
            shortened(description, 300),
            schema
                .get("description")
                .and_then(Json::as_str)
                .unwrap_or_default(),
        );
        let more = known
            .find("Format: ")
            .or(known.find("Default: "))
            .and_then(|at| known.get(at..))
            .unwrap_or_default();
        schema.insert("description".into(), format!("{said} {more}").trim().into());
    }
}

pub fn is_of(schema: &Schema, kind: &str) -> bool {
    let names = |it: &Json| {
        it == kind
            || it
                .as_array()
                .is_some_and(|kinds| kinds.contains(&json!(kind)))
    };
    let alternatives = schema
        .get("anyOf")
        .and_then(Json::as_array)
        .into_iter()
        .flatten();
    schema
        .get("type")
        .into_iter()
        .chain(alternatives.map(|it| at(it, "type")))
        .any(names)
}

pub fn is_secret(name: &str, schema: &Schema) -> bool {
    let (name, alternatives) = (
        crate::slug(name, 100),
        schema
            .get("anyOf")
            .and_then(Json::as_array)
            .into_iter()
            .flatten(),
    );
    schema
        .get("writeOnly")
        .into_iter()
        .chain(alternatives.filter_map(|it| it.get("writeOnly")))
        .next()
        .is_some()
        || [
            "password",
            "secret",
            "api_key",
            "apikey",
            "private_key",
            "token",
        ]
        .iter()
        .any(|word| name.ends_with(word))
}

/// A command with no `pattern`, for one whose patterns need more than a regex engine that runs in linear time.
pub fn without_patterns(command: &Json) -> Option<Json> {
    fn strip(json: &mut Json) {
        match json {
            Json::Array(items) => items.iter_mut().for_each(strip),
            Json::Object(members) => members.retain(|key, member| {
                strip(member);
                key != "pattern" || !member.is_string()
            }),
            _ => {}
        }
    }
    let mut command = command.clone();
    strip(command.get_mut("input_schema")?);
    Some(command)
}
