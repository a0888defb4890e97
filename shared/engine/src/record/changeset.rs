//! The records that one call reads and changes. It ends as a plan in which every field rule and reference holds.

use super::marker::Markers;
use super::write::{Edit, Writer};
use super::{Assumed, View, not_found, size};
use crate::access::Access;
use crate::lease::Number;
use crate::plan::{Effects, Proposal, Tested, Written, WrittenRecord};
use crate::trail::Change;
use aura_catalog::Model;
use aura_catalog::commit::PIPELINE_ITEMS;
use aura_store::limits::COMMIT_ITEMS;
use aura_store::records;
use aura_store::{Expect, Item, Key, Stamp, Transaction, Witness, layout};
use aura_types::value::expression::{Lookup, Scope};
use aura_types::value::{Record, Value};
use aura_types::{Code, Error, Id, ModelId, Name, Result, Slot};
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};

/// An undo marks the call that it undoes, and clears the mark of the call which that one undid.
const UNDO_MARKS: usize = 2;

pub type Place = (ModelId, Id);
/// A model, one of its references, and the record that this names.
pub(super) type Counted = (ModelId, Slot, Id);

pub struct Changeset<'a> {
    pub access: &'a Access<'a>,
    /// As the store had them; `None` for those that it lacked.
    pub(super) stored: BTreeMap<Place, Option<(Record, Stamp)>>,
    /// Records whose values the plan depends on, so that it commits only if they are unchanged.
    pinned: Mutex<BTreeSet<Place>>,
    /// In the order first changed, so the call's own target leads; `None` for a delete.
    edited: Vec<(Place, Option<Record>)>,
    /// The items of the records that are taken as stored, and the unique values and other entries that they gave up.
    pub(super) released: Vec<Key>,
    /// The fields that values have been taken from, by their records' ids.
    pub(super) reads: Mutex<BTreeSet<(Id, Slot)>>,
    /// The records that conditions have read, or have counted the children of.
    tested: BTreeSet<Id>,
    /// It only finds out whether a command's conditions would hold, so it takes no sequence numbers.
    pub(super) is_trial: bool,
    /// Whose referrers expressions have asked for, each with the stamp of its watch once they have been read.
    pub(super) counted: Mutex<BTreeMap<Counted, Option<Option<Stamp>>>>,
    /// Large records that were read only to be counted, without the texts that no expression reads. Only expressions
    /// see them: whatever edits one reads it whole first.
    pub(super) abridged: BTreeMap<Place, Record>,
    /// The target of a delete, which its own effects no longer count.
    pub(super) leaving: Option<Place>,
    pub(super) transaction: Transaction,
    pub(super) markers: Markers,
    pub(super) numbers: Vec<Number>,
}

impl Lookup for Changeset<'_> {
    fn record(&self, model: ModelId, id: Id) -> Option<&Record> {
        let record = self.as_read((model, id));
        if !record.is_some_and(|record| self.is_watched(model, record)) {
            self.pinned.lock().insert((model, id));
        }
        record
    }

    fn referring(&self, model: ModelId, by: Slot, parent: Id) -> Vec<&Record> {
        self.counted.lock().entry((model, by, parent)).or_default();
        self.note_read(parent, Slot::ID);
        let places = self
            .places_read()
            .filter(|place| place.0 == model && Some(**place) != self.leaving);
        places
            .filter_map(|place| self.as_read(*place))
            .filter(|record| *record.get(by) == Value::Id(parent))
            .collect()
    }

    fn note_read(&self, record: Id, slot: Slot) {
        self.reads.lock().insert((record, slot));
    }
}

impl<'a> Changeset<'a> {
    pub fn new(access: &'a Access<'a>) -> Self {
        Self {
            access,
            stored: BTreeMap::new(),
            pinned: Mutex::default(),
            edited: Vec::new(),
            released: Vec::new(),
            reads: Mutex::default(),
            tested: BTreeSet::new(),
            is_trial: false,
            counted: Mutex::default(),
            abridged: BTreeMap::new(),
            leaving: None,
            transaction: Transaction::default(),
            markers: Markers::default(),
            numbers: Vec::new(),
        }
    }

    /// For a preview that follows other previews.
    pub fn assuming(access: &'a Access<'a>, assumed: &Assumed) -> Self {
        let mut changeset = Self::new(access);
        for (place, record) in &assumed.records {
            changeset.stored.insert(
                *place,
                record.clone().map(|record| (record, Stamp::default())),
            );
        }
        changeset.released.clone_from(&assumed.released);
        changeset
    }

