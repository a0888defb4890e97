//! What a change to records is worked out from. A held call runs only while none of it has moved.
//!
//! That is the fields which it changes, and those which its values and its risk are taken from. Its conditions are not
//! part of it, as they are tested again. Nor is an amount that it adds to.

use super::changeset::{Changeset, Place};
use crate::plan::ReadVersion;
use aura_catalog::{FieldId, Model};
use aura_types::value::{Record, number};
use aura_types::{Result, Slot};
use std::collections::{BTreeMap, BTreeSet};

/// This many records get a read version of their own, which can name the model in a refusal.
const NAMED_RECORDS: usize = 100;

/// What a call depends on in one record.
struct Dependence {
    /// The fields whose values count.
    slots: BTreeSet<Slot>,
    /// The amounts that the call adds to, each with the units that it adds.
    added: Vec<(Slot, i128)>,
}

impl Dependence {
    fn note_edit(
        &mut self,
        model: &Model,
        before: &Record,
        after: &Record,
        amounts: &BTreeSet<FieldId>,
    ) {
        for field in model.declared() {
            let slot = field.slot;
            if before.get(slot) == after.get(slot) {
                continue;
            }
            if amounts.contains(&(model.id, slot)) {
                self.slots.remove(&slot);
                self.added
                    .push((slot, units(after, slot) - units(before, slot)));
            } else {
                self.slots.insert(slot);
            }
        }
    }
}

impl Changeset<'_> {
    /// Every field of a record in `whole` counts. So does every field of a record that is deleted.
    pub fn read_versions(
        &mut self,
        amounts: &BTreeSet<FieldId>,
        whole: &BTreeSet<Place>,
    ) -> Result<Vec<ReadVersion>> {
        let reads = std::mem::take(self.reads.get_mut());
        let mut read_versions = Vec::new();
        let mut involved = Vec::new();
        // The records come in one order, whichever of them are abridged.
        let mut records: BTreeMap<Place, &Record> = self
            .abridged
            .iter()
            .map(|(place, record)| (*place, record))
            .collect();
        records.extend(self.stored_records());
        for (place @ (model, id), before) in records {
            let model = self.access.catalog().model(model)?;
            let read = reads.range((id, Slot::ID)..=(id, Slot(u16::MAX)));
            let mut dependence = Dependence {
                slots: read.map(|(_, slot)| *slot).collect(),
                added: Vec::new(),
            };
            let after = self.as_read(place);
            if after.is_none() || whole.contains(&place) {
                dependence
                    .slots
                    .extend(model.declared().map(|field| field.slot));
            }
            if let Some(after) = after {
                dependence.note_edit(model, before, after, amounts);
            }
            let Dependence { slots, added } = dependence;
            if slots.is_empty() && added.is_empty() {
                continue;
            }
            let values: Vec<_> = slots
                .into_iter()
                .map(|slot| (slot, before.get(slot)))
                .collect();
            read_versions.push(ReadVersion::digest(name(model), &(id, values, added))?);
            involved.push(id);
        }
        // Many counted records would not fit an approval, and the digest below covers them.
        let created: Vec<_> = self.created().into_iter().map(|(model, _)| model).collect();
        let all = ReadVersion::digest(
            "which records it involves".into(),
            &(&read_versions, involved, created),
        )?;
        read_versions.truncate(NAMED_RECORDS);
        read_versions.push(all);
        if self.access.is_approved() {
            read_versions.extend(self.versions_read()?);
        }
        Ok(read_versions)
    }

    /// What a call that is held in format 1 was worked out from: the version of each record that it read.
    fn versions_read(&self) -> Result<Vec<ReadVersion>> {
        let mut read_versions = self.counted_versions();
        for (place @ (model, _), record) in self.stored_records() {
            if self.is_pinned(place) {
                read_versions.push(ReadVersion {
                    name: name(self.access.catalog().model(model)?),
                    version: record.version(),
                });
            }
        }
        Ok(read_versions)
    }
}

fn name(model: &Model) -> String {
    format!("a {} record", model.code)
}

fn units(record: &Record, slot: Slot) -> i128 {
    record.get(slot).number().map_or(0, number::to_units)
}
