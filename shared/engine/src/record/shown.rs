//! A record as a JSON object in an answer.

use aura_catalog::Column;
use aura_types::value::Record;
use serde::{Serialize, Serializer};

pub(crate) fn shown<'a>(record: &'a Record, columns: &'a [Column]) -> impl Serialize + 'a {
    Shown { record, columns }
}

struct Shown<'a> {
    record: &'a Record,
    columns: &'a [Column],
}

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.columns.iter().map(|column| {
            (
                &column.label,
                self.record.get(column.slot).shown(&column.kind),
            )
        }))
    }
}
