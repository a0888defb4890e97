//! The records that a call is going to write, for row rules to see in place of the stored ones.

use super::Written;
use aura_types::value::{Record, Value};
use aura_types::{Id, ModelId};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default)]
pub struct Planned {
    models: BTreeMap<ModelId, Edits>,
}

#[derive(Clone, Default)]
struct Edits {
    /// A record that is deleted has `None`.
    records: BTreeMap<Id, Option<Record>>,
    /// For each id, the records that have had it in a field.
    naming: BTreeMap<Id, BTreeSet<Id>>,
}

impl Planned {
    /// No edits, so that records are seen as they are stored.
    pub const NOTHING: &'static Self = &Self {
        models: BTreeMap::new(),
    };

    pub fn of(written: &Written) -> Self {
        let mut planned = Self::default();
        for record in &written.records {
            planned.set(record.model, record.id, record.after.clone());
        }
        planned
    }

    /// With no `after`, the record is deleted.
    pub fn set(&mut self, model: ModelId, id: Id, after: Option<Record>) {
        let edits = self.models.entry(model).or_default();
        if let Some(record) = &after {
            for named in record.values().iter().filter_map(Value::id) {
                edits.naming.entry(named).or_default().insert(id);
            }
        }
        edits.records.insert(id, after);
    }

    /// Takes a record's edits back, so that it is seen as it is stored.
    pub fn forget(&mut self, model: ModelId, id: Id) {
        if let Some(edits) = self.models.get_mut(&model) {
            edits.records.remove(&id);
            if edits.records.is_empty() {
                self.models.remove(&model);
            }
        }
    }

    pub fn changes(&self, model: ModelId) -> bool {
        self.models.contains_key(&model)
    }

    /// Whether it creates, changes or deletes this record.
    pub fn has(&self, model: ModelId, id: Id) -> bool {
        let edits = self.models.get(&model);
        edits.is_some_and(|edits| edits.records.contains_key(&id))
    }

    /// The record as it is going to be, if it is created or changed.
    pub fn after(&self, model: ModelId, id: Id) -> Option<&Record> {
        self.models.get(&model)?.records.get(&id)?.as_ref()
    }

    pub fn ids(&self, model: ModelId) -> impl Iterator<Item = Id> {
        let edits = self.models.get(&model).into_iter();
        edits.flat_map(|edits| edits.records.keys().copied())
    }

    /// Those of the model's records that have `named` in a field, and perhaps more.
    pub fn naming(&self, model: ModelId, named: Id) -> impl Iterator<Item = Id> {
        let edits = self.models.get(&model);
        let ids = edits.and_then(|edits| edits.naming.get(&named));
        ids.into_iter().flatten().copied()
    }
}
