//! Makes an app of an AuraBoot plugin. A command that cannot keep all of its rules becomes a draft.

mod command;
mod effect;
mod model;
mod permission;
mod plugin;
mod value;

use crate::app::{Conversion, Entry};
use aura_core::Result;
use aura_core::json::{list, text};
use plugin::Plugin;
use serde_json::{Value as Json, json};
use std::path::Path;

pub fn convert(folder: &Path) -> Result<Conversion> {
    let mut report = Conversion::default();
    let plugin = Plugin::read(folder, &mut report)?;
    let models = model::models(&plugin, &mut report);
    let mut entries: Vec<_> = models
        .iter()
        .map(|model| Entry::new(&model.code, "model", model.definition()))
        .collect();
    for source in &plugin.commands {
        let file = models
            .iter()
            .find(|model| model.code == text(source, "modelCode"))
            .map_or("commands", |model| &model.code);
        entries.push(Entry::new(
            file,
            "command",
            command::command(&plugin, &models, source, &mut report),
        ));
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
    report.finish(entries, |entry, problems| {
        (entry.kind == "command" && list(&entry.json, "todo").is_empty())
            .then(|| draft(entry.json.clone(), problems))
    })
}

fn draft(mut command: Json, todo: &[String]) -> Json {
    if let Some(members) = command.as_object_mut().filter(|_| !todo.is_empty()) {
        members.shift_insert(1, "status".into(), "draft".into());
        members.shift_insert(2, "todo".into(), json!(todo));
    }
    command
}
