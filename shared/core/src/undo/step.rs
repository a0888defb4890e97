//! What a call did to one record, and how to take it back.

use crate::catalog::{Field, Model, ModelId, Slot};
use crate::pipeline::Access;
use crate::record::{Changeset, Place, Record, View};
use crate::value::Value;
use crate::value::expression::Expression;
use crate::{Code, Error, Id, Result};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Step {
    model: ModelId,
    id: Id,
    /// Fields from this slot on were added after the call.
    next_slot: Slot,
    kind: Kind,
}

#[derive(Serialize, Deserialize)]
enum Kind {
    Created(Record),
    /// Each changed field, with its value before and after.
    Updated(Vec<(Slot, Value, Value)>),
    Deleted(Record),
}

impl Step {
    pub fn of(model: &Model, before: Option<&Record>, after: Option<&Record>) -> Option<Self> {
        let kind = match (before, after) {
            (Some(before), Some(after)) => {
                let changed =
                    model.declared().map(|field| field.slot).filter(|slot| before.get(*slot) != after.get(*slot));
                Kind::Updated(changed.map(|slot| (slot, before.get(slot).clone(), after.get(slot).clone())).collect())
            }
            (Some(before), None) => Kind::Deleted(before.clone()),
            (None, after) => Kind::Created(after?.clone()),
        };
        Some(Self { model: model.id, id: after.or(before)?.id(), next_slot: model.next_slot, kind })
    }

    pub fn place(&self) -> Place {
        (self.model, self.id)
    }

    pub fn model<'a>(&self, access: &Access<'a>) -> Result<&'a Model> {
        Model::among(&access.catalog().models, self.model).ok_or_else(|| lost("a model that it wrote has been removed"))
    }

    /// The record as it is now or, if it was deleted, as it would come back.
    pub fn record<'r>(&'r self, changeset: &'r Changeset<'_>) -> Option<&'r Record> {
        if let Kind::Deleted(record) = &self.kind { Some(record) } else { changeset.current(self.place()) }
    }

    /// Refuses if reversing it would lose a later change. `seen` is whether the row rule shows the caller the record.
    pub fn check(&self, changeset: &Changeset<'_>, view: &View<'_>, seen: bool, call: Id) -> Result<()> {
        let (model, may_know) = (view.model, seen && view.access.caller.holds(&view.model.read_permission));
        let record = if may_know { format!("{} {}", model.code, self.id) } else { format!("a {} record", model.code) };
        let differs = |field: &&Field, current: &Record| match &self.kind {
            Kind::Created(_) if field.slot >= self.next_slot => {
                let value = current.get(field.slot);
                current.last_call != call
                    && !value.is_empty()
                    && field.param.default != Some(Expression::Literal(value.clone()))
            }
            Kind::Created(made) => made.get(field.slot) != current.get(field.slot),
            Kind::Updated(changes) => {
                changes.iter().any(|(slot, _, after)| *slot == field.slot && current.get(*slot) != after)
            }
            Kind::Deleted(_) => true,
        };
        let mut restored: Box<dyn Iterator<Item = (Slot, &Value)>> = match &self.kind {
            Kind::Created(_) => Box::new(std::iter::empty()),
            Kind::Updated(changes) => Box::new(changes.iter().map(|(slot, before, _)| (*slot, before))),
            Kind::Deleted(record) => Box::new((0..self.next_slot.0).map(|slot| (Slot(slot), record.get(Slot(slot))))),
        };
        if restored.any(|(slot, value)| !value.is_empty() && model.field_at(slot).is_none()) {
            return Err(lost(format!("{record} had a value in a field that has been removed")));
        }
        match (changeset.current(self.place()), &self.kind) {
            (None, Kind::Deleted(_)) => Ok(()),
            (None, _) => Err(lost(format!("{record} has since been deleted"))),
            (Some(current), _) => model.declared().find(|field| differs(field, current)).map_or(Ok(()), |field| {
                let name = if seen && view.access.caller.holds_all(&field.needs) {
                    format!("`{}`", field.code())
                } else {
                    "a field".into()
                };
                Err(lost(format!("{name} of {record} has changed since, and that change would be lost")))
            }),
        }
    }

    /// `call` is the one that took the step.
    pub fn reverse(&self, changeset: &mut Changeset<'_>, call: Id) -> Result<()> {
        match &self.kind {
            Kind::Created(_) => changeset.delete(self.place()),
            Kind::Updated(changes) => {
                if let Some(mut record) = changeset.pin(self.model, self.id) {
                    changes.iter().for_each(|(slot, before, _)| record.set(*slot, before.clone()));
                    changeset.put(self.model, record);
                }
            }
            Kind::Deleted(record) => {
                let (access, mut record) = (changeset.access, record.clone());
                for field in self.model(access)?.declared().filter(|field| field.slot >= self.next_slot) {
                    if let Some(Expression::Literal(default)) = &field.param.default {
                        record.set(field.slot, default.clone());
                    }
                }
                record.touch(record.version(), access.now());
                record.last_call = call;
                changeset.put(self.model, record);
            }
        }
        Ok(())
    }
}

fn lost(why: impl std::fmt::Display) -> Error {
    Code::Conflict.because(format!("The call cannot be undone: {why}."))
}
