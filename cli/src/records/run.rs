//! What the two passes of an import share: the one that checks the rows, and the one that creates them.

use super::batches::Batches;
use super::references::{References, Unresolved};
use super::report::Report;
use super::source::{Entry, Source};
use crate::client::Client;
use crate::print::Printer;
use anyhow::Result;
use aura_core::tools::imports::Column;
use aura_core::{Error, Fault, Name};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::Value as Json;
use std::collections::VecDeque;
use tokio::task::JoinHandle;

/// This many batches are on their way at once, so that the server plans one while it stores another.
const IN_FLIGHT: usize = 3;

/// Where the rows go.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub client: &'a Client,
    /// The code of the create command's tool.
    pub tool: &'a str,
    pub model: &'a str,
    pub vault: Option<&'a str>,
}

pub struct Run<'a> {
    pub destination: Destination<'a>,
    pub source: &'a Source,
    pub report: Report,
    pub bar: ProgressBar,
    columns: Vec<&'a Column>,
    references: References<'a>,
}

impl<'a> Run<'a> {
    pub fn new(
        destination: Destination<'a>,
        source: &'a Source,
        report: Report,
        printer: Printer,
    ) -> Result<Self> {
        let target = if printer.json {
            ProgressDrawTarget::hidden()
        } else {
            ProgressDrawTarget::stderr()
        };
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {eta}")?;
        Ok(Self {
            destination,
            source,
            bar: ProgressBar::with_draw_target(Some(report.rows), target).with_style(style),
            report,
            columns: source.columns().collect(),
            references: References::new(destination.client, destination.vault),
        })
    }

    pub fn batches(&self, label: &str) -> Result<Batches<'a>> {
        let Destination { tool, vault, .. } = self.destination;
        Batches::new(self.source, tool, label, vault)
    }

    pub fn start_pass(&self, name: &'static str) {
        self.bar.reset();
        self.bar.set_message(name);
    }

    /// Puts ids in place of the values that name one record, and gives the others.
    pub async fn resolve(&mut self, batch: &mut [Entry]) -> Result<Vec<Unresolved<'a>>> {
        self.references.resolve(&self.columns, batch).await
    }

    /// Reports a fault in one of a row's cells.
    pub fn blame_cell(&mut self, entry: &Entry, column: &Column, why: &str) {
        let header = self.source.header(&column.code);
        self.report.fault(entry.line, header, why);
    }

    /// Reports each line of an error. `faults` has those lines if the error is about the row's fields.
    pub fn blame(&mut self, entry: &Entry, error: &Error, faults: &[Fault]) {
        if faults.is_empty() {
            for line in error.message.lines() {
                self.report.fault(entry.line, None, line);
            }
        }
        for fault in faults {
            self.blame_fields(entry, &fault.fields, &fault.message);
        }
    }

    /// Reports a fault in the first of `fields` that the file has a column for.
    pub fn blame_fields(&mut self, entry: &Entry, fields: &[Name], why: &str) {
        // A cell that was reported has been left out, and its absence is no second fault.
        let is_reported = |field: &Name| entry.faulty.iter().any(|input| field == input);
        if fields.iter().any(is_reported) {
            return;
        }
        let header = fields.iter().find_map(|field| self.source.header(field));
        self.report.fault(entry.line, header, why);
    }
}

/// The arguments of each of a batch's calls.
pub fn arguments(batch: &[Entry]) -> Vec<Json> {
    batch
        .iter()
        .map(|entry| Json::Object(entry.arguments.clone()))
        .collect()
}

/// The batches that are on their way, oldest first. Each is answered with an `A`.
pub struct InFlight<A>(VecDeque<JoinHandle<Answered<A>>>);

pub struct Answered<A> {
    pub batch: Vec<Entry>,
    pub answer: Result<A>,
}

impl<A: Send + 'static> InFlight<A> {
    pub fn new() -> Self {
        Self(VecDeque::new())
    }

    pub fn send(
        &mut self,
        batch: Vec<Entry>,
        request: impl Future<Output = Result<A>> + Send + 'static,
    ) {
        self.0.push_back(tokio::spawn(async move {
            let answer = request.await;
            Answered { batch, answer }
        }));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= IN_FLIGHT
    }

    /// Waits for the oldest batch.
    pub async fn next(&mut self) -> Result<Option<Answered<A>>> {
        match self.0.pop_front() {
            Some(task) => Ok(Some(task.await?)),
            None => Ok(None),
        }
    }
}
