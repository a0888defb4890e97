//! Reads a plugin's files.

use crate::app::Conversion;
use crate::text::{read_text, shortened, slug};
use aura_core::json::{at, is_blank, members, text};
use aura_core::{Error, Result};
use serde_json::Value as Json;
use std::path::Path;
use walkdir::WalkDir;

const NAMESPACE_LENGTH: usize = 30;
const LABEL_CHARACTERS: usize = 600;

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
        let mut namespace = slug(text(&manifest, "namespace"), NAMESPACE_LENGTH);
        if namespace.is_empty() || namespace == "aura" {
            namespace = "app".into();
        }
        let mut plugin = Self {
            namespace,
            ..Self::default()
        };
        for (kind, inline) in members(&manifest) {
            if let Some(place) = plugin.place(kind) {
                place.extend(items(inline.clone()));
            }
        }
        for (kind, path) in members(at(&manifest, "resourceDirs")) {
            if let Some(path) = path.as_str() {
                plugin.read_resources(kind, folder, path, report)?;
            }
        }
        Ok(plugin)
    }

    fn read_resources(
        &mut self,
        kind: &str,
        folder: &Path,
        path: &str,
        report: &mut Conversion,
    ) -> Result<()> {
        let Some(place) = self.place(kind) else {
            // A permission needs no declaring here.
            if kind != "permissions" {
                let reason = "it is user interface, or automation that Aura does not have";
                report.skip("resource", kind, reason);
            }
            return Ok(());
        };
        let path = folder.join(path);
        if !path.exists() {
            report.skip(
                "resource",
                kind,
                format!("{} does not exist", path.display()),
            );
            return Ok(());
        }
        if !is_inside(&path, folder) {
            return Err(Error::invalid(format!(
                "`resourceDirs.{kind}` is outside the plugin's folder."
            )));
        }
        for entry in WalkDir::new(path).sort_by_file_name() {
            let entry = entry.map_err(|error| Error::invalid(error.to_string()))?;
            if is_json_file(entry.path()) {
                place.extend(items(read_json(entry.path())?));
            }
        }
        Ok(())
    }

    pub fn commands_of<'p>(&'p self, model: &'p str) -> impl Iterator<Item = &'p Json> {
        self.commands
            .iter()
            .filter(move |command| text(command, "modelCode") == model)
    }

    pub fn bindings_of<'p>(&'p self, model: &'p str) -> impl Iterator<Item = &'p Json> {
        self.bindings
            .iter()
            .filter(move |binding| text(binding, "modelCode") == model)
    }

    pub fn deletes_softly(&self, code: &str) -> bool {
        self.models.iter().any(|model| {
            text(model, "code") == code && at(at(model, "extension"), "softDelete") == true
        })
    }

    /// Whether any command keeps a state in the field of this name.
    pub fn is_state_field(&self, name: &str) -> bool {
        self.commands
            .iter()
            .any(|command| text(command, "stateField") == name)
    }

    /// The rules by which commands fill in the field of this name.
    pub fn auto_set_rules<'p>(&'p self, name: &'p str) -> impl Iterator<Item = &'p Json> {
        self.commands
            .iter()
            .filter_map(move |command| at(command, "autoSetFields").get(name))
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

fn is_inside(path: &Path, folder: &Path) -> bool {
    // The folder is an empty path if the plugin was named as `plugin.json`.
    match (path.canonicalize(), folder.join(".").canonicalize()) {
        (Ok(path), Ok(folder)) => path.starts_with(folder),
        _ => false,
    }
}

fn is_json_file(path: &Path) -> bool {
    path.is_file()
        && path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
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
        blank if is_blank(blank) => &[],
        one => std::slice::from_ref(one),
    }
}

/// The texts among `each(json, member)`.
pub fn texts<'a>(json: &'a Json, member: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    each(json, member).iter().filter_map(Json::as_str)
}

/// The item of `items` that has this code.
pub fn with_code<'a>(items: &'a [Json], code: &str) -> Option<&'a Json> {
    items.iter().find(|item| text(item, "code") == code)
}

pub fn validation_rules(command: &Json) -> &[Json] {
    each(at(command, "validation"), "rules")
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
    for key in keys {
        let english = starting_with(json, &format!("{key}:en"));
        let any_locale = starting_with(json, &format!("{key}:"));
        for candidate in [english, json.get(key), any_locale] {
            if let Some(Json::String(label)) = candidate
                && !label.is_empty()
            {
                return shortened(label, LABEL_CHARACTERS);
            }
        }
    }
    String::new()
}

/// The first member whose name starts with `prefix`.
fn starting_with<'a>(json: &'a Json, prefix: &str) -> Option<&'a Json> {
    let (_, member) = members(json).find(|(name, _)| name.starts_with(prefix))?;
    Some(member)
}
