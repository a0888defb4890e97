//! An operation's parameters and body, as the arguments of an `http` command.

use super::document::{Document, Operation};
use super::schema::{self, Schema};
use crate::yaml;
use aura_core::catalog::{Http, is_portable_key};
use aura_core::json::{at, list, members, text};
use serde_json::{Map, Value as Json, json};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Arguments {
    pub path: String,
    pub schema: Json,
    /// Empty for plain JSON.
    pub content_type: String,
    pub encoding: Map<String, Json>,
    pub sensitive: BTreeSet<String>,
    pub notes: Vec<String>,
}

/// The members of `path_params`, `query_params` or `header_params`.
#[derive(Default)]
struct Group {
    properties: Schema,
    required: Vec<String>,
    is_open: bool,
}

impl Arguments {
    pub fn of(document: &Document, operation: &Operation<'_>, auth: &Json) -> Result<Self, String> {
        if operation.method == "TRACE" {
            return Err("TRACE would send the credential back".into());
        }
        // Some documents give one path several operations by ending its key in `#name`.
        let path = format!(
            "/{}",
            operation
                .path
                .split('#')
                .next()
                .unwrap_or_default()
                .trim_start_matches('/')
        );
        let (mut arguments, mut groups) = (
            Self {
                path,
                ..Self::default()
            },
            <[Group; 3]>::default(),
        );
        let mut parameters: Vec<Json> = Vec::new();
        let undeclared = Http::placeholders(&arguments.path)
            .map(|name| Ok(json!({ "name": name, "in": "path", "schema": { "type": "string" } })));
        let declared = list(operation.item, "parameters")
            .iter()
            .chain(list(operation.json, "parameters"));
        for parameter in
            undeclared.chain(declared.map(|parameter| document.resolved(parameter).cloned()))
        {
            let parameter = parameter?;
            parameters.retain(|other| {
                ["name", "in"]
                    .iter()
                    .any(|key| at(other, key) != at(&parameter, key))
            });
            parameters.push(parameter);
        }
        let is_credential = |it: &&Json| {
            text(it, "in") == text(auth, "type")
                && text(it, "name").eq_ignore_ascii_case(text(auth, "name"))
        };
        for parameter in parameters
            .iter()
            .filter(|parameter| !is_credential(parameter))
        {
            arguments.parameter(document, parameter, &mut groups)?;
        }
        let (mut parts, mut required) = (Schema::new(), Vec::new());
        for (name, group) in Http::PARTS
            .into_iter()
            .zip(groups)
            .filter(|(_, group)| group.is_open || !group.properties.is_empty())
        {
            required.extend((!group.required.is_empty()).then_some(name));
            let mut part = yaml::tidy(
                json!({ "type": "object", "required": group.required, "properties": group.properties }),
            );
            part.as_object_mut()
                .map(|part| part.insert("additionalProperties".into(), group.is_open.into()));
            parts.insert(name.into(), part);
        }
        let body = document.resolved(at(operation.json, "requestBody"))?;
        if let Some(schema) = arguments.body(document, body)? {
            required.extend((at(body, "required") == true).then_some(Http::BODY));
            parts.insert(Http::BODY.into(), schema.into());
        }
        Ok(Self {
            schema: yaml::tidy(
                json!({ "type": "object", "required": required, "properties": parts }),
            ),
            ..arguments
        })
    }

    fn convert(&mut self, document: &Document, schema: &Json) -> Schema {
        schema::convert(document, schema, &mut self.sensitive, &mut self.notes)
    }

