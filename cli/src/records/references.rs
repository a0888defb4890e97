//! Finds the records that cells name by a unique field.

use super::source::Entry;
use crate::client::Client;
use anyhow::Result;
use aura_core::json::{at, text};
use aura_core::{Column, Id, Target, limits};
use serde_json::{Value as Json, json};
use std::collections::{BTreeSet, HashMap};

/// Values that are remembered. Past this they are all forgotten, so memory stays flat.
const REMEMBERED: usize = 20_000;

pub struct References<'a> {
    client: &'a Client,
    vault: Option<&'a str>,
    /// By input and value: the records that have it in any unique field.
    known: HashMap<(&'a str, String), BTreeSet<String>>,
}

/// A cell that names no one record.
pub struct Unresolved<'a> {
    /// The row's place in its batch.
    pub at: usize,
    pub column: &'a Column,
    pub value: String,
    pub why: String,
    /// No record has the value, as against several.
    pub is_missing: bool,
}

/// How a value of a unique field is compared.
pub fn comparable(value: &Json, kind: &str) -> String {
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    if kind == "email" {
        text.to_lowercase()
    } else {
        text
    }
}

impl<'a> References<'a> {
    pub fn new(client: &'a Client, vault: Option<&'a str>) -> Self {
        Self {
            client,
            vault,
            known: HashMap::new(),
        }
    }

    /// Puts ids in place of the values that name one record, and gives the others.
    pub async fn resolve(
        &mut self,
        columns: &[&'a Column],
        batch: &mut [Entry],
    ) -> Result<Vec<Unresolved<'a>>> {
        if self.known.len() > REMEMBERED {
            self.known.clear();
        }
        let mut unresolved = Vec::new();
        for (column, target) in columns
            .iter()
            .filter_map(|column| Some((*column, column.target.as_ref()?)))
        {
            let named = |entry: &Entry| {
                Some(comparable(entry.arguments.get(column.code.as_str())?, ""))
                    .filter(|it| it.parse::<Id>().is_err())
            };
            let new = batch
                .iter()
                .filter_map(named)
                .filter(|value| !self.known.contains_key(&(&column.code, value.clone())));
            for values in new
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect::<Vec<_>>()
                .chunks(limits::CONDITION_VALUES)
            {
                self.look_up(&column.code, target, values).await?;
            }
            let fields: String = target
                .unique
                .iter()
                .map(|(code, _)| format!(" or {code}"))
                .collect();
            for (at, entry) in batch.iter_mut().enumerate() {
                let Some(value) = named(entry) else { continue };
                let known = self.known.get(&(&column.code, value.clone()));
                let why = match known {
                    Some(ids) if ids.len() == 1 => {
                        entry
                            .arguments
                            .insert(column.code.to_string(), json!(ids.first()));
                        continue;
                    }
                    Some(_) => {
                        format!(
                            "`{value}` names several {} records, by different fields. Give the id, or name the field in the header",
                            target.model
                        )
                    }
                    None => format!(
                        "no {} that you can see has `{value}` as its id{fields}",
                        target.model
                    ),
                };
                unresolved.push(Unresolved {
                    at,
                    column,
                    value,
                    why,
                    is_missing: known.is_none(),
                });
            }
        }
        Ok(unresolved)
    }

    async fn look_up(
        &mut self,
        input: &'a str,
        target: &'a Target,
        values: &[String],
    ) -> Result<()> {
        for (code, kind) in &target.unique {
            let fits = |value: &&String| match kind.as_str() {
                "string" | "email" => true,
                "integer" => value.parse::<i64>().is_ok(),
                "date" => value.len() == 10 && value.parse::<jiff::civil::Date>().is_ok(),
                _ => false,
            };
            let fitting: Vec<_> = values.iter().filter(fits).collect();
            if fitting.is_empty() {
                continue;
            }
            // A list in `value` is taken as it is, whereas text in `values` that looks like a list is not.
            let mut arguments = vec![
                (
                    "where",
                    json!([{ "field": code, "op": "in", "value": fitting }]),
                ),
                ("fields", json!([code])),
            ];
            arguments.extend(
                self.vault
                    .filter(|_| target.in_vault)
                    .map(|id| ("vault_id", id.into())),
            );
            let found = self
                .client
                .call_all(&format!("list:{}", target.model), &arguments)
                .await?;
            let ids: HashMap<_, _> = aura_core::json::list(&found, "rows")
                .iter()
                .map(|row| (comparable(at(row, code), kind), text(row, "id")))
                .collect();
            for (value, id) in fitting
                .into_iter()
                .filter_map(|value| Some((value, ids.get(&comparable(&json!(value), kind))?)))
            {
                self.known
                    .entry((input, value.clone()))
                    .or_default()
                    .insert((*id).into());
            }
        }
        Ok(())
    }
}
