//! Refuses early a change whose bytes would not fit a commit: its own, that of its approval, or that of its undo.

use super::write::Edit;
use aura_store::blob::CHUNK_BYTES;
use aura_store::limits::{COMMIT_BYTES, ITEM_BYTES};
use aura_types::value::{Record, Value};
use aura_types::{Code, Result};

/// For keys, index entries and an approval's result.
const OTHER_BYTES: usize = 256 * 1024;
/// The change is spelt out in its audit row and, if it is held, in its approval.
const SPELT_OUT: usize = 2;
/// No value takes more, apart from its text.
const VALUE_BYTES: usize = 24;

/// A commit holds the records as they become, and a journal of the values that they lose.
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
    if records_and_journal + SPELT_OUT * (lost + gained).min(ITEM_BYTES) + OTHER_BYTES
        > COMMIT_BYTES
    {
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
