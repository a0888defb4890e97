//! Makes an app of an AuraBoot plugin. A command that cannot keep all of its rules becomes a draft.

mod command;
mod condition;
mod config;
mod effect;
mod expression;
mod field;
mod link;
mod model;
mod permission;
mod plugin;
mod split;
mod value;

use crate::app::{Conversion, Entry, Kind};
use aura_core::Result;
use aura_core::json::{list, text};
use model::Model;
use plugin::Plugin;
use serde_json::Value as Json;
use std::path::Path;

pub fn convert(folder: &Path) -> Result<Conversion> {
    let mut report = Conversion::default();
    let plugin = Plugin::read(folder, &mut report)?;
    let models = model::models(&plugin, &mut report);
    let mut entries: Vec<_> = models
        .iter()
        .map(|model| Entry::new(&model.code, Kind::Model, model.definition()))
        .collect();
    for source in &plugin.commands {
        let file = match Model::named(&models, text(source, "modelCode")) {
            Ok(model) => model.code.as_str(),
            Err(_) => "commands",
        };
        let command = command::command(&plugin, &models, source, &mut report);
        entries.push(Entry::new(file, Kind::Command, command));
    }
    for query in &plugin.queries {
        report.skip(
            "query",
            text(query, "code"),
            "it is SQL; declare it under `queries`",
        );
    }
    let roles = permission::roles(&plugin, &entries, &mut report);
    entries.extend(roles);
    report.finish(entries, mend)
}

/// A command that does not compile is tried again as a draft, unless it already is one.
fn mend(entry: &Entry, problems: &[String]) -> Option<Json> {
    if entry.kind != Kind::Command || !list(&entry.json, "todo").is_empty() {
        return None;
    }
    Some(command::draft(entry.json.clone(), problems))
}
