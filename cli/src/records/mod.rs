//! `aura import records` and `aura export records`.

mod columns;
mod export;
mod history;
mod import;
mod known;
mod ledger;
mod references;
mod report;
mod source;

pub use export::Export;
pub use import::Import;

use crate::client::Client;
use crate::commands::vaults;
use anyhow::Result;
use aura_core::json::at;
use aura_core::{Error, Layout};
use aura_import::records::Format;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Deserialize;
use serde_json::json;
use std::path::Path;

/// The options that both directions have.
#[derive(clap::Args)]
struct Place {
    /// The model's code
    model: String,
    /// The file's format [default: by its name, or csv]
    #[arg(long, value_parser = choice([("csv", Format::Csv), ("jsonl", Format::JsonLines)]))]
    format: Option<Format>,
    /// The vault, by its id or its name, for a model that is in one
    #[arg(long)]
    vault: Option<String>,
}

fn choice<T: Copy + Send + Sync + 'static>(
    [first, second]: [(&'static str, T); 2],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new([first.0, second.0])
        .map(move |name| if name == first.0 { first.1 } else { second.1 })
}

impl Place {
    fn format(&self, file: Option<&Path>) -> Format {
        let extension = file.and_then(Path::extension).unwrap_or_default();
        let is_json = ["jsonl", "ndjson", "json"]
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known));
        self.format.unwrap_or(if is_json {
            Format::JsonLines
        } else {
            Format::Csv
        })
    }

    /// The model's columns, and the vault's id.
    async fn describe(&self, client: &Client) -> Result<(Layout, Option<String>)> {
        let layout = Layout::deserialize(at(
            &client
                .call("cmd:aura.import.describe", &json!({ "model": self.model }))
                .await?,
            "layout",
        ))?;
        match (&self.vault, layout.in_vault) {
            (Some(vault), true) => Ok((layout, Some(vaults::find(client, vault).await?))),
            (None, false) => Ok((layout, None)),
            (None, true) => Err(Error::invalid(format!(
                "{} is in a vault. Name one with --vault.",
                self.model
            ))
            .into()),
            (Some(_), false) => Err(Error::invalid(format!(
                "{} is in no vault. Leave out --vault.",
                self.model
            ))
            .into()),
        }
    }
}
