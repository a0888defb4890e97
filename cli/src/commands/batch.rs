//! `aura batch`.

use crate::answer::Answer;
use crate::client::Client;
use crate::print::{Printer, table, text};
use anyhow::Result;
use aura_core::Error;
use aura_core::json::list;
use aura_core::tools::BuiltinTool;
use aura_core::tools::batches::{BatchResults, ExecuteBatch};
use serde_json::{Value as Json, json};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Batch {
    /// A JSON file with the list of calls, or - for standard input
    file: PathBuf,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// A repeat with the same key gives the first result
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

impl Batch {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let mut arguments = match self.read()? {
            Json::Object(arguments) => arguments,
            calls => [("calls".to_owned(), calls)].into_iter().collect(),
        };
        if self.dry_run {
            arguments.insert("dry_run".into(), true.into());
        }
        if let Some(key) = self.idempotency_key {
            arguments.insert("idempotency_key".into(), json!(key));
        }
        let arguments = Json::Object(arguments);
        let json = Client::signed_in()?
            .call(ExecuteBatch::CODE, &arguments)
            .await?;
        let answer = Answer::decode(json)?;
        printer.outcome(&answer, |ran: &BatchResults| {
            let calls = list(&arguments, "calls").iter().zip(&ran.results);
            let rows = calls.enumerate().map(|(position, (call, result))| {
                let id = text(result, "record/id");
                vec![
                    position.to_string(),
                    text(call, "action_id"),
                    id,
                    text(result, "count"),
                ]
            });
            let results = table(&["call", "tool", "id", "count"], rows);
            format!("{results}\nCall: {}", text(&answer.json, "call_id"))
        });
        Ok(())
    }

    fn read(&self) -> Result<Json> {
        let given = if self.file.as_os_str() == "-" {
            std::io::read_to_string(std::io::stdin())?
        } else {
            aura_import::read_text(&self.file)?
        };
        let json = serde_json::from_str(&given);
        Ok(json.map_err(|error| Error::invalid(format!("The calls are not JSON: {error}.")))?)
    }
}
