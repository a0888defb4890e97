//! Records: how a caller sees them, and how a command changes them.

mod basis;
mod changeset;
mod command;
mod counted;
pub mod derived;
mod effect;
mod format;
mod join;
pub mod marker;
mod references;
pub mod sequence;
mod size;
mod view;
pub mod words;
pub mod write;
mod written;

pub use changeset::{Changeset, Place};
pub use command::{Conditions, check_preconditions, risk, run, try_out};
pub use format::nested;
pub use join::{join_next, with_titles};
pub use view::View;
pub use written::{Assumed, Tested, Written, WrittenRecord};

use crate::catalog::{Column, DerivedId, Model, ModelId, Slot};
use crate::store::{Key, layout};
use crate::value::{EMPTY, Value};
use crate::{Code, Error, Id, TenantId};
use serde::{Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// By slot.
    values: Vec<Value>,
    /// It has its entries in all derived data up to this id.
    derived_to: DerivedId,
    /// Its text was last listed in several commits, which may not have finished.
    long_text: bool,
    /// The call that last changed it, which its history starts from.
    pub last_call: Id,
    /// The last call that changed it with a person's approval, and has not been undone.
    pub approved_call: Option<Id>,
}

impl From<Vec<Value>> for Record {
    fn from(values: Vec<Value>) -> Self {
        Self { values, ..Self::default() }
    }
}

impl Record {
    fn new(id: Id, creator: Id) -> Self {
        let made = Value::Time(id.time());
        vec![Value::Id(id), 1.into(), made.clone(), made, Value::Id(creator)].into()
    }

    pub fn key(tenant: &TenantId, model: ModelId, id: Id) -> Key {
        layout::records(tenant, model).key(id.bytes())
    }

    pub fn id(&self) -> Id {
        self.get(Slot::ID).id().unwrap_or_default()
    }

    pub fn version(&self) -> u64 {
        self.get(Slot::VERSION).count().unwrap_or_default()
    }

    pub fn get(&self, slot: Slot) -> &Value {
        self.values.get(usize::from(slot.0)).unwrap_or(&EMPTY)
    }

    pub fn set(&mut self, slot: Slot, value: Value) {
        match self.values.get_mut(usize::from(slot.0)) {
            Some(place) => *place = value,
            None if value.is_empty() => {}
            None => {
                self.values.resize(usize::from(slot.0), Value::Empty);
                self.values.push(value);
            }
        }
    }

    /// The bytes of text in `slots`. They take at least as many to show.
    pub fn text_bytes(&self, slots: impl IntoIterator<Item = Slot>) -> usize {
        slots.into_iter().map(|slot| self.get(slot).text_bytes()).sum()
    }

    pub fn all_text_bytes(&self) -> usize {
        self.values.iter().map(Value::text_bytes).sum()
    }

    /// Empties the texts that are not `wanted`. Other values take no memory of their own.
    pub fn keep_texts(&mut self, wanted: impl Fn(Slot) -> bool) {
        for (slot, value) in (0..).zip(&mut self.values) {
            if value.text_bytes() > 0 && !wanted(Slot(slot)) {
                *value = Value::Empty;
            }
        }
    }

    /// Makes it the version after `version`.
    pub fn touch(&mut self, version: u64, now: jiff::Timestamp) {
        self.set(Slot::VERSION, (version + 1).into());
        self.set(Slot::UPDATED_AT, Value::Time(now));
    }

    pub fn has_entries_in(&self, derived: DerivedId) -> bool {
        derived <= self.derived_to
    }

    pub fn shown<'a>(&'a self, columns: &'a [Column]) -> impl Serialize + 'a {
        Shown { record: self, columns }
    }
}

struct Shown<'a> {
    record: &'a Record,
    columns: &'a [Column],
}

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.columns.iter().map(|column| (&column.label, self.record.get(column.slot).shown(&column.kind))),
        )
    }
}

/// The same words whether the record is missing, hidden or another tenant's.
pub fn not_found(model: &Model, argument: &str) -> Error {
    Code::NotFound.because(format!("No {} that you can see has the id given as `{argument}`.", model.code))
}
