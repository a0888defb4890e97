//! What an import has found and done.

use crate::print::Printer;
use serde::Serialize;
use serde_json::json;

/// Past this many, faults are only counted.
const NAMED: usize = 1000;

#[derive(Clone, Default, Serialize)]
pub struct Report {
    pub dry_run: bool,
    pub command: String,
    /// What the rows are known by, if it is run again.
    pub label: String,
    pub rows: u64,
    /// In a dry run, those that would be.
    pub imported: u64,
    pub already_imported: u64,
    pub held: u64,
    /// The rows that were refused or not reached, once it has stopped part of the way.
    pub not_imported: u64,
    /// The rows that equal rows of an earlier file of this name, and are imported as new.
    pub repeated: u64,
    pub approvals: Vec<String>,
    pub skipped_columns: Vec<Skipped>,
    pub notes: Vec<String>,
    pub faults: u64,
    errors: Vec<Fault>,
}

#[derive(Clone, Serialize)]
pub struct Skipped {
    pub column: String,
    pub reason: &'static str,
}

#[derive(Clone, Serialize)]
struct Fault {
    line: u64,
    column: Option<String>,
    message: String,
}

impl Report {
    pub fn fault(&mut self, line: u64, column: Option<&str>, message: &str) {
        self.faults += 1;
        self.errors
            .extend((self.errors.len() < NAMED).then(|| Fault {
                line,
                column: column.map(Into::into),
                message: message.into(),
            }));
    }

    /// The rows that are stored, or wait for approval.
    pub fn taken(&self) -> u64 {
        self.imported + self.already_imported + self.held
    }

    pub fn hold(&mut self, approval: String) {
        self.held += 1;
        self.approvals
            .extend((self.approvals.len() < NAMED).then_some(approval));
    }

    /// Says what there is to know of the file, before the work starts.
    pub fn introduce(&self, printer: Printer) {
        let skipped = self
            .skipped_columns
            .iter()
            .map(|Skipped { column, reason }| format!("Skipping the column `{column}`: {reason}."));
        for line in self
            .notes
            .iter()
            .cloned()
            .chain(skipped)
            .filter(|_| !printer.json)
        {
            printer.show(&json!(null), || line);
        }
    }

    pub fn show(&mut self, printer: Printer, failure: Option<&aura_core::Error>) {
        self.errors.sort_by_key(|fault| fault.line);
        let mut json = json!(self);
        json.as_object_mut()
            .into_iter()
            .zip(failure)
            .for_each(|(json, error)| _ = json.insert("error".into(), json!(error)));
        if let (Some(failure), false) = (failure, printer.json) {
            for Fault {
                line,
                column,
                message,
            } in &self.errors
            {
                let column = column
                    .as_ref()
                    .map(|column| format!(", column `{column}`"))
                    .unwrap_or_default();
                eprintln!(
                    "{}",
                    crate::print::harmless(&format!("line {line}{column}: {message}"))
                );
            }
            return eprintln!("error: {}", crate::print::harmless(&failure.message));
        }
        printer.show(&json, || {
            let (done, wait) = if self.dry_run {
                ("Nothing has changed. It would import", "would wait")
            } else {
                ("Imported", "wait")
            };
            let mut text = format!("{done} {} of {} rows through {}.", self.imported, self.rows, self.command);
            text.extend((self.already_imported > 0).then(|| {
                format!("\n{} were imported before. To import them again, give a new --label.", self.already_imported)
            }));
            if self.repeated > 0 {
                text += &format!("\n{} equal rows of an earlier file of this name, and count as new.", self.repeated);
            }
            text.extend((self.held > 0).then(|| {
                format!("\n{} {wait} for approval. See `aura approvals list`, or run this with --approve.", self.held)
            }));
            text
        });
    }
}
