//! The first pass of an import. It finds every fault in the file, and changes nothing.

use super::known::refuse_known_ids;
use super::ledger::Ledger;
use super::references::Unresolved;
use super::run::{self, Answered, InFlight, Run};
use super::source::Entry;
use anyhow::Result;
use aura_core::tools::Rows;
use aura_core::tools::imports::{CheckImport, Checked, Target, UniqueField};
use serde_json::{Value as Json, json};

/// Checks every row. Gives the number of rows that were imported or held under `label` before.
pub async fn rows(run: &mut Run<'_>, label: &str) -> Result<u64> {
    let destination = run.destination;
    let mut batches = run.batches(label)?;
    let mut check = Check {
        run,
        seen: Ledger::new()?,
        known: 0,
    };
    let mut in_flight = InFlight::new();
    check.run.start_pass("Checking");
    loop {
        let mut batch = batches.next(&mut check.run.report)?;
        if batch.is_empty() {
            break;
        }
        refuse_known_ids(destination, &batch, &mut check.run.report).await?;
        check.references(&mut batch).await?;
        let tool = CheckImport {
            action_id: destination.tool.to_owned(),
            rows: run::arguments(&batch),
        };
        let client = destination.client.clone();
        in_flight.send(batch, async move { Ok(client.run(&tool).await?.value) });
        if in_flight.is_full()
            && let Some(answered) = in_flight.next().await?
        {
            check.count_batch(answered)?;
        }
    }
    while let Some(answered) = in_flight.next().await? {
        check.count_batch(answered)?;
    }
    Ok(check.known)
}

struct Check<'r, 'a> {
    run: &'r mut Run<'a>,
    /// The unique values of the rows so far.
    seen: Ledger,
    /// How many rows were imported or held before.
    known: u64,
}

impl<'a> Check<'_, 'a> {
    /// The target of a reference to the very model that is being imported.
    fn own_target(&self) -> Option<&'a Target> {
        let mut targets = self
            .run
            .source
            .columns()
            .filter_map(|column| column.target.as_ref());
        targets.find(|target| target.model == self.run.destination.model)
    }

    /// A row may name an earlier row of the same file, which is not there to be found yet.
    async fn references(&mut self, batch: &mut [Entry]) -> Result<()> {
        self.note_unique_values(batch)?;
        for unresolved in self.run.resolve(batch).await? {
            let Some(entry) = batch.get_mut(unresolved.index) else {
                continue;
            };
            let Unresolved {
                column,
                value,
                mut why,
                is_missing,
                ..
            } = unresolved;
            let model = self.run.destination.model;
            let is_own = column
                .target
                .as_ref()
                .is_some_and(|target| target.model == model);
            let names_row_above = is_own && self.is_above(&value, entry.line)?;
            if !names_row_above {
                if is_own && is_missing {
                    why += ", and no row above has";
                }
                self.run.blame_cell(entry, column, &why);
            }
            entry.arguments.remove(column.code.as_str());
            entry.faulty.push(column.code.to_string());
        }
        Ok(())
    }

    fn note_unique_values(&self, batch: &[Entry]) -> Result<()> {
        let Some(target) = self.own_target() else {
            return Ok(());
        };
        for entry in batch {
            for field in &target.unique {
                if let Some(value) = entry.arguments.get(field.code.as_str()) {
                    self.seen.note(&ledger_key(field, value), entry.line)?;
                }
            }
        }
        Ok(())
    }

    /// Whether a row above `line` has `value` in a unique field.
    fn is_above(&self, value: &str, line: u64) -> Result<bool> {
        let Some(target) = self.own_target() else {
            return Ok(false);
        };
        for field in &target.unique {
            let seen = self.seen.find(&ledger_key(field, &json!(value)))?;
            if seen.is_some_and(|seen| seen.first_line < line) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn count_batch(&mut self, Answered { batch, answer }: Answered<Rows<Checked>>) -> Result<()> {
        self.run.bar.inc(batch.len() as u64);
        let rows = answer?.rows;
        for (entry, checked) in batch.iter().zip(rows) {
            self.count_row(entry, checked)?;
        }
        Ok(())
    }

    fn count_row(&mut self, entry: &Entry, checked: Checked) -> Result<()> {
        if let Some(error) = &checked.error {
            self.run.blame(entry, error, &checked.faults);
        }
        for claim in checked.claims() {
            let seen = self.seen.note(claim.fingerprint.as_bytes(), entry.line)?;
            if seen.times > 1 {
                let message = format!("{} It is on line {}.", claim.if_taken, seen.first_line);
                self.run.blame_fields(entry, claim.fields, &message);
            }
        }
        if checked.is_done {
            self.known += 1;
        }
        let report = &mut self.run.report;
        if checked.needs_approval {
            report.held += 1;
        } else if checked.is_done {
            report.already_imported += 1;
        } else {
            report.imported += 1;
        }
        Ok(())
    }
}

fn ledger_key(field: &UniqueField, value: &Json) -> Vec<u8> {
    format!("{}={}", field.code, field.comparable(value)).into_bytes()
}
