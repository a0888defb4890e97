//! A record from which all that its reader may not see is gone. No other record can be put into an answer.

use aura_catalog::Column;
use aura_types::Slot;
use aura_types::value::{Record, Value};
use serde::{Serialize, Serializer};
use std::ops::Deref;

/// Outside the engine, only a [`View`](super::View) gives one.
#[derive(Clone)]
pub struct ScreenedRecord(Record);

impl ScreenedRecord {
    /// For a record that a view has screened, or a row that is worked out from such records alone.
    pub(crate) fn new(record: Record) -> Self {
        Self(record)
    }

    /// Fills a spare slot. `value` is worked out from screened records alone.
    pub(crate) fn fill(&mut self, spare: Slot, value: Value) {
        self.0.set(spare, value);
    }

    /// As a JSON object with these columns.
    pub fn shown<'a>(&'a self, columns: &'a [Column]) -> impl Serialize + 'a {
        Shown {
            record: &self.0,
            columns,
        }
    }
}

impl Deref for ScreenedRecord {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.0
    }
}

struct Shown<'a> {
    record: &'a Record,
    columns: &'a [Column],
}

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let members = self.columns.iter().map(|column| {
            let value = self.record.get(column.slot);
            (&column.label, value.shown(&column.kind))
        });
        serializer.collect_map(members)
    }
}
