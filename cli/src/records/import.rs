//! Checks every row of a file, and only then creates them, each in a call of its own.

use super::history::{self, History, Relation};
use super::known::refuse_known_ids;
use super::ledger::Ledger;
use super::references::{References, Unresolved, comparable};
use super::report::Report;
use super::source::{Batches, Entry, Source};
use super::{Place, choice, columns};
use crate::client::Client;
use crate::draft::Draft;
use crate::failure::{Refused, Reported};
use crate::password;
use crate::print::Printer;
use anyhow::Result;
use aura_core::json::at;
use aura_core::keyring::Secret;
use aura_core::{Checked, Code, Column, Error};
use aura_import::records::{Conventions, Mark, Order, Sheet};
use futures_util::stream::{FuturesOrdered, StreamExt};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use tokio::task::JoinHandle;

/// Batches on their way at once, so that the server plans one while it stores another.
const IN_FLIGHT: usize = 3;
/// Approving one row can outdate what the next was held with. That row is then held afresh, and approved at once.
const APPROVALS_PER_ROW: usize = 2;

#[derive(clap::Args)]
pub struct Import {
    #[command(flatten)]
    place: Place,
    /// The file, or - for standard input
    file: PathBuf,
    /// The create command, if the model has several
    #[arg(long, value_name = "CODE")]
    command: Option<String>,
    /// Columns to leave out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignore_columns: Vec<String>,
    /// Check the file, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Approve the rows that are held, with your password
    #[arg(long)]
    approve: bool,
    /// For 30 days, a row that was imported under the same label is not imported again [default: a new one for a new file]
    #[arg(long)]
    label: Option<String>,
    /// What comes before the decimals, if the file does not show it
    #[arg(long, value_parser = choice([("point", Mark::Point), ("comma", Mark::Comma)]))]
    decimal: Option<Mark>,
    /// Whether the day or the month comes first, if the file does not show it
    #[arg(long, value_parser = choice([("dmy", Order::DayFirst), ("mdy", Order::MonthFirst)]))]
    dates: Option<Order>,
    /// The file's encoding, if it is not Unicode, such as windows-1252
    #[arg(long)]
    encoding: Option<String>,
}

impl Import {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let client = Client::signed_in()?;
        let (layout, vault) = self.place.describe(&client).await?;
        let vault = vault.as_deref();
        let (tool, inputs) = columns::command(&layout, &self.place.model, self.command.as_deref())?;
        let piped = Piped::copy(&self.file)?;
        let path = piped.as_ref().map_or(&self.file, |piped| &piped.path);
        let names: Vec<_> = inputs
            .iter()
            .chain(&layout.fields)
            .flat_map(columns::spellings)
            .chain(self.ignore_columns.clone())
            .collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let sheet = Sheet::open(
            path,
            self.place.format(Some(&self.file)),
            self.encoding.as_deref(),
            &names,
        )?;
        let mut report = Report::default();
        (report.dry_run, report.command) = (self.dry_run, tool.into());
        let source = Source::survey(
            sheet,
            (&layout, inputs),
            &self.ignore_columns,
            Conventions::given(self.decimal, self.dates),
            &mut report,
        )?;
        report.introduce(printer);

        let digest = blake3::Hasher::new()
            .update_reader(File::open(path)?)?
            .finalize()
            .to_string();
        let file_name = match piped {
            Some(_) => None,
            None => self
                .file
                .file_name()
                .map(|name| name.to_string_lossy().into_owned()),
        };
        let history = History::load(&client, tool, vault, file_name, digest).await?;
        let target = if printer.json {
            ProgressDrawTarget::hidden()
        } else {
            ProgressDrawTarget::stderr()
        };
        let bar = ProgressBar::with_draw_target(Some(report.rows), target).with_style(
            ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {eta}")?,
        );
        let mut run = Run {
            client: &client,
            tool,
            model: &self.place.model,
            vault,
            source: &source,
            columns: source.columns().collect(),
            references: References::new(&client, vault),
            report,
            bar,
            password: None,
            stopped: None,
        };
        let label = if let Some(label) = self.label {
            run.check(&label).await?;
            label
        } else if let Some(same) = history.same_file() {
            let known = run.check(&same.label).await?;
            if run.report.faults == 0 {
                history::require_same_reading(same, known)?;
            }
            same.label.clone()
        } else {
            run.check_against(&history).await?
        };
        run.report.label.clone_from(&label);
        let mut failure = None;
        if run.report.faults > 0 {
            (run.report.imported, run.report.held) = (0, 0);
            failure = Some(Error::invalid(format!(
                "The file has {} faults, so nothing was imported.",
                run.report.faults
            )));
        } else if !self.dry_run {
            run.password = self
                .approve
                .then(|| run.bar.suspend(password::own))
                .transpose()?;
            failure = run.import(&label, &history).await?;
        }
        run.bar.finish_and_clear();
        run.report.show(printer, failure.as_ref());
        failure.map_or(Ok(()), |failure| Err(Reported(failure.code).into()))
    }
}

