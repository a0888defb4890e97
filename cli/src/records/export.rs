//! Writes the records that the caller may see, a page at a time.

use super::Place;
use crate::client::Client;
use crate::draft::Draft;
use crate::print::Printer;
use anyhow::{Context, Result};
use aura_core::json::{at, list};
use aura_core::{Column, limits};
use aura_import::records::{Format, guarded};
use serde_json::{Value as Json, json};
use std::io::{BufWriter, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Export {
    /// Write a model's records as CSV or JSON Lines
    Records(Records),
}

#[derive(clap::Args)]
pub struct Records {
    #[command(flatten)]
    place: Place,
    /// The file to write, in place of standard output. CSV then starts with the mark by which Excel knows UTF-8
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Export {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let Self::Records(Records { mut place, out }) = self;
        let Some(path) = out else {
            place.format = place.format.or(printer.json.then_some(Format::JsonLines));
            let written = write(
                &place,
                place.format(None),
                std::io::stdout(),
                std::io::stdout().is_terminal(),
            )
            .await;
            let has_left = |error: &anyhow::Error| {
                error
                    .downcast_ref::<std::io::Error>()
                    .is_some_and(|it| it.kind() == ErrorKind::BrokenPipe)
            };
            return written
                .map(drop)
                .or_else(|error| if has_left(&error) { Ok(()) } else { Err(error) });
        };
        // The file is there whole, or not at all.
        let cannot = || format!("cannot write {}", path.display());
        let folder = std::path::absolute(&path)?
            .parent()
            .map(PathBuf::from)
            .unwrap_or_default();
        let draft = Draft::new_in(&folder).with_context(cannot)?;
        let mut file = tempfile::NamedTempFile::new_in(draft.path()).with_context(cannot)?;
        let format = place.format(Some(&path));
        file.write_all(if format == Format::Csv {
            "\u{feff}".as_bytes()
        } else {
            &[]
        })?;
        let count = write(&place, format, &mut file, false).await?;
        file.persist(&path).with_context(cannot)?;
        printer.show(&json!({ "exported": count, "file": path }), || {
            format!("Wrote {count} records to {}.", path.display())
        });
        Ok(())
    }
}

async fn write(place: &Place, format: Format, out: impl Write, is_terminal: bool) -> Result<u64> {
    let (client, mut out) = (Client::signed_in()?, BufWriter::new(out));
    let (layout, vault) = place.describe(&client).await?;
    let (tool, mut cursor, mut count) = (format!("list:{}", place.model), Json::Null, 0);
    loop {
        let mut arguments = json!({ "limit": limits::PAGE_ROWS, "cursor": cursor });
        arguments
            .as_object_mut()
            .into_iter()
            .zip(&vault)
            .for_each(|(arguments, id)| _ = arguments.insert("vault_id".into(), json!(id)));
        let (page, mut bytes) = (client.call(&tool, &arguments).await?, Vec::new());
        let values = list(&page, "rows").iter().map(|row| {
            layout
                .fields
                .iter()
                .map(move |column| (column, at(row, &column.code)))
        });
        if format == Format::Csv {
            let mut csv = csv::Writer::from_writer(&mut bytes);
            cursor
                .is_null()
                .then(|| csv.write_record(layout.fields.iter().map(|column| column.code.as_str())))
                .transpose()?;
            values
                .into_iter()
                .try_for_each(|row| csv.write_record(row.map(cell)))?;
            csv.flush()?;
        } else {
            values.into_iter().try_for_each(|row| {
                let record: Json = row
                    .map(|(column, value)| (column.code.as_str(), value.clone()))
                    .collect();
                writeln!(bytes, "{}", crate::print::on_one_line(&record.to_string()))
            })?;
        }
        out.write_all(&if is_terminal {
            crate::print::harmless(&String::from_utf8(bytes)?).into()
        } else {
            bytes
        })?;
        (count, cursor) = (
            count + list(&page, "rows").len() as u64,
            at(&page, "next_cursor").clone(),
        );
        if cursor.is_null() {
            return Ok(out.flush().map(|()| count)?);
        }
    }
}

fn cell((column, value): (&Column, &Json)) -> String {
    match (column.kind.as_str(), value) {
        (_, Json::Null) => String::new(),
        ("decimal", Json::String(digits)) => digits.clone(),
        (kind, Json::String(text)) if kind != "json" => guarded(text),
        (_, other) => other.to_string(),
    }
}
