//! Reads a plugin's files.

use crate::app::Conversion;
use crate::{read_text, shortened, slug};
use aura_core::json::{at, members, text};
use aura_core::{Error, Result};
use serde_json::Value as Json;
use std::path::Path;
use walkdir::WalkDir;

#[derive(Default)]
pub struct Plugin {
    pub namespace: String,
    pub models: Vec<Json>,
    pub fields: Vec<Json>,
    pub bindings: Vec<Json>,
    pub commands: Vec<Json>,
    pub queries: Vec<Json>,
    pub roles: Vec<Json>,
    pub dicts: Vec<Json>,
    /// Each ties Java to a command.
    pub binding_rules: Vec<Json>,
}

impl Plugin {
    pub fn read(folder: &Path, report: &mut Conversion) -> Result<Self> {
        let folder = if folder.is_file() {
            folder.parent().unwrap_or(folder)
        } else {
            folder
        };
        let manifest = read_json(&folder.join("plugin.json"))?;
        let namespace = Some(slug(text(&manifest, "namespace"), 30))
            .filter(|name| !name.is_empty() && name != "aura");
        let mut plugin = Self {
            namespace: namespace.unwrap_or("app".into()),
            ..Self::default()
        };
        for (kind, inline) in members(&manifest) {
            plugin
                .place(kind)
                .into_iter()
                .for_each(|place| place.extend(items(inline.clone())));
        }
        for (kind, path) in members(at(&manifest, "resourceDirs"))
            .filter_map(|(kind, path)| Some((kind, path.as_str()?)))
        {
            let Some(place) = plugin.place(kind) else {
                // A permission needs no declaring here.
                if kind != "permissions" {
                    report.skip(
                        "resource",
                        kind,
                        "it is user interface, or automation that Aura does not have",
                    );
                }
                continue;
            };
            let path = folder.join(path);
            if !path.exists() {
                report.skip(
                    "resource",
                    kind,
                    format!("{} does not exist", path.display()),
                );
                continue;
            }
            let is_inside = path
                .canonicalize()
                .ok()
                .zip(folder.join(".").canonicalize().ok())
                .is_some_and(|(path, root)| path.starts_with(root));
            if !is_inside {
                return Err(Error::invalid(format!(
                    "`resourceDirs.{kind}` is outside the plugin's folder."
                )));
            }
            for entry in WalkDir::new(path).sort_by_file_name() {
                let file = entry
                    .map_err(|error| Error::invalid(error.to_string()))?
                    .into_path();
                if file.is_file()
                    && file
                        .extension()
                        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
                {
                    place.extend(items(read_json(&file)?));
                }
            }
        }
        Ok(plugin)
    }

    fn place(&mut self, kind: &str) -> Option<&mut Vec<Json>> {
        Some(match kind {
            "models" => &mut self.models,
            "fields" => &mut self.fields,
            "modelFieldBindings" | "bindings" => &mut self.bindings,
            "commands" => &mut self.commands,
            "namedQueries" => &mut self.queries,
            "roles" => &mut self.roles,
            "dicts" => &mut self.dicts,
            "bindingRules" => &mut self.binding_rules,
            _ => return None,
        })
    }
}

fn read_json(file: &Path) -> Result<Json> {
    serde_json::from_str(&read_text(file)?)
        .map_err(|error| Error::invalid(format!("{} is not JSON: {error}.", file.display())))
}

fn items(json: Json) -> Vec<Json> {
    match json {
        Json::Array(items) => items,
        Json::Null => Vec::new(),
        one => vec![one],
    }
}

/// One value counts as a list of one.
pub fn each<'a>(json: &'a Json, member: &str) -> &'a [Json] {
    match at(json, member) {
        Json::Array(items) => items,
        blank if aura_core::json::is_blank(blank) => &[],
        one => std::slice::from_ref(one),
    }
}

/// The first of `keys` that has a text.
pub fn first<'a>(json: &'a Json, keys: &[&str]) -> &'a str {
    keys.iter()
        .map(|key| text(json, key))
        .find(|text| !text.is_empty())
        .unwrap_or_default()
}

/// The first of `keys` that has a label: in English, with no locale, or in any other.
pub fn label(json: &Json, keys: &[&str]) -> String {
    let found = keys.iter().find_map(|key| {
        let in_locale = |start: &str| {
            members(json)
                .find(|(name, _)| name.starts_with(&format!("{key}:{start}")))
                .map(|(_, label)| label)
        };
        [in_locale("en"), json.get(key), in_locale("")]
            .into_iter()
            .flatten()
            .filter_map(Json::as_str)
            .find(|text| !text.is_empty())
    });
    shortened(found.unwrap_or_default(), 600)
}