/// A copy of what a pipe gave. The file is read several times, which a pipe does not allow.
struct Piped {
    path: PathBuf,
    _folder: Draft,
}

impl Piped {
    /// `None` for an ordinary file.
    fn copy(file: &Path) -> Result<Option<Self>> {
        let mut pipe: Box<dyn std::io::Read> = if file.as_os_str() == "-" {
            Box::new(std::io::stdin())
        } else if file
            .metadata()
            .is_ok_and(|about| !about.is_file() && !about.is_dir())
        {
            Box::new(File::open(file)?)
        } else {
            return Ok(None);
        };
        let folder = Draft::new_in(&std::env::temp_dir())?;
        let path = folder.path().join("piped");
        std::io::copy(&mut pipe, &mut File::create(&path)?)?;
        Ok(Some(Self {
            path,
            _folder: folder,
        }))
    }
}

struct Run<'a> {
    client: &'a Client,
    tool: &'a str,
    model: &'a str,
    vault: Option<&'a str>,
    source: &'a Source,
    columns: Vec<&'a Column>,
    references: References<'a>,
    report: Report,
    bar: ProgressBar,
    password: Option<Secret>,
    /// Why a row that passed the check was refused.
    stopped: Option<Code>,
}

#[derive(Deserialize)]
struct Receipt {
    status: String,
    approval_id: Option<String>,
    error: Option<Error>,
}

type Sent = JoinHandle<(Vec<Entry>, Result<Json>)>;

