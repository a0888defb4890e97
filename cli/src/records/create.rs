//! The second pass of an import. It creates the rows, and stops at the first that is refused.

use super::batches::Batches;
use super::run::{self, Answered, Destination, InFlight, Run};
use super::source::Entry;
use crate::client::Verdict;
use crate::failure::Refused;
use anyhow::Result;
use aura_core::keyring::Secret;
use aura_core::{Code, Error, Fault, Receipt, ReceiptStatus};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::collections::HashSet;

/// Approving one row can outdate what the next was held with. That row is then held afresh, and approved at once.
const APPROVALS_PER_ROW: usize = 2;

/// Creates the rows and, given a password, approves those that are held. Gives the code of a refusal that stopped it.
pub async fn rows(
    run: &mut Run<'_>,
    mut batches: Batches<'_>,
    password: Option<Secret>,
) -> Result<Option<Code>> {
    run.start_pass("Importing");
    let mut create = Create {
        run,
        password,
        in_flight: InFlight::new(),
        digests_in_flight: HashSet::new(),
        stopped: None,
    };
    create.send_all(&mut batches).await?;
    Ok(create.stopped)
}

struct Create<'r, 'a> {
    run: &'r mut Run<'a>,
    password: Option<Secret>,
    in_flight: InFlight<Json>,
    digests_in_flight: HashSet<String>,
    /// Why a row that passed the check was refused.
    stopped: Option<Code>,
}

impl Create<'_, '_> {
    async fn send_all(&mut self, batches: &mut Batches<'_>) -> Result<()> {
        let Destination { client, tool, .. } = self.run.destination;
        let mut waiting = Vec::new();
        loop {
            if waiting.is_empty() && self.stopped.is_none() {
                waiting = batches.next(&mut self.run.report)?;
            }
            let ready = self.take_ready(&mut waiting).await?;
            let is_finished = ready.is_empty() && waiting.is_empty();
            if !ready.is_empty() {
                let body = Json::Array(run::arguments(&ready));
                let client = client.clone();
                let tool = tool.to_owned();
                let request = async move { client.post(&["api", "batch", &tool], &body).await };
                self.in_flight.send(ready, request);
            }
            let must_drain = is_finished || !waiting.is_empty();
            while must_drain || self.in_flight.is_full() {
                let Some(answered) = self.in_flight.next().await? else {
                    break;
                };
                self.count_batch(answered).await?;
            }
            if is_finished {
                return Ok(());
            }
        }
    }

    /// Takes the first rows of `waiting`, as far as they depend on none that is on its way.
    async fn take_ready(&mut self, waiting: &mut Vec<Entry>) -> Result<Vec<Entry>> {
        let resolved = self.resolve(waiting).await?;
        if self.stopped.is_some() {
            waiting.clear();
        }
        // Equal rows are numbered in their keys. Each waits for the one before, so that those that land are the
        // first ones, and are known again when one that failed has been mended.
        let mut count = 0;
        for entry in waiting.iter().take(resolved) {
            if !self.digests_in_flight.insert(entry.digest.clone()) {
                break;
            }
            count += 1;
        }
        Ok(waiting.drain(..count).collect())
    }

    /// Gives the number of rows before the first one that names a record which is not stored yet.
    async fn resolve(&mut self, waiting: &mut [Entry]) -> Result<usize> {
        let unresolved = self.run.resolve(waiting).await?;
        let Some(first) = unresolved.iter().min_by_key(|cell| cell.index) else {
            return Ok(waiting.len());
        };
        // With no row before it and none on its way, the record will never come.
        let is_stuck = first.index == 0 && self.in_flight.is_empty();
        if is_stuck
            && self.stopped.is_none()
            && let Some(entry) = waiting.first()
        {
            self.run.blame_cell(entry, first.column, &first.why);
            self.stopped = Some(Code::NotFound);
        }
        Ok(first.index)
    }

    async fn count_batch(&mut self, Answered { batch, answer }: Answered<Json>) -> Result<()> {
        self.run.bar.inc(batch.len() as u64);
        let receipts = Vec::<Receipt>::deserialize(answer?)?;
        for (entry, receipt) in batch.iter().zip(receipts) {
            self.count_row(entry, receipt).await?;
            self.digests_in_flight.remove(&entry.digest);
        }
        Ok(())
    }

    /// Counts a row by its receipt, and approves it if it is held and that was asked for.
    async fn count_row(&mut self, entry: &Entry, mut receipt: Receipt) -> Result<()> {
        // Rows that all change one record can crowd each other out. Alone, each gets through.
        let code = receipt.error.as_ref().map(|error| error.code);
        let is_crowded_out = matches!(code, Some(Code::Unavailable | Code::OutcomeUnknown));
        if is_crowded_out && self.stopped.is_none() {
            receipt = self.send_alone(entry).await?;
        }
        let client = self.run.destination.client;
        let mut approvals_left = APPROVALS_PER_ROW;
        while let (Some(id), Some(password)) = (&receipt.approval_id, &self.password) {
            let Err(error) = client
                .decide(&id.to_string(), Verdict::Approve, password, None)
                .await
            else {
                self.run.report.imported += 1;
                return Ok(());
            };
            let error = error.downcast::<Refused>()?.error;
            approvals_left -= 1;
            if !is_about_the_row(&error) {
                // A wrong password must not be tried for every row.
                self.password = None;
                self.stop(entry, &error, &[]);
            } else if approvals_left == 0 {
                self.stop(entry, &error, &[]);
                return Ok(());
            } else {
                receipt = self.send_alone(entry).await?;
            }
        }
        if let Some(error) = receipt.error {
            self.stop(entry, &error, &receipt.faults);
        } else if let Some(id) = receipt.approval_id {
            self.run.report.hold(id.to_string());
        } else if receipt.status == ReceiptStatus::Replayed {
            self.run.report.already_imported += 1;
        } else {
            self.run.report.imported += 1;
        }
        Ok(())
    }

    async fn send_alone(&self, entry: &Entry) -> Result<Receipt> {
        let Destination { client, tool, .. } = self.run.destination;
        let answer = client
            .post(&["api", "batch", tool], &json!([entry.arguments]))
            .await?;
        let [receipt] = <[Receipt; 1]>::deserialize(answer)?;
        Ok(receipt)
    }

    fn stop(&mut self, entry: &Entry, error: &Error, faults: &[Fault]) {
        // What is wrong with the caller or the server is wrong for every row that was on its way, and is said once.
        let is_repeat = self.stopped == Some(error.code);
        self.stopped = Some(error.code);
        if !is_repeat || is_about_the_row(error) {
            self.run.blame(entry, error, faults);
        }
    }
}

fn is_about_the_row(error: &Error) -> bool {
    matches!(
        error.code,
        Code::Conflict
            | Code::PreconditionFailed
            | Code::InvalidArguments
            | Code::NotFound
            | Code::TooLarge
    )
}
