//! Holds a call to the limits on how many records it changes, and on their bytes.
//!
//! Neither counts derived data, so a new index or report cannot put a call, or its undo, past them.

use super::changeset::{Changeset, Purpose};
use aura_catalog::Model;
use aura_types::value::{Record, Value};
use aura_types::{Code, Error, Result, limits};
use std::collections::BTreeSet;

/// What a value counts for, apart from its text.
const VALUE_BYTES: usize = 16;

pub(super) fn bytes(record: &Record) -> usize {
    let values = record.values().iter().filter(|value| !value.is_empty());
    values.map(|value| VALUE_BYTES + Value::weight(value)).sum()
}

impl Changeset<'_> {
    /// Refuses too many edits. It is cheap, so a loop can ask after each item.
    pub(super) fn check_count(&self) -> Result<()> {
        if self.edits.causes.len() > limits::CHANGED_RECORDS {
            return Err(self.too_many());
        }
        Ok(())
    }

    /// Refuses edits that are past either limit, and otherwise gives their bytes.
    pub(super) fn check_size(&self) -> Result<usize> {
        self.check_count()?;
        let mut bytes_before = 0;
        let mut bytes_after = 0;
        for (_, before, after) in self.edits() {
            bytes_before += before.map_or(0, bytes);
            bytes_after += after.map_or(0, bytes);
        }
        let larger = bytes_before.max(bytes_after);
        if larger > limits::CHANGED_BYTES {
            return Err(self.too_large());
        }
        Ok(larger)
    }

    /// The refusal of a call of too many records. It gives no count, since some of them may be hidden.
    pub(super) fn too_many(&self) -> Error {
        self.past_limit(format!("{} records", limits::CHANGED_RECORDS))
    }

    pub(super) fn too_large(&self) -> Error {
        self.past_limit(format!("{} MB of records", limits::CHANGED_BYTES >> 20))
    }

    fn past_limit(&self, limit: String) -> Error {
        if self.purpose == Purpose::Undo {
            return Code::TooLarge.because(format!(
                "Undoing this call would now involve more than {limit}, which is the limit of one call."
            ));
        }
        let ids: BTreeSet<_> = self.stored.keys().map(|(model, _)| *model).collect();
        let codes: Vec<_> = ids
            .into_iter()
            .filter_map(|id| Model::among(&self.access.catalog().models, id))
            .map(|model| model.code.as_str())
            .collect();
        Code::TooLarge.because(format!(
            "The call involves more than {limit} ({}), which is the limit of one call, so nothing changed. \
             Split it, or first delete or move some of those records in calls of their own.",
            codes.join(", ")
        ))
    }
}
