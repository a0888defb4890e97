//! To undo an undo is to make the first call again. So today's command must accept it, and do the same.

use super::errors::refused_today;
use super::part::Part;
use aura_catalog::{Catalog, Command, Tool};
use aura_engine::plan::WrittenRecord;
use aura_engine::record::{Aim, Changeset, Trial};
use aura_store::codec;
use aura_types::value::Value;
use aura_types::{Id, ModelId, Name, Result, Slot};
use serde::Serialize;
use std::collections::BTreeSet;

/// What a call does to one record, without the ids and numbers that each run picks anew.
#[derive(Serialize)]
struct Change {
    model: ModelId,
    /// `None` for a new record.
    id: Option<Id>,
    values: Vec<(Slot, Value)>,
}

/// Refuses if the command would, and gives a doubt if it would do something else.
///
/// `part` is the undo's, and `redone` what reversing it writes. `changeset` is left as it was.
pub async fn check(
    changeset: &mut Changeset<'_>,
    part: &Part,
    redone: &[WrittenRecord],
    tool: &Tool,
    command: &Command,
) -> Result<Option<String>> {
    let origin = &part.origin;
    for input in &tool.inputs {
        match origin.argument(&input.code) {
            Some(argument) => input.check(argument).map_err(refused_today)?,
            None if input.required => {
                return Ok(Some(format!(
                    "The call's arguments have no `{}`.",
                    input.code
                )));
            }
            None => {}
        }
    }
    if let Some(record) = part.first_step()?.record(changeset)
        && !command.verb.can_start_from(record)
    {
        return Err(refused_today(
            "The record is in a state that the command does not start from.",
        ));
    }

    // The preconditions have held for whoever undoes, today. Here they must hold for the first caller, at that time.
    let scope = origin.scope(changeset.access);
    let aim = Aim {
        command,
        target: part.target()?,
        clear: &cleared(part, command)?,
    };
    changeset.begin();
    let trial = changeset.try_out(aim, scope).await?;
    let today = changeset.written_since_begin();
    changeset.roll_back();
    if let Trial::Refused(refusal) = trial {
        return Err(refused_today(refusal.message));
    }
    let catalog = changeset.access.catalog();
    if changes(catalog, command, redone)? == changes(catalog, command, &today)? {
        return Ok(None);
    }
    Ok(Some(format!(
        "`{}` would now do something else than what this undo brings back.",
        tool.code
    )))
}

/// The inputs whose fields the call emptied. A journal keeps no options, so this follows from what changed.
fn cleared(part: &Part, command: &Command) -> Result<Vec<Name>> {
    let mut names = Vec::new();
    for change in part.first_step()?.updates() {
        let input = command
            .input_fields
            .iter()
            .find(|(_, slot)| *slot == change.slot);
        if let Some((name, _)) = input
            && change.before.is_empty()
        {
            names.push(name.clone());
        }
    }
    Ok(names)
}

/// The fingerprints of the changes, sorted. Deletes are left out, as a trial does not make a command's own.
fn changes(catalog: &Catalog, command: &Command, records: &[WrittenRecord]) -> Result<Vec<u64>> {
    let numbered = command.numbered_fields();
    let new = records.iter().filter(|record| record.before.is_none());
    let created: BTreeSet<_> = new.map(|record| record.id).collect();
    let mut changes = Vec::new();
    for record in records {
        let WrittenRecord { model, id, .. } = *record;
        let before = record.before.as_ref();
        let Some(after) = &record.after else { continue };
        let mut values = Vec::new();
        for field in catalog.model(model)?.declared() {
            let value = after.get(field.slot);
            let is_changed = before.is_none_or(|before| before.get(field.slot) != value);
            let is_picked_anew = numbered.contains(&(model, field.slot))
                || value.id().is_some_and(|id| created.contains(&id));
            if is_changed && !is_picked_anew {
                values.push((field.slot, value.clone()));
            }
        }
        match before {
            None => changes.push(Change {
                model,
                id: None,
                values,
            }),
            Some(_) if values.is_empty() => {}
            Some(_) => changes.push(Change {
                model,
                id: Some(id),
                values,
            }),
        }
    }
    let mut fingerprints = Vec::new();
    for change in &changes {
        fingerprints.push(codec::fingerprint(change)?);
    }
    fingerprints.sort_unstable();
    Ok(fingerprints)
}
