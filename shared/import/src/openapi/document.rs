//! The document, its references and its operations.
//!
//! It stays JSON. The typed OpenAPI crates each take one of the two versions, and refuse a whole document for a flaw in
//! any part of it. Here a flaw costs only its own operation.

use crate::app::Conversion;
use aura_core::json::{at, list, members, text};
use aura_core::{Error, Result};
use serde_json::Value as Json;
use serde_saphyr::{DuplicateKeyPolicy, Options, UserMessageFormatter};
use std::path::Path;

const METHODS: [&str; 8] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace",
];
/// The largest public documents have a few million.
const YAML_EVENTS: usize = 10_000_000;

pub struct Document(pub Json);

pub struct Operation<'a> {
    pub method: String,
    pub path: &'a str,
    /// What it shares with the other operations on its path.
    pub item: &'a Json,
    pub json: &'a Json,
}

impl<'a> Operation<'a> {
    pub fn tags(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        list(self.json, "tags").iter().filter_map(Json::as_str)
    }
}

impl Document {
    pub fn read(file: &Path) -> Result<Self> {
        let source = crate::read_text(file)?;
        let parsed = if source.trim_start().starts_with('{') {
            serde_json::from_str(&source).map_err(|error| error.to_string())
        } else {
            let mut options = Options::default();
            (
                options.strict_booleans,
                options.leading_zero_numbers_as_strings,
                options.with_snippet,
            ) = (true, true, false);
            options.duplicate_keys = DuplicateKeyPolicy::LastWins;
            options.budget.iter_mut().for_each(|budget| {
                (budget.max_events, budget.max_nodes) = (YAML_EVENTS, YAML_EVENTS)
            });
            serde_saphyr::from_str_with_options(&source, options)
                .map_err(|error| error.render_with_formatter(&UserMessageFormatter))
        };
        let json: Json = parsed
            .map_err(|why| Error::invalid(format!("{} does not parse: {why}", file.display())))?;
        if !at(&json, "openapi")
            .to_string()
            .trim_matches('"')
            .starts_with('3')
        {
            let advice = if json.get("swagger").is_some() {
                " It is Swagger 2.0: convert it first."
            } else {
                ""
            };
            return Err(Error::invalid(format!(
                "{} is not an OpenAPI 3 document.{advice}",
                file.display()
            )));
        }
        Ok(Self(json))
    }

    pub fn target(&self, reference: &str) -> Result<&Json, String> {
        let pointer = reference.strip_prefix('#').ok_or_else(|| {
            format!("`{reference}` is in another file; bundle the document first")
        })?;
        self.0
            .pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8_lossy())
            .ok_or_else(|| format!("`{reference}` names nothing"))
    }

    /// `json`, or what it refers to.
    pub fn resolved<'a>(&'a self, mut json: &'a Json) -> Result<&'a Json, String> {
        for _ in 0..32 {
            match text(json, "$ref") {
                "" => return Ok(json),
                reference => json = self.target(reference)?,
            }
        }
        Err("its references go in a circle".into())
    }

    pub fn operations(&self, report: &mut Conversion) -> Vec<Operation<'_>> {
        members(at(&self.0, "webhooks")).for_each(|(name, _)| {
            report.skip("webhook", name, "the service calls it, and Aura cannot")
        });
        let mut operations = Vec::new();
        for (path, item) in
            members(at(&self.0, "paths")).filter(|(path, _)| !path.starts_with("x-"))
        {
            let Ok(item) = self
                .resolved(item)
                .map_err(|reason| report.skip("path", path, reason))
            else {
                continue;
            };
            let listed = members(item)
                .filter(|(method, _)| METHODS.contains(&method.to_lowercase().as_str()));
            operations.extend(listed.map(|(method, json)| Operation {
                method: method.to_uppercase(),
                path,
                item,
                json,
            }));
        }
        operations
    }
}
