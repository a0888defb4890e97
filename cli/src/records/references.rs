//! Finds the records that cells name by a unique field.

use super::source::Entry;
use crate::client::Client;
use anyhow::Result;
use aura_core::json::{at, list, text};
use aura_core::limits;
use aura_core::tools::imports::{Column, Target};
use serde_json::{Value as Json, json};
use std::collections::{BTreeSet, HashMap};

/// Values that are remembered. Past this they are all forgotten, so memory stays flat.
const REMEMBERED: usize = 20_000;

pub struct References<'a> {
    client: &'a Client,
    vault: Option<&'a str>,
    /// For each input and value, the ids of the records that have the value in any unique field.
    known: HashMap<(&'a str, String), BTreeSet<String>>,
}

/// A cell that names no one record.
pub struct Unresolved<'a> {
    /// The row's place in its batch.
    pub index: usize,
    pub column: &'a Column,
    pub value: String,
    pub why: String,
    /// No record has the value, as against several.
    pub is_missing: bool,
}

/// What a row gives for a reference, unless that is already an id.
fn value_to_resolve(entry: &Entry, column: &Column) -> Option<String> {
    Target::value_to_look_up(entry.arguments.get(column.code.as_str())?)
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
        for column in columns {
            let Some(target) = &column.target else {
                continue;
            };
            self.look_up_new_values(column, target, batch).await?;
            for (index, entry) in batch.iter_mut().enumerate() {
                let Some(value) = value_to_resolve(entry, column) else {
                    continue;
                };
                let known = self.known.get(&(&column.code, value.clone()));
                let why = match known {
                    Some(ids) if ids.len() == 1 => {
                        entry
                            .arguments
                            .insert(column.code.to_string(), json!(ids.first()));
                        continue;
                    }
                    Some(_) => target.why_ambiguous(&value),
                    None => target.why_missing(&value),
                };
                unresolved.push(Unresolved {
                    index,
                    column,
                    value,
                    why,
                    is_missing: known.is_none(),
                });
            }
        }
        Ok(unresolved)
    }

    async fn look_up_new_values(
        &mut self,
        column: &'a Column,
        target: &Target,
        batch: &[Entry],
    ) -> Result<()> {
        let new: BTreeSet<_> = batch
            .iter()
            .filter_map(|entry| value_to_resolve(entry, column))
            .filter(|value| !self.known.contains_key(&(&column.code, value.clone())))
            .collect();
        for values in Vec::from_iter(new).chunks(limits::CONDITION_VALUES) {
            self.look_up(&column.code, target, values).await?;
        }
        Ok(())
    }

    async fn look_up(&mut self, input: &'a str, target: &Target, values: &[String]) -> Result<()> {
        for field in &target.unique {
            let fitting: Vec<_> = values
                .iter()
                .filter(|value| field.could_hold(value))
                .collect();
            if fitting.is_empty() {
                continue;
            }
            let found = self.records_with(target, &field.code, &fitting).await?;
            let ids: HashMap<_, _> = list(&found, "rows")
                .iter()
                .map(|row| (field.comparable(at(row, &field.code)), text(row, "id")))
                .collect();
            for value in fitting {
                if let Some(&id) = ids.get(&field.comparable(&json!(value))) {
                    let known = self.known.entry((input, value.clone())).or_default();
                    known.insert(id.to_owned());
                }
            }
        }
        Ok(())
    }

    async fn records_with(&self, target: &Target, field: &str, values: &[&String]) -> Result<Json> {
        // A list in `value` is taken as it is, whereas text in `values` that looks like a list is not.
        let condition = json!({ "field": field, "op": "in", "value": values });
        let mut arguments = vec![("where", json!([condition])), ("fields", json!([field]))];
        if target.in_vault
            && let Some(vault) = self.vault
        {
            arguments.push(("vault_id", vault.into()));
        }
        let tool = format!("list:{}", target.model);
        self.client.call_all(&tool, &arguments).await
    }
}
