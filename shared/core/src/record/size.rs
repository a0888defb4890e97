//! Refuses early a change whose bytes would not fit a commit: its own, that of its approval, or that of its undo.

use super::Record;
use super::write::Edit;
use crate::store::codec::{self, Stored};
use crate::store::limits::{COMMIT_BYTES, ITEM_BYTES};
use crate::{Code, Result, limits};

/// For keys, index entries and an approval's result.
const OTHER_BYTES: usize = 256 * 1024;
/// The change is spelt out in its audit row and, if it is held, in its approval.
const SPELT_OUT: usize = 2;
/// This many records fit whatever they hold, so nothing needs to be measured.
const ALWAYS_FIT: usize = (COMMIT_BYTES - OTHER_BYTES - SPELT_OUT * ITEM_BYTES) / (2 * limits::RECORD_BYTES);

/// A commit holds the records as they become, and a journal of the values that they lose.
pub fn check(edits: &[Edit<'_>]) -> Result<()> {
    if edits.len() <= ALWAYS_FIT {
        return Ok(());
    }
    let mut forward = 0;
    let mut backward = 0;
    let mut changed = 0;
    for edit in edits {
        let lost = differing_bytes(edit, edit.old(), edit.after.as_ref())?;
        let gained = differing_bytes(edit, edit.after.as_ref(), edit.old())?;
        forward += bytes(edit.after.as_ref())? + lost;
        backward += bytes(edit.old())? + gained;
        changed += lost + gained;
    }
    let needed = forward.max(backward) + SPELT_OUT * changed.min(ITEM_BYTES) + OTHER_BYTES;
    if needed > COMMIT_BYTES {
        let most = COMMIT_BYTES >> 20;
        return Err(Code::TooLarge.because(format!(
            "With its trail and its undo, the call needs more than the {most} MB of one commit, so nothing changed. \
             Change or delete some of its large records in calls of their own."
        )));
    }
    Ok(())
}

fn bytes(record: Option<&Record>) -> Result<usize> {
    match record {
        Some(record) => Ok(record.encode()?.len()),
        None => Ok(0),
    }
}

/// The size of the values that `record` has and `other` lacks.
fn differing_bytes(edit: &Edit<'_>, record: Option<&Record>, other: Option<&Record>) -> Result<usize> {
    let Some(record) = record else { return Ok(0) };
    let mut total = 0;
    for field in edit.model.declared() {
        let value = record.get(field.slot);
        if other.is_none_or(|other| other.get(field.slot) != value) {
            total += codec::packed(value)?.len();
        }
    }
    Ok(total)
}
