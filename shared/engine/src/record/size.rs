//! Measures a change against the commits that it must fit: its own, that of its approval, and that of its undo.

use super::changeset::{Changeset, Purpose};
use super::write::Edit;
use aura_catalog::Model;
use aura_catalog::commit::Reversal;
use aura_store::blob::CHUNK_BYTES;
use aura_store::limits::{COMMIT_BYTES, ITEM_BYTES};
use aura_types::value::{Record, Value};
use aura_types::{Code, Error, Result};
use std::collections::BTreeSet;

/// This much is kept for keys, index entries and an approval's result.
const OTHER_BYTES: usize = 256 * 1024;
/// The change is spelt out in its audit row and, if it is held, in its approval.
const SPELT_OUT: usize = 2;
/// No value takes more, apart from its text.
const VALUE_BYTES: usize = 24;

/// Refuses a change of too many bytes. A commit holds the records as they become, and a journal of the values that
/// they lose.
///
/// It gives the number of items that the journal needs beyond its first, in the call's commit or in that of its undo.
pub fn check(edits: &[Edit<'_>]) -> Result<usize> {
    let mut before = 0;
    let mut after = 0;
    let mut lost = 0;
    let mut gained = 0;
    for edit in edits {
        before += bytes_beyond(edit, edit.old(), None);
        after += bytes_beyond(edit, edit.after.as_ref(), None);
        lost += bytes_beyond(edit, edit.old(), edit.after.as_ref());
        gained += bytes_beyond(edit, edit.after.as_ref(), edit.old());
    }
    let records_and_journal = (after + lost).max(before + gained);
    let trail = SPELT_OUT * (lost + gained).min(ITEM_BYTES);
    if records_and_journal + trail + OTHER_BYTES > COMMIT_BYTES {
        let most = COMMIT_BYTES >> 20;
        return Err(Code::TooLarge.because(format!(
            "With its trail and its undo, the call needs more than the {most} MB of one commit, so nothing changed. \
             Change or delete some of its large records in calls of their own."
        )));
    }
    Ok(lost.max(gained) / CHUNK_BYTES)
}

/// The size of the values that `record` has and `other` lacks.
fn bytes_beyond(edit: &Edit<'_>, record: Option<&Record>, other: Option<&Record>) -> usize {
    let Some(record) = record else { return 0 };
    let mut total = 0;
    for field in &edit.model.fields {
        let value = record.get(field.slot);
        if other.is_none_or(|other| other.get(field.slot) != value) {
            total += bytes(value);
        }
    }
    total
}

fn bytes(value: &Value) -> usize {
    match value {
        Value::Empty => 1,
        Value::Text(text) => VALUE_BYTES + text.len(),
        Value::Json(text) => VALUE_BYTES + text.len(),
        _ => VALUE_BYTES,
    }
}

/// What undoing `edits` would do.
pub fn reversal(edits: &[Edit<'_>]) -> Reversal {
    let mut reversal = Reversal::default();
    let mut former_parents = BTreeSet::new();
    for edit in edits {
        if edit.before.is_none() {
            reversal.deleted += 1;
        }
        if edit.after.is_none() {
            reversal.restored += 1;
        }
        for field in edit.model.declared() {
            if field.target().is_some()
                && let Some(parent) = edit.lost_id(field.slot)
            {
                former_parents.insert(parent);
            }
        }
    }
    for parent in former_parents {
        let is_deleted = edits
            .iter()
            .any(|edit| edit.after.is_none() && edit.id() == parent);
        if is_deleted {
            reversal.restored_parents += 1;
        } else {
            reversal.other_parents += 1;
        }
    }
    reversal
}

impl Changeset<'_> {
    /// The refusal of a change of too many items. It gives no count, since some of the records may be hidden.
    pub(super) fn too_many(&self) -> Error {
        if self.purpose == Purpose::Undo {
            return Code::TooLarge.because(
                "Undoing this call needs more than one commit can hold, \
                 as indexes or references have been added since.",
            );
        }
        let mut others: BTreeSet<_> = self.stored.keys().map(|(model, _)| *model).collect();
        if let Some(own) = self.edited.first() {
            others.remove(&own.place.0);
        }
        let codes: Vec<_> = others
            .into_iter()
            .filter_map(|id| Model::among(&self.access.catalog().models, id))
            .map(|model| model.code.as_str())
            .collect();
        let which = if codes.is_empty() {
            String::new()
        } else {
            format!(" ({})", codes.join(", "))
        };
        Code::TooLarge.because(format!(
            "The call involves more records than one commit can hold, so nothing changed. \
             First delete or move some of the records that depend on this one{which}, in calls of their own."
        ))
    }
}