    fn parameter(
        &mut self,
        document: &Document,
        parameter: &Json,
        [path, query, headers]: &mut [Group; 3],
    ) -> Result<(), String> {
        let (name, place) = (text(parameter, "name"), text(parameter, "in"));
        let is_required = place == "path" || at(parameter, "required") == true;
        let content = members(at(parameter, "content"))
            .next()
            .map(|(_, media)| media);
        let mut schema = self.convert(document, at(content.unwrap_or(parameter), "schema"));
        schema::describe(&mut schema, text(parameter, "description"));
        let explodes = at(parameter, "explode")
            .as_bool()
            .unwrap_or(matches!(text(parameter, "style"), "" | "form"));
        let (placeholder, is_object) = (format!("{{{name}}}"), schema::is_of(&schema, "object"));
        let (group, part, style) = match (place, text(parameter, "style")) {
            ("path", _) if !self.path.contains(&placeholder) => return Ok(()),
            ("path", _) => {
                let has_slashes = ["x-multi-segment", "allowReserved"]
                    .iter()
                    .any(|key| at(parameter, key) == true);
                (
                    path,
                    Http::PATH,
                    if has_slashes || name.starts_with('+') {
                        "slashes"
                    } else {
                        ""
                    },
                )
            }
            ("query", _) if content.is_some() => (query, Http::QUERY, "json"),
            ("query", "deepObject") => (query, Http::QUERY, "brackets"),
            ("query", _) if is_object && explodes => {
                let inner = schema.shift_remove("properties").unwrap_or_default();
                let needed = schema
                    .shift_remove("required")
                    .filter(|_| is_required)
                    .unwrap_or_default();
                query.required.extend(
                    needed
                        .as_array()
                        .into_iter()
                        .flatten()
                        .filter_map(Json::as_str)
                        .map(str::to_owned),
                );
                query.is_open |= members(&inner).next().is_none();
                query
                    .properties
                    .extend(members(&inner).map(|(name, member)| (name.clone(), member.clone())));
                return Ok(());
            }
            ("query", style) => (
                query,
                Http::QUERY,
                if is_object || schema::is_of(&schema, "array") {
                    joiner(style, explodes)
                } else {
                    ""
                },
            ),
            ("header", _)
                if Http::is_free_header(name)
                    && (is_required || !name.eq_ignore_ascii_case("accept")) =>
            {
                (headers, Http::HEADERS, "")
            }
            // Aura writes these itself.
            ("header", _) => return Ok(()),
            _ if is_required => return Err(format!("it needs the {place} parameter `{name}`")),
            _ => {
                self.notes.push(format!(
                    "The optional {place} parameter `{name}` is left out."
                ));
                return Ok(());
            }
        };
        let mut key = key_for(name);
        while group.properties.contains_key(&key) {
            key.push('_');
        }
        if place == "path" {
            let lead = match text(parameter, "style") {
                "label" => ".".to_owned(),
                "matrix" => format!(";{name}="),
                _ => String::new(),
            };
            self.path = self.path.replace(&placeholder, &format!("{lead}{{{key}}}"));
        }
        self.encode(
            part,
            &key,
            if key == name || place == "path" {
                ""
            } else {
                name
            },
            style,
        );
        self.sensitive
            .extend(schema::is_secret(name, &schema).then(|| key.clone()));
        group.required.extend(is_required.then(|| key.clone()));
        group.properties.insert(key, schema.into());
        Ok(())
    }

    fn encode(&mut self, part: &str, key: &str, name: &str, style: &str) {
        if !name.is_empty() || !style.is_empty() {
            self.encoding.insert(
                format!("{part}.{key}"),
                yaml::tidy(json!({ "name": name, "style": style })),
            );
        }
    }

    fn body(&mut self, document: &Document, body: &Json) -> Result<Option<Schema>, String> {
        let offered: Vec<_> = members(at(body, "content"))
            .map(|(kind, media)| (kind.to_lowercase(), media))
            .collect();
        let tests: [fn(&str) -> bool; 4] = [
            |kind| kind.starts_with("application/json") && !kind.starts_with("application/json-"),
            |kind| kind.contains("json") && !kind.contains("ndjson"),
            |kind| kind.starts_with(Http::FORM),
            |kind| matches!(kind, "*/*" | "application/*"),
        ];
        let Some((kind, media)) = tests
            .iter()
            .find_map(|test| offered.iter().find(|(kind, _)| test(kind)))
        else {
            let kinds: Vec<_> = offered.iter().map(|(kind, _)| kind.as_str()).collect();
            return if kinds.is_empty() {
                Ok(None)
            } else {
                Err(format!(
                    "its body is {}, and not JSON or a form",
                    kinds.join(" or ")
                ))
            };
        };
        let mut schema = self.convert(document, at(media, "schema"));
        schema::describe(&mut schema, text(body, "description"));
        if kind.starts_with(Http::FORM) {
            self.content_type = Http::FORM.into();
            for (name, member) in schema.get("properties").into_iter().flat_map(members) {
                let (declared, member) = (
                    at(at(media, "encoding"), name),
                    member.as_object().cloned().unwrap_or_default(),
                );
                let style = match text(declared, "style") {
                    "deepObject" => "brackets",
                    _ if schema::is_of(&member, "object")
                        || text(declared, "contentType").contains("json") =>
                    {
                        "json"
                    }
                    style => joiner(
                        style,
                        at(declared, "explode")
                            .as_bool()
                            .unwrap_or(matches!(style, "" | "form")),
                    ),
                };
                self.encode(Http::BODY, name, "", style);
            }
        } else if kind != "application/json" && !kind.contains('*') {
            self.content_type.clone_from(kind);
        }
        Ok(Some(schema))
    }
}

fn joiner(style: &str, explodes: bool) -> &'static str {
    match style {
        _ if explodes => "",
        "spaceDelimited" => "space",
        "pipeDelimited" => "pipe",
        _ => "comma",
    }
}

/// A name such as `created<` or `filter[name]` would make clients drop every tool.
fn key_for(name: &str) -> String {
    if is_portable_key(name) {
        return name.to_owned();
    }
    let spelled = name
        .replace("<=", " lte")
        .replace(">=", " gte")
        .replace('<', " lt")
        .replace('>', " gt");
    let words: Vec<_> = spelled
        .split(|c: char| !is_portable_key(&c.to_string()))
        .filter(|word| !word.is_empty())
        .collect();
    Some(words.join("_").chars().take(56).collect::<String>())
        .filter(|key| !key.is_empty())
        .unwrap_or("parameter".into())
}