impl Run<'_> {
    fn send(&self, path: [&str; 3], batch: Vec<Entry>, wrap: impl FnOnce(Json) -> Json) -> Sent {
        let (client, path) = (self.client.clone(), path.map(str::to_owned));
        let body = wrap(
            batch
                .iter()
                .map(|entry| Json::Object(entry.arguments.clone()))
                .collect(),
        );
        tokio::spawn(async move {
            (
                batch,
                client
                    .post(&path.each_ref().map(String::as_str), &body)
                    .await,
            )
        })
    }

    /// Checks a file that has not been seen before, and gives the label to import it under.
    async fn check_against(&mut self, history: &History<'_>) -> Result<String> {
        let new_label = history.new_label();
        let unchecked = self.report.clone();
        let mut repeated = 0;
        for earlier in history.earlier() {
            self.report = unchecked.clone();
            let shared = self.check(earlier.label).await?;
            match earlier.relation(self.report.rows, shared) {
                Relation::New => repeated = repeated.max(shared),
                Relation::Continues => return Ok(earlier.label.to_owned()),
                // A faulty row was not compared, so the answer may change once it is mended.
                Relation::Unclear if self.report.faults > 0 => return Ok(earlier.label.to_owned()),
                Relation::Unclear => return Err(earlier.question(shared, &new_label).into()),
            }
        }
        // If no row was known, the check would find the same under any label.
        if repeated > 0 || history.earlier().is_empty() {
            self.report = unchecked;
            self.report.repeated = repeated;
            self.check(&new_label).await?;
        }
        Ok(new_label)
    }

    /// Creates the rows of a file that has passed its check. Gives the failure if it stopped part of the way.
    async fn import(&mut self, label: &str, history: &History<'_>) -> Result<Option<Error>> {
        if self.report.already_imported == self.report.rows {
            return Ok(None);
        }
        history.begin(label, &self.report).await?;
        (
            self.report.imported,
            self.report.already_imported,
            self.report.held,
        ) = (0, 0, 0);
        let created = self
            .create(self.source.batches(self.tool, label, self.vault)?)
            .await;
        self.report.not_imported = self.report.rows.saturating_sub(self.report.taken());
        let Report {
            imported,
            held,
            not_imported,
            ..
        } = self.report;
        let advice = "Run it again to go on: no row is imported twice.";
        created.map_err(|error| {
            error.context(format!("It stopped after {imported} new rows. {advice}"))
        })?;
        // Without this note the next file of this name is only asked about, so it is not worth a failure.
        if let Err(error) = history.end(label, &self.report).await {
            eprintln!("warning: the end of the import could not be noted: {error:#}");
        }
        Ok(self.stopped.map(|code| {
            code.because(format!(
                "It stopped after {imported} new rows; {held} wait for approval, and {not_imported} were not imported. {advice}"
            ))
        }))
    }

    /// Gives the number of rows that were imported or held under `label` before.
    async fn check(&mut self, label: &str) -> Result<u64> {
        let mut batches = self.source.batches(self.tool, label, self.vault)?;
        let (seen, mut sent) = (Ledger::new()?, FuturesOrdered::new());
        let mut known = 0;
        self.bar.reset();
        self.bar.set_message("Checking");
        loop {
            let mut batch = batches.next(&mut self.report)?;
            let is_last = batch.is_empty();
            refuse_known_ids(
                self.client,
                self.model,
                self.vault,
                &batch,
                &mut self.report,
            )
            .await?;
            self.check_references(&seen, &mut batch).await?;
            let wrap = |rows| json!({ "action_id": self.tool, "rows": rows });
            sent.extend(
                (!is_last)
                    .then(|| self.send(["api", "tools", "cmd:aura.import.check"], batch, wrap)),
            );
            while (is_last || sent.len() >= IN_FLIGHT)
                && let Some((batch, answer)) = sent.next().await.transpose()?
            {
                self.bar.inc(batch.len() as u64);
                for (entry, checked) in batch
                    .iter()
                    .zip(Vec::<Checked>::deserialize(at(&answer?, "rows"))?)
                {
                    known += u64::from(checked.is_done);
                    self.judge(&seen, entry, checked)?;
                }
            }
            if is_last {
                return Ok(known);
            }
        }
    }

    /// A row may name an earlier row of the same file, which is not there to be found yet.
    async fn check_references(&mut self, seen: &Ledger, batch: &mut [Entry]) -> Result<()> {
        let own = self
            .columns
            .iter()
            .filter_map(|column| column.target.as_ref())
            .find(|target| target.model == self.model);
        let unique = own.map_or(&[][..], |target| &target.unique);
        let key =
            |code: &str, kind: &str, value: &Json| format!("{code}={}", comparable(value, kind));
        for entry in &*batch {
            for (code, kind) in unique {
                if let Some(value) = entry.arguments.get(code.as_str()) {
                    seen.note(key(code, kind, value).as_bytes(), entry.line)?;
                }
            }
        }
        for Unresolved {
            at,
            column,
            value,
            why,
            is_missing,
        } in self.references.resolve(&self.columns, batch).await?
        {
            let Some(entry) = batch.get_mut(at) else {
                continue;
            };
            let is_own = column
                .target
                .as_ref()
                .is_some_and(|target| target.model == self.model);
            let lines = unique
                .iter()
                .map(|(code, kind)| seen.find(key(code, kind, &json!(value)).as_bytes()))
                .collect::<Result<Vec<_>>>()?;
            if !is_own
                || !lines
                    .into_iter()
                    .flatten()
                    .any(|(line, _)| line < entry.line)
            {
                let advice = if is_own && is_missing {
                    ", and no row above has"
                } else {
                    ""
                };
                self.report.fault(
                    entry.line,
                    self.source.header(&column.code),
                    &format!("{why}{advice}"),
                );
            }
            entry.arguments.remove(column.code.as_str());
            entry.faulty.push(column.code.to_string());
        }
        Ok(())
    }

    fn judge(
        &mut self,
        seen: &Ledger,
        entry: &Entry,
        Checked {
            error,
            is_done,
            needs_approval,
            claims,
        }: Checked,
    ) -> Result<()> {
        error
            .iter()
            .for_each(|error| self.blame(entry, &error.message));
        for (claim, taken) in claims {
            if let (first, 2..) = seen.note(claim.as_bytes(), entry.line)? {
                self.blame(entry, &format!("{taken} It is on line {first}."));
            }
        }
        if needs_approval {
            self.report.held += 1;
        } else if is_done {
            self.report.already_imported += 1;
        } else {
            self.report.imported += 1;
        }
        Ok(())
    }

    /// Each line of an error is a fault, of the column whose input it names.
    fn blame(&mut self, entry: &Entry, message: &str) {
        for line in message.lines() {
            let mut named = line.split('`').skip(1).step_by(2);
            if !named
                .clone()
                .any(|name| entry.faulty.iter().any(|faulty| faulty == name))
            {
                self.report.fault(
                    entry.line,
                    named.find_map(|name| self.source.header(name)),
                    line,
                );
            }
        }
    }

    async fn create(&mut self, mut batches: Batches<'_>) -> Result<()> {
        let (mut sent, mut batch) = (FuturesOrdered::new(), Vec::new());
        self.bar.reset();
        let mut in_flight = HashSet::new();
        self.bar.set_message("Importing");
        loop {
            if batch.is_empty() && self.stopped.is_none() {
                batch = batches.next(&mut self.report)?;
            }
            // A row that names an earlier one waits until that is stored.
            let blocked = self
                .references
                .resolve(&self.columns, &mut batch)
                .await?
                .into_iter()
                .min_by_key(|it| it.at);
            if let Some((first, entry)) = blocked
                .as_ref()
                .filter(|it| it.at == 0 && sent.is_empty() && self.stopped.is_none())
                .zip(batch.first())
            {
                self.report.fault(
                    entry.line,
                    self.source.header(&first.column.code),
                    &first.why,
                );
                self.stopped = Some(Code::NotFound);
            }
            batch.retain(|_| self.stopped.is_none());
            // Equal rows are numbered in their keys. Each waits for the one before, so that those that land are the
            // first ones, and are known again when one that failed has been mended.
            let unblocked = blocked.as_ref().map_or(batch.len(), |it| it.at);
            let count = batch
                .iter()
                .take(unblocked)
                .take_while(|entry| in_flight.insert(entry.digest.clone()))
                .count();
            let ready: Vec<_> = batch.drain(..count).collect();
            let is_waiting = !batch.is_empty();
            let is_last = ready.is_empty() && batch.is_empty();
            sent.extend(
                (!ready.is_empty())
                    .then(|| self.send(["api", "batch", self.tool], ready, |rows| rows)),
            );
            while (is_last || is_waiting || sent.len() >= IN_FLIGHT)
                && let Some((batch, answer)) = sent.next().await.transpose()?
            {
                self.bar.inc(batch.len() as u64);
                for (entry, receipt) in batch.iter().zip(Vec::<Receipt>::deserialize(answer?)?) {
                    self.settle(entry, receipt).await?;
                    in_flight.remove(&entry.digest);
                }
            }
            if is_last {
                return Ok(());
            }
        }
    }

    /// Counts a row by its receipt, and approves it if it is held and that was asked for.
    async fn settle(&mut self, entry: &Entry, mut receipt: Receipt) -> Result<()> {
        // Rows that all change one record can crowd each other out. Alone, each gets through.
        let is_crowded_out = receipt
            .error
            .as_ref()
            .is_some_and(|error| matches!(error.code, Code::Unavailable | Code::OutcomeUnknown));
        if is_crowded_out && self.stopped.is_none() {
            receipt = self.send_alone(entry).await?;
        }
        let mut approvals_left = APPROVALS_PER_ROW;
        while let (Some(id), Some(password)) = (&receipt.approval_id, &self.password) {
            let Err(error) = self.client.decide(id, "approve", password, None).await else {
                self.report.imported += 1;
                return Ok(());
            };
            let error = error.downcast::<Refused>()?.error;
            approvals_left -= 1;
            if !is_about_the_row(&error) {
                // A wrong password must not be tried for every row.
                self.password = None;
                self.stop(entry, &error);
            } else if approvals_left == 0 {
                self.stop(entry, &error);
                return Ok(());
            } else {
                receipt = self.send_alone(entry).await?;
            }
        }
        match (receipt.error, receipt.approval_id) {
            (Some(error), _) => self.stop(entry, &error),
            (None, Some(id)) => self.report.hold(id),
            (None, None) if receipt.status == "replayed" => self.report.already_imported += 1,
            (None, None) => self.report.imported += 1,
        }
        Ok(())
    }

    async fn send_alone(&self, entry: &Entry) -> Result<Receipt> {
        let answer = self
            .client
            .post(&["api", "batch", self.tool], &json!([entry.arguments]))
            .await?;
        let [receipt] = <[Receipt; 1]>::deserialize(answer)?;
        Ok(receipt)
    }

    fn stop(&mut self, entry: &Entry, error: &Error) {
        // What is wrong with the caller or the server is wrong for every row that was on its way, and is said once.
        if self.stopped.replace(error.code) != Some(error.code) || is_about_the_row(error) {
            self.blame(entry, &error.message);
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