    /// Reads those of `places` that have not been read, and tells whether there were any.
    pub async fn load(&mut self, mut places: BTreeSet<Place>) -> Result<bool> {
        places.retain(|place| !self.stored.contains_key(place));
        if places.is_empty() {
            return Ok(false);
        }
        self.load_with(places, Vec::new()).await?;
        Ok(true)
    }

    /// The same, and gives the items at `others`, which are read in the same round trip.
    pub(super) async fn load_with(
        &mut self,
        mut places: BTreeSet<Place>,
        others: Vec<Key>,
    ) -> Result<Vec<Option<Item>>> {
        places.retain(|place| !self.stored.contains_key(place));
        if places.is_empty() && others.is_empty() {
            return Ok(Vec::new());
        }
        let keys = places
            .iter()
            .map(|(model, id)| layout::record(self.access.tenant(), *model, *id));
        let mut items = self
            .access
            .reader()
            .get(keys.chain(others).collect())
            .await?
            .into_iter();
        for (place, item) in places.into_iter().zip(&mut items) {
            self.stored.insert(
                place,
                item.map(|item| records::decode(&item.body).map(|record| (record, item.stamp)))
                    .transpose()?,
            );
        }
        Ok(items.collect())
    }

    /// Reads the records that a caller named, each under its argument's name, and refuses any that they cannot see.
    pub async fn load_visible(&mut self, named: &[(Name, ModelId, Id)]) -> Result<()> {
        let referred = named
            .iter()
            .filter(|(argument, ..)| argument != "id")
            .map(|(_, model, id)| (*model, *id));
        let markers = Vec::from_iter(self.markers_of(referred));
        let items = self
            .load_with(
                named.iter().map(|(_, model, id)| (*model, *id)).collect(),
                markers.clone(),
            )
            .await?;
        for (key, item) in markers.into_iter().zip(items) {
            self.markers.keep(key, item)?;
        }
        for (argument, model, id) in named {
            let model = self.access.catalog().model(*model)?;
            match self.current((model.id, *id)) {
                Some(record) if View::of(self.access, model)?.admits_all([record]).await? => {}
                _ => return Err(not_found(model, argument)),
            }
        }
        Ok(())
    }

    pub fn pin(&self, model: ModelId, id: Id) -> Option<Record> {
        self.pinned.lock().insert((model, id));
        self.current((model, id)).cloned()
    }

