//! What an import has found and done.

use crate::print::{Printer, harmless};
use aura_core::Error;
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

impl Fault {
    fn describe(&self) -> String {
        let Self {
            line,
            column,
            message,
        } = self;
        match column {
            Some(column) => format!("line {line}, column `{column}`: {message}"),
            None => format!("line {line}: {message}"),
        }
    }
}

/// The report as JSON.
#[derive(Serialize)]
struct Outcome<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Error>,
}

impl Report {
    pub fn new(command: &str, dry_run: bool) -> Self {
        Self {
            dry_run,
            command: command.into(),
            ..Self::default()
        }
    }

    pub fn fault(&mut self, line: u64, column: Option<&str>, message: &str) {
        self.faults += 1;
        if self.errors.len() < NAMED {
            self.errors.push(Fault {
                line,
                column: column.map(Into::into),
                message: message.into(),
            });
        }
    }

    /// The rows that are stored, or wait for approval.
    pub fn taken(&self) -> u64 {
        self.imported + self.already_imported + self.held
    }

    pub fn hold(&mut self, approval: String) {
        self.held += 1;
        if self.approvals.len() < NAMED {
            self.approvals.push(approval);
        }
    }

    /// Says what there is to know of the file, before the work starts.
    pub fn introduce(&self, printer: Printer) {
        if printer.json {
            return;
        }
        for note in &self.notes {
            printer.line(&harmless(note));
        }
        for Skipped { column, reason } in &self.skipped_columns {
            let line = format!("Skipping the column `{column}`: {reason}.");
            printer.line(&harmless(&line));
        }
    }

    pub fn show(&mut self, printer: Printer, failure: Option<&Error>) {
        self.errors.sort_by_key(|fault| fault.line);
        if let Some(failure) = failure
            && !printer.json
        {
            for fault in &self.errors {
                eprintln!("{}", harmless(&fault.describe()));
            }
            eprintln!("error: {}", harmless(&failure.message));
            return;
        }
        let outcome = Outcome {
            report: self,
            error: failure,
        };
        printer.show(&json!(outcome), || self.summary());
    }

    fn summary(&self) -> String {
        let Self {
            command,
            rows,
            imported,
            already_imported,
            repeated,
            held,
            ..
        } = self;
        let done = if self.dry_run {
            "Nothing has changed. It would import"
        } else {
            "Imported"
        };
        let mut lines = vec![format!(
            "{done} {imported} of {rows} rows through {command}."
        )];
        if *already_imported > 0 {
            lines.push(format!(
                "{already_imported} were imported before. To import them again, give a new --label."
            ));
        }
        if *repeated > 0 {
            lines.push(format!(
                "{repeated} equal rows of an earlier file of this name, and count as new."
            ));
        }
        if *held > 0 {
            let wait = if self.dry_run { "would wait" } else { "wait" };
            lines.push(format!(
                "{held} {wait} for approval. See `aura approvals list`, or run this with --approve."
            ));
        }
        lines.join("\n")
    }
}
