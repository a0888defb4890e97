//! An app that is being put together, and the report on it. Aura's own compiler has the last word on each definition.

use crate::yaml;
use aura_core::definition::{self, Source};
use aura_core::json::{list, text};
use aura_core::{Error, Result, limits};
use serde::Serialize;
use serde_json::{Map, Value as Json, json};
use std::collections::BTreeMap;

/// When nothing can be imported, the error gives this many of the reasons.
const REASONS_SHOWN: usize = 10;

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

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Model,
    Command,
    Service,
    Role,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Command => "command",
            Self::Service => "service",
            Self::Role => "role",
        }
    }

    /// The key under which a file lists definitions of this kind.
    fn section(self) -> String {
        format!("{}s", self.name())
    }
}

/// One definition, and the file that it goes into.
pub struct Entry {
    pub file: String,
    pub kind: Kind,
    pub source: String,
    pub json: Json,
}

impl Entry {
    pub fn new(file: &str, kind: Kind, json: Json) -> Self {
        Self {
            file: format!("{file}.yaml"),
            kind,
            source: String::new(),
            json: yaml::tidy(json),
        }
    }

    pub fn item(&self, reason: String) -> Item {
        Item {
            kind: self.kind.name(),
            code: text(&self.json, "code").into(),
            source: self.source.clone(),
            reason,
        }
    }
}

/// What the compiler finds wrong, by the place of the entry.
pub fn problems(entries: &[Entry]) -> BTreeMap<usize, Vec<String>> {
    let mut sources = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let text = json!({ entry.kind.section(): [entry.json] }).to_string();
        sources.push(Source {
            path: index.to_string(),
            text,
        });
    }
    let mut found = BTreeMap::<usize, Vec<String>>::new();
    if let Err(problems) = definition::validate(&sources) {
        for problem in problems {
            // A problem that names no file is charged to the first entry.
            let index = problem.file.parse().unwrap_or(0);
            found.entry(index).or_default().push(problem.message);
        }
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
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Writes the entries that compile. `mend` gets each other one with its problems, and may give one to try instead.
    pub(crate) fn finish(
        mut self,
        mut entries: Vec<Entry>,
        mend: impl Fn(&Entry, &[String]) -> Option<Json>,
    ) -> Result<Self> {
        self.keep_compiling(&mut entries, mend);
        if !entries
            .iter()
            .any(|entry| matches!(entry.kind, Kind::Model | Kind::Command))
        {
            return Err(self.nothing_to_import());
        }
        for entry in &entries {
            self.report_written(entry);
        }
        self.files = files(&entries)?;
        if json!(self.files).to_string().len() > limits::APP_BYTES {
            self.note(
                "The app is too large to apply. \
                 Remove some of its files, or import less with --tag or --path.",
            );
        }
        Ok(self)
    }

    /// Leaving out one entry can break others, so this goes on until all that are left compile.
    fn keep_compiling(
        &mut self,
        entries: &mut Vec<Entry>,
        mend: impl Fn(&Entry, &[String]) -> Option<Json>,
    ) {
        while !entries.is_empty() {
            let found = problems(entries);
            if found.is_empty() {
                return;
            }
            for (index, problems) in found.into_iter().rev() {
                let mut entry = entries.remove(index);
                match mend(&entry, &problems) {
                    Some(mended) if mended != entry.json => {
                        entry.json = mended;
                        entries.insert(index, entry);
                    }
                    _ => self.skipped.push(entry.item(problems.join("; "))),
                }
            }
        }
    }

    fn nothing_to_import(&self) -> Error {
        let mut message = String::from("There is nothing to import.");
        for item in self.skipped.iter().take(REASONS_SHOWN) {
            message += &format!("\n  {} {}: {}", item.kind, item.code, item.reason);
        }
        Error::invalid(message)
    }

    /// A draft counts as skipped, since it cannot be run.
    fn report_written(&mut self, entry: &Entry) {
        let todo: Vec<_> = list(&entry.json, "todo")
            .iter()
            .filter_map(Json::as_str)
            .collect();
        if todo.is_empty() {
            self.imported.push(entry.item(String::new()));
        } else {
            let reason = format!("written as a draft: {}", todo.join("; "));
            self.skipped.push(entry.item(reason));
        }
    }
}

fn files(entries: &[Entry]) -> Result<Vec<Source>> {
    let mut sections_by_file = BTreeMap::<&str, Map<String, Json>>::new();
    for entry in entries {
        let sections = sections_by_file.entry(&entry.file).or_default();
        if let Json::Array(section) = sections.entry(entry.kind.section()).or_insert(json!([])) {
            section.push(entry.json.clone());
        }
    }
    let mut files = Vec::new();
    for (path, sections) in sections_by_file {
        // A blank line goes before each definition but the first of its section.
        let text = yaml::write(&sections.into())?
            .replace("\n- code:", "\n\n- code:")
            .replace(":\n\n- code:", ":\n- code:");
        files.push(Source {
            path: path.into(),
            text,
        });
    }
    Ok(files)
}
