//! A file as the arguments of calls, a batch at a time.

use super::columns::{self, Headers};
use super::ledger::Ledger;
use super::report::Report;
use anyhow::Result;
use aura_core::{Column, Id, Layout, limits};
use aura_import::records::{Conventions, Reading, Row, Sheet, loose};
use serde_json::{Map, Value as Json};

pub struct Source {
    sheet: Sheet,
    columns: Vec<Option<Column>>,
    /// The columns that are skipped as holding a record's own id.
    id_columns: Vec<usize>,
    given: Conventions,
    of_columns: Vec<Conventions>,
    of_file: Conventions,
}

/// One row.
pub struct Entry {
    pub line: u64,
    /// The id that the row gives for itself, as in an export.
    pub id: Option<Id>,
    pub arguments: Map<String, Json>,
    /// Equal rows have the same.
    pub digest: String,
    /// The inputs whose cells have been reported, and left out.
    pub faulty: Vec<String>,
}

impl Source {
    /// Reads the whole file once, for its empty columns and its way of writing numbers and dates.
    pub fn survey(
        sheet: Sheet,
        (layout, inputs): (&Layout, &[Column]),
        ignored: &[String],
        given: Conventions,
        report: &mut Report,
    ) -> Result<Self> {
        let mut headers = Headers {
            names: &sheet.headers,
            filled: vec![false; sheet.headers.len()],
            ignored,
            may_repeat: sheet.separator.is_none(),
        };
        let guessed: Vec<_> = sheet
            .headers
            .iter()
            .map(|header| columns::input(inputs, header))
            .collect();
        let mut of_columns = vec![Conventions::default(); guessed.len()];
        for row in sheet.rows()? {
            report.rows += 1;
            for (cell, ((input, conventions), is_filled)) in row?
                .cells
                .iter()
                .flatten()
                .zip(guessed.iter().zip(&mut of_columns).zip(&mut headers.filled))
            {
                *is_filled |= !cell.is_null();
                input
                    .iter()
                    .for_each(|input| conventions.learn(input, cell));
            }
        }
        let mut of_file = Conventions::default();
        of_file
            .marks
            .extend(of_columns.iter().flat_map(|column| &column.marks));
        of_file
            .orders
            .extend(of_columns.iter().flat_map(|column| &column.orders));
        report.notes.extend(
            sheet
                .title_ends
                .map(|line| format!("The header is on line {line}. What is above it is skipped.")),
        );
        let is_unreadable = report.rows > 0 && !headers.filled.contains(&true);
        let columns = if is_unreadable {
            guessed
        } else {
            headers.matched(layout, inputs, report)?
        };
        let is_id = |name: &String| loose(name) == "id";
        let mut id_columns = Vec::new();
        for (at, (column, header)) in columns.iter().zip(&sheet.headers).enumerate() {
            if column.is_none() && is_id(header) && !ignored.iter().any(is_id) {
                id_columns.push(at);
            }
        }
        let columns = columns
            .into_iter()
            .zip(&sheet.headers)
            .map(|(column, header)| Some(columns::narrowed(column?, header)))
            .collect();
        Ok(Self {
            sheet,
            columns,
            id_columns,
            given,
            of_columns,
            of_file,
        })
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().flatten()
    }

    pub fn header(&self, input: &str) -> Option<&str> {
        self.sheet
            .headers
            .get(
                self.columns
                    .iter()
                    .position(|column| column.as_ref().is_some_and(|it| it.code == input))?,
            )
            .map(String::as_str)
    }

    /// `label` tells this import from others of the same rows.
    pub fn batches<'a>(
        &'a self,
        tool: &str,
        label: &str,
        vault: Option<&'a str>,
    ) -> Result<Batches<'a>> {
        let name = format!("{tool} {label}");
        Ok(Batches {
            source: self,
            rows: self.sheet.rows()?,
            repeats: Ledger::new()?,
            name,
            vault,
            carried: None,
        })
    }

    fn entry(&self, Row { line, cells }: Row, report: &mut Report) -> Option<Entry> {
        let cells = cells.map_err(|why| report.fault(line, None, &why)).ok()?;
        let id = self
            .id_columns
            .iter()
            .find_map(|at| cells.get(*at)?.as_str()?.trim().parse().ok());
        let mut entry = Entry {
            line,
            id,
            arguments: Map::new(),
            digest: String::new(),
            faulty: Vec::new(),
        };
        for (cell, (column, own)) in cells
            .iter()
            .zip(self.columns.iter().zip(&self.of_columns))
            .filter(|(cell, _)| !cell.is_null())
        {
            let Some(column) = column else { continue };
            let reading = Reading {
                column,
                separator: self.sheet.separator,
                conventions: [&self.given, own, &self.of_file],
            };
            let read = reading
                .read(cell)
                .map(|value| entry.arguments.insert(column.code.to_string(), value));
            if let Some(why) =
                read.map_or_else(Some, |earlier| earlier.map(|_| "it is given twice".into()))
            {
                report.fault(line, self.header(&column.code), &why);
                entry.faulty.push(column.code.to_string());
            }
        }
        Some(entry)
    }
}

pub struct Batches<'a> {
    source: &'a Source,
    rows: Box<dyn Iterator<Item = aura_core::Result<Row>> + 'a>,
    repeats: Ledger,
    name: String,
    vault: Option<&'a str>,
    /// A row that did not fit the last batch, and its size.
    carried: Option<(Entry, usize)>,
}

impl Batches<'_> {
    /// Empty at the end of the file.
    pub fn next(&mut self, report: &mut Report) -> Result<Vec<Entry>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < limits::BATCH_CALLS
            && let Some((entry, size)) = self
                .carried
                .take()
                .map_or_else(|| self.entry(report), |carried| Ok(Some(carried)))?
        {
            bytes += size;
            if bytes > limits::BODY_BYTES / 2 && !batch.is_empty() {
                self.carried = Some((entry, size));
                break;
            }
            batch.push(entry);
        }
        Ok(batch)
    }

    /// Its key depends on its values and not on its line, so it is known again after other rows are mended or moved.
    fn entry(&mut self, report: &mut Report) -> Result<Option<(Entry, usize)>> {
        for row in &mut self.rows {
            let Some(mut entry) = self.source.entry(row?, report) else {
                continue;
            };
            entry
                .arguments
                .extend(self.vault.map(|id| ("vault_id".into(), id.into())));
            entry.arguments.sort_keys();
            let content = serde_json::to_vec(&(&self.name, &entry.arguments))?;
            if content.len() > limits::BODY_BYTES / 2 {
                report.fault(
                    entry.line,
                    None,
                    &format!("a record holds at most {} KB", limits::RECORD_BYTES / 1024),
                );
                continue;
            }
            let hash = format!("{:.32}", blake3::hash(&content).to_hex());
            let (_, times) = self.repeats.note(hash.as_bytes(), entry.line)?;
            entry.arguments.insert(
                "idempotency_key".into(),
                format!("import-{hash}-{times}").into(),
            );
            entry.digest = hash;
            return Ok(Some((entry, content.len())));
        }
        Ok(None)
    }
}
