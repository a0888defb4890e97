//! Refuses a row whose `id` is that of a stored record. An import only creates, so it would make a copy.

use super::report::Report;
use super::run::Destination;
use super::source::Entry;
use crate::failure::Refused;
use anyhow::Result;
use aura_core::json::{list, text};
use aura_core::{Code, Error, Id, limits};
use serde_json::json;
use std::collections::HashSet;

const ADVICE: &str = "To import such rows as new records, add --ignore-columns id";

pub async fn refuse_known_ids(
    destination: Destination<'_>,
    batch: &[Entry],
    report: &mut Report,
) -> Result<()> {
    let Destination {
        client,
        model,
        vault,
        ..
    } = destination;
    let ids: Vec<Id> = batch.iter().filter_map(|entry| entry.id).collect();
    let mut known: HashSet<Id> = HashSet::new();
    for ids in ids.chunks(limits::CONDITION_VALUES) {
        let mut arguments = vec![
            (
                "where",
                json!([{ "field": "id", "op": "in", "values": ids }]),
            ),
            ("fields", json!(["id"])),
        ];
        if let Some(vault) = vault {
            arguments.push(("vault_id", vault.into()));
        }
        let found = client
            .call_all(&format!("list:{model}"), &arguments)
            .await
            .map_err(explain)?;
        for row in list(&found, "rows") {
            known.insert(text(row, "id").parse()?);
        }
    }
    for entry in batch {
        if entry.id.is_some_and(|id| known.contains(&id)) {
            let message = format!(
                "a {model} with this id exists, and an import cannot update a record. {ADVICE}"
            );
            report.fault(entry.line, Some("id"), &message);
        }
    }
    Ok(())
}

fn explain(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<Refused>() {
        Some(refused) if refused.error.code == Code::Forbidden => Error::invalid(format!(
            "Nothing was imported: the rows have ids, and you may not look up whether their records exist. {ADVICE}."
        ))
        .into(),
        _ => error,
    }
}
