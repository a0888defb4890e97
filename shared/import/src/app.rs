//! An app that is being put together, and the report on it. Aura's own compiler has the last word on each definition.

use crate::yaml;
use aura_core::definition::{self, Source};
use aura_core::json::text;
use aura_core::{Error, Result};
use serde::Serialize;
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;

#[derive(Default, Serialize)]
pub struct Conversion {
    #[serde(skip)]
    pub files: Vec<Source>,
    pub imported: Vec<Item>,
    pub skipped: Vec<Item>,
    /// Where the app behaves otherwise than its source, and what is left to do.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Item {
    pub kind: &'static str,
    pub code: String,
    /// Its name in the source, if that is another.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub source: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

pub struct Entry {
    pub file: String,
    /// `model`, `command`, `service` or `role`.
    pub kind: &'static str,
    pub source: String,
    pub json: Json,
}

impl Entry {
    pub fn new(file: &str, kind: &'static str, json: Json) -> Self {
        Self {
            file: format!("{file}.yaml"),
            kind,
            source: String::new(),
            json: yaml::tidy(json),
        }
    }

    pub fn item(&self, reason: String) -> Item {
        Item {
            kind: self.kind,
            code: text(&self.json, "code").into(),
            source: self.source.clone(),
            reason,
        }
    }
}

/// What the compiler finds wrong, by the place of the entry.
pub fn problems(entries: &[Entry]) -> BTreeMap<usize, Vec<String>> {
    let source = |(at, entry): (usize, &Entry)| Source {
        path: at.to_string(),
        text: json!({ format!("{}s", entry.kind): [entry.json] }).to_string(),
    };
    let mut found = BTreeMap::<usize, Vec<String>>::new();
    for problem in definition::validate(&entries.iter().enumerate().map(source).collect::<Vec<_>>())
        .err()
        .into_iter()
        .flatten()
    {
        found
            .entry(problem.file.parse().unwrap_or_default())
            .or_default()
            .push(problem.message);
    }
    found
}

impl Conversion {
    pub(crate) fn skip(&mut self, kind: &'static str, code: &str, reason: impl Into<String>) {
        self.skipped.push(Item {
            kind,
            code: code.into(),
            source: String::new(),
            reason: reason.into(),
        });
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) {
        self.notes
            .extend(Some(note.into()).filter(|note| !self.notes.contains(note)));
    }

    /// Writes the entries that compile. `mend` gets each other one with its problems, and may give one to try instead.
    pub(crate) fn finish(
        mut self,
        mut entries: Vec<Entry>,
        mend: impl Fn(&Entry, &[String]) -> Option<Json>,
    ) -> Result<Self> {
        while let found = problems(&entries)
            && !found.is_empty()
            && !entries.is_empty()
        {
            for (at, problems) in found.into_iter().rev() {
                let mut entry = entries.remove(at);
                match mend(&entry, &problems).filter(|mended| *mended != entry.json) {
                    Some(mended) => {
                        entry.json = mended;
                        entries.insert(at, entry);
                    }
                    None => self.skipped.push(entry.item(problems.join("; "))),
                }
            }
        }
        if entries
            .iter()
            .all(|entry| !matches!(entry.kind, "model" | "command"))
        {
            let reasons = self
                .skipped
                .iter()
                .take(10)
                .map(|item| format!("\n  {} {}: {}", item.kind, item.code, item.reason));
            return Err(Error::invalid(format!(
                "There is nothing to import.{}",
                reasons.collect::<String>()
            )));
        }
        let mut files = BTreeMap::<&str, serde_json::Map<_, _>>::new();
        for entry in &entries {
            let todo: Vec<_> = aura_core::json::list(&entry.json, "todo")
                .iter()
                .filter_map(Json::as_str)
                .collect();
            match todo.as_slice() {
                [] => self.imported.push(entry.item(String::new())),
                todo => self
                    .skipped
                    .push(entry.item(format!("written as a draft: {}", todo.join("; ")))),
            }
            let section = files
                .entry(&entry.file)
                .or_default()
                .entry(format!("{}s", entry.kind))
                .or_insert_with(|| json!([]));
            section
                .as_array_mut()
                .into_iter()
                .for_each(|section| section.push(entry.json.clone()));
        }
        for (path, sections) in files {
            let text = yaml::write(&sections.into())?
                .replace("\n- code:", "\n\n- code:")
                .replace(":\n\n- code:", ":\n- code:");
            self.files.push(Source {
                path: path.into(),
                text,
            });
        }
        if json!(self.files).to_string().len() > aura_core::limits::APP_BYTES {
            self.note("The app is too large to apply. Remove some of its files, or import less with --tag or --path.");
        }
        Ok(self)
    }
}
