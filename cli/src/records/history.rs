//! Tells a new file from one that goes on with an earlier import of the same name.
//!
//! A row's idempotency key is made from its values and a label. So a new file gets a label of its own, and a mended
//! one keeps the label of the file that it mends.

use super::report::Report;
use super::run::Destination;
use crate::client::Client;
use anyhow::Result;
use aura_core::json::at;
use aura_core::{Code, Error, ImportedFile};
use serde::Deserialize;
use serde_json::json;

/// Enough of a digest to tell the files of one name apart.
const LABEL_DIGITS: usize = 12;

pub struct History<'a> {
    client: &'a Client,
    tool: &'a str,
    /// The vault and the file's name.
    name: String,
    /// `None` for a pipe.
    file_name: Option<String>,
    digest: String,
    /// Newest first.
    files: Vec<ImportedFile>,
}

/// An import that this file may be going on with.
pub struct Earlier<'h> {
    pub label: &'h str,
    /// `None` for one by Aura 0.1.0, which kept no history and used the file's name as its label.
    file: Option<&'h ImportedFile>,
}

#[derive(PartialEq)]
pub enum Relation {
    New,
    Continues,
    Unclear,
}

impl<'a> History<'a> {
    pub async fn load(
        destination: Destination<'a>,
        file_name: Option<String>,
        digest: String,
    ) -> Result<Self> {
        let Destination {
            client,
            tool,
            vault,
            ..
        } = destination;
        let name = json!([vault, file_name]).to_string();
        let answer = client
            .call(
                "cmd:aura.import.history",
                &json!({ "action_id": tool, "name": name }),
            )
            .await?;
        let files = Vec::deserialize(at(&answer, "files"))?;
        Ok(Self {
            client,
            tool,
            name,
            file_name,
            digest,
            files,
        })
    }

    /// The import of this very file, if there was one.
    pub fn same_file(&self) -> Option<&ImportedFile> {
        self.files.iter().find(|file| file.digest == self.digest)
    }

    pub fn new_label(&self) -> String {
        match &self.file_name {
            Some(name) => format!("{name}@{:.LABEL_DIGITS$}", self.digest),
            None => self.digest.clone(),
        }
    }

    /// The last import, and the last one that stopped and has not been taken up since.
    pub fn earlier(&self) -> Vec<Earlier<'_>> {
        let Some((last, older)) = self.files.split_first() else {
            return match &self.file_name {
                Some(label) => vec![Earlier { label, file: None }],
                None => Vec::new(),
            };
        };
        let mut later_labels = vec![&last.label];
        for file in older {
            let has_stopped = file.taken != Some(file.rows);
            if has_stopped && !later_labels.contains(&&file.label) {
                return vec![Earlier::of(file), Earlier::of(last)];
            }
            later_labels.push(&file.label);
        }
        vec![Earlier::of(last)]
    }

    pub async fn begin(&self, label: &str, report: &Report) -> Result<()> {
        self.note(label, report.rows, None, 0).await
    }

    pub async fn end(&self, label: &str, report: &Report) -> Result<()> {
        self.note(label, report.rows, Some(report.taken()), report.held)
            .await
    }

    async fn note(&self, label: &str, rows: u64, taken: Option<u64>, held: u64) -> Result<()> {
        let file = json!({
            "action_id": self.tool,
            "name": self.name,
            "digest": self.digest,
            "label": label,
            "rows": rows,
            "taken": taken,
            "held": held,
        });
        self.client.call("cmd:aura.import.note", &file).await?;
        Ok(())
    }
}

impl<'h> Earlier<'h> {
    fn of(file: &'h ImportedFile) -> Self {
        Self {
            label: &file.label,
            file: Some(file),
        }
    }

    /// What a file of `rows` rows is, if this import took `shared` of them.
    pub fn relation(&self, rows: u64, shared: u64) -> Relation {
        if shared == 0 {
            return Relation::New;
        }
        let Some(file) = self.file else {
            return if shared == rows {
                Relation::Continues
            } else {
                Relation::Unclear
            };
        };
        if shared == rows && rows == file.rows {
            return Relation::Continues;
        }
        let Some(taken) = file.taken else {
            return Relation::Unclear;
        };
        if taken < file.rows {
            // Mending changes or removes the rows that did not land, and leaves the others.
            let is_mended = shared >= taken && rows <= file.rows;
            return if is_mended {
                Relation::Continues
            } else {
                Relation::Unclear
            };
        }
        // With most of its rows, this may be the same list grown or corrected. A held row may have been rejected since.
        if shared * 2 > taken || file.held > 0 {
            Relation::Unclear
        } else {
            Relation::New
        }
    }

    pub fn question(&self, shared: u64, new_label: &str) -> Error {
        Code::Conflict.because(format!(
            "Nothing was imported: {shared} of the rows equal rows of an earlier file of this name, and this may be that \
             file changed, or a new one.\nTo leave those rows out, run it with --label {}\nTo import every row, run it \
             with --label {}",
            quoted(self.label),
            quoted(new_label)
        ))
    }
}

/// Other options, or changed definitions, can give the same file other values. Its rows would then pass for new ones.
pub fn require_same_reading(same: &ImportedFile, known: u64) -> Result<(), Error> {
    let Some(taken) = same.taken else {
        return Ok(());
    };
    let stored = taken.saturating_sub(same.held);
    if known >= stored {
        return Ok(());
    }
    Err(Code::Conflict.because(format!(
        "Nothing was imported: {stored} rows of this file were imported before, and only {known} are recognised now. \
         Run it with the same options as then. To import every row again, give a new --label."
    )))
}

fn quoted(label: &str) -> String {
    format!("'{}'", label.replace('\'', r"'\''"))
}