    /// Runs `compute` until every record that its expressions follow a reference to has been read.
    pub async fn evaluate<T>(
        &mut self,
        scope: Scope<'_>,
        compute: impl Fn(&Scope<'_>) -> Result<T>,
    ) -> Result<T> {
        loop {
            let computed = compute(&Scope {
                lookup: Some(self),
                ..scope
            });
            let wanted = self
                .pinned
                .lock()
                .iter()
                .filter(|place| !self.stored.contains_key(place))
                .copied()
                .collect();
            if !(self.load(wanted).await? | self.load_counted().await?) {
                return computed;
            }
        }
    }

    /// The same for conditions. What they read is kept apart from what values are taken from.
    pub async fn test<T>(
        &mut self,
        scope: Scope<'_>,
        conditions: impl Fn(&Scope<'_>) -> Result<T>,
    ) -> Result<T> {
        let read_by_values = std::mem::take(self.reads.get_mut());
        let outcome = self.evaluate(scope, conditions).await;
        let read_by_conditions = std::mem::replace(self.reads.get_mut(), read_by_values);
        self.tested
            .extend(read_by_conditions.into_iter().map(|(record, _)| record));
        outcome
    }

    pub fn put(&mut self, model: ModelId, mut record: Record) {
        let place = (model, record.id());
        if let Some((before, _)) = self.stored.entry(place).or_default() {
            record.touch(before.version(), self.access.now());
        }
        self.edit(place, Some(record));
    }

    pub fn delete(&mut self, place: Place) {
        self.edit(place, None);
    }

    /// Forgets the edits so far. What has been read stays, and the commit still checks it.
    pub fn discard_edits(&mut self) {
        self.edited.clear();
        self.leaving = None;
    }

    /// The same after a trial. The records that only the trial made are forgotten too.
    pub fn discard_trial(&mut self) {
        for place in self.created() {
            self.stored.remove(&place);
            self.pinned.get_mut().remove(&place);
        }
        self.discard_edits();
    }

    /// Each edited record, as the store has it and as it would become.
    pub fn edits(&self) -> impl Iterator<Item = (Place, Option<&Record>, Option<&Record>)> {
        self.edited.iter().map(|(place, after)| {
            (
                *place,
                self.before(*place).map(|(record, _)| record),
                after.as_ref(),
            )
        })
    }

    /// For conditions that were tested only to allow the call, so that it does not go on to rely on them.
    pub fn forget_tests(&mut self) {
        self.tested.clear();
    }

    /// Marks each edited record as changed with a person's approval.
    pub(super) fn mark_approved(&mut self) {
        for record in self
            .edited
            .iter_mut()
            .filter_map(|(_, after)| after.as_mut())
        {
            record.approved_call = Some(self.access.id());
        }
    }

    pub async fn propose(mut self) -> Result<Proposal> {
        let access = self.access;
        let mut changes = Vec::new();
        let mut edits = Vec::new();
        for (place, after) in &self.edited {
            let (model, before) = (
                access.catalog().model(place.0)?,
                self.before(*place).cloned(),
            );
            let mut edit = Edit {
                model,
                before,
                after: after.clone(),
            };
            let view = View::of(access, model)?;
            let seen = view.admits_all(edit.old().into_iter().chain(after)).await?;
            self.check_rules(&edit, edits.is_empty(), seen)?;
            changes.push(Change::of_record(model, edit.old(), after.as_ref(), seen));
            edit.after
                .iter_mut()
                .for_each(|record| record.last_call = access.id());
            edits.push(edit);
        }
        let journal_items = size::check(&edits)?;
        let tested = self.tested_data();
        let unlinked = self.transaction.len();
        self.link(&edits).await?;
        self.mark_reliance(&tested, &edits);
        // What could not be undone in one commit is not done either.
        let linked = self.transaction.len() - unlinked;
        let spare = if self.is_undo() {
            0
        } else {
            (UNDO_MARKS + undo_overhead(&edits)).saturating_sub(linked)
        };
        let reliance_items = usize::from(!tested.is_empty());
        let spare = spare.max(reliance_items) + if self.is_undo() { 0 } else { journal_items };
        self.unlink(&edits).await?;
        for place @ (model, id) in std::mem::take(self.pinned.get_mut()) {
            if let Some(stamp) = self.before(place).map(|(_, stamp)| *stamp) {
                self.transaction.check(
                    layout::record(access.tenant(), model, id),
                    Expect::Stamp(stamp),
                );
            } else if self.stored.contains_key(&place) && self.current(place).is_none() {
                // The store may have shown a reference before the record that it names.
                self.transaction
                    .check(layout::record(access.tenant(), model, id), Expect::Absent);
            }
        }
        let writer = Writer {
            instance: access.instance(),
            tenant: access.tenant(),
            catalog: access.catalog(),
        };
        let jobs = writer
            .write(
                edits,
                &mut self.transaction,
                std::mem::take(&mut self.markers),
                spare,
            )
            .await?;
        self.transaction.assume_absent(&self.released);
        if self.transaction.len() + PIPELINE_ITEMS + spare > COMMIT_ITEMS {
            return Err(self.too_many());
        }
        let mut records = Vec::new();
        for (place @ (model, id), after) in self.edited {
            let before = self
                .stored
                .remove(&place)
                .flatten()
                .map(|(record, _)| record);
            records.push(WrittenRecord {
                model,
                id,
                before,
                after,
            });
        }
        let written = Written { records, tested };
        let effects = Effects {
            numbers: self.numbers,
            jobs,
            ..Effects::new(self.transaction, changes)
        };
        Ok(Proposal {
            written,
            ..effects.into()
        })
    }

    /// Changes the guards of what the conditions read, so that an undo which looks for such calls cannot miss this one.
    /// The item that it looks for is written with the journal.
    fn mark_reliance(&mut self, tested: &Tested, edits: &[Edit<'_>]) {
        let Some(own) = edits.first().filter(|_| !tested.is_empty()) else {
            return;
        };
        let tenant = self.access.tenant();
        let reliance = layout::reliances(tenant, own.model.id).key(self.access.id().bytes());
        for record in tested
            .records
            .iter()
            .map(|(id, _)| id)
            .chain(&tested.parents)
        {
            let witness = Witness::new(reliance.clone(), None);
            self.markers.touch(
                &mut self.transaction,
                layout::guard(tenant, *record),
                vec![witness],
            );
        }
    }

    fn tested_data(&self) -> Tested {
        let mut tested = Tested::default();
        if self.tested.is_empty() {
            return tested;
        }
        for (place @ (_, id), record) in self.stored_records() {
            // Counted children are not pinned, and their parent stands for them.
            if self.tested.contains(&id) && self.is_pinned(place) {
                tested.records.push((id, record.version()));
            }
        }
        for (_, _, parent) in self.counted.lock().keys() {
            if self.tested.contains(parent) {
                tested.parents.push(*parent);
            }
        }
        tested
    }

    /// The records that have been read, as the store had them.
    pub(super) fn stored_records(&self) -> impl Iterator<Item = (Place, &Record)> {
        self.stored
            .iter()
            .filter_map(|(place, found)| Some((*place, &found.as_ref()?.0)))
    }

    /// The records that it creates.
    pub fn created(&self) -> Vec<Place> {
        let places = self.edited.iter().map(|(place, _)| *place);
        places
            .filter(|place| self.before(*place).is_none())
            .collect()
    }

    fn check_rules(&self, edit: &Edit<'_>, is_target: bool, seen: bool) -> Result<()> {
        let faults = edit.after.iter().flat_map(|record| {
            edit.model
                .declared()
                .filter_map(|field| field.param.check(record.get(field.slot)).err())
        });
        let faults = faults.collect::<Vec<_>>().join("\n");
        if faults.is_empty() {
            Ok(())
        } else if is_target {
            Err(Error::invalid(faults))
        } else {
            let may_know = seen
                && edit.before.is_some()
                && self.access.caller().holds(&edit.model.read_permission);
            let id = if may_know {
                format!(" {}", edit.id())
            } else {
                String::new()
            };
            Err(Code::PreconditionFailed.because(format!(
                "This would break a rule of the {} record{id}: {faults}",
                edit.model.code
            )))
        }
    }

    /// It gives no count, since some of the records may be hidden.
    pub(super) fn too_many(&self) -> Error {
        if self.is_undo() {
            return Code::TooLarge.because("Undoing this call needs more than one commit can hold, as indexes or references have been added since.");
        }
        let first = self.edited.first().map(|((model, _), _)| *model);
        let others: BTreeSet<_> = self
            .stored
            .keys()
            .map(|(model, _)| *model)
            .filter(|model| Some(*model) != first)
            .collect();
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

    pub(super) fn is_undo(&self) -> bool {
        self.access.tool().builtin().is_some()
    }

    pub(super) fn is_pinned(&self, place: Place) -> bool {
        self.pinned.lock().contains(&place)
    }

    pub(super) fn before(&self, place: Place) -> Option<&(Record, Stamp)> {
        self.stored.get(&place)?.as_ref()
    }

    /// The record with the edits so far.
    pub fn current(&self, place: Place) -> Option<&Record> {
        match self.edited.iter().find(|(edited, _)| *edited == place) {
            Some((_, after)) => after.as_ref(),
            None => self.before(place).map(|(record, _)| record),
        }
    }

    /// The records that have been read or made whose field `slot` now refers to `target`.
    pub(super) fn ids_referring(&self, model: ModelId, slot: Slot, target: Id) -> Vec<Id> {
        let places = self.stored.keys().filter(|(own, _)| *own == model);
        places
            .filter(|place| {
                self.current(**place)
                    .is_some_and(|record| *record.get(slot) == Value::Id(target))
            })
            .map(|(_, id)| *id)
            .collect()
    }

    fn edit(&mut self, place: Place, after: Option<Record>) {
        self.pinned.get_mut().insert(place);
        match self.edited.iter_mut().find(|(edited, _)| *edited == place) {
            Some((_, earlier)) => *earlier = after,
            None => self.edited.push((place, after)),
        }
        // A record that the same call made and deleted was never there.
        if self.before(place).is_none() {
            self.edited
                .retain(|(edited, after)| *edited != place || after.is_some());
        }
    }
}

/// The items that only undoing `edits` needs: a guard for each record that it deletes, and a check and a guard for each
/// record that it refers to again. It saves the guards of the records that it brings back, except those with children.
fn undo_overhead(edits: &[Edit<'_>]) -> usize {
    let reversed = |edit: &Edit<'_>| -> Vec<Id> {
        let old_ids = edit
            .model
            .declared()
            .filter(|field| field.target().is_some())
            .filter_map(|field| {
                let old = edit.old()?.get(field.slot);
                old.id().filter(|_| {
                    edit.after
                        .as_ref()
                        .is_none_or(|after| after.get(field.slot) != old)
                })
            });
        old_ids.collect()
    };
    let is_deleted = |id: &Id| {
        edits
            .iter()
            .any(|edit| edit.after.is_none() && edit.id() == *id)
    };
    let (restored, referred): (BTreeSet<_>, BTreeSet<_>) =
        edits.iter().flat_map(reversed).partition(is_deleted);
    let (made, deleted) = (
        edits.iter().filter(|edit| edit.before.is_none()).count(),
        edits.iter().filter(|edit| edit.after.is_none()).count(),
    );
    (made + restored.len() + 2 * referred.len()).saturating_sub(deleted)
}
