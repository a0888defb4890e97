//! The records that one call reads, and its edits of them.

use super::counted::{Counted, meets};
use super::marker::Markers;
use super::{Assumed, not_found, sight};
use crate::access::Access;
use crate::lease::Number;
use crate::plan::Planned;
use aura_store::{Item, Key, Stamp, Transaction, layout, records};
use aura_types::value::condition::Condition;
use aura_types::value::expression::{Lookup, Scope};
use aura_types::value::{Record, Value};
use aura_types::{Id, ModelId, Name, Result, Slot};
use futures_util::future::try_join;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

/// Where a record is: its model and its id.
pub type Place = (ModelId, Id);

/// The records of `model` whose field `by` refers to `parent`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Children {
    pub model: ModelId,
    pub by: Slot,
    pub parent: Id,
}

impl Children {
    /// Whether a record of their model is one of them.
    pub fn include(self, record: &Record) -> bool {
        *record.get(self.by) == Value::Id(self.parent)
    }
}

/// A record as the store had it.
pub(super) struct StoredRecord {
    pub record: Record,
    pub stamp: Stamp,
}

impl StoredRecord {
    pub fn decode(item: &Item) -> Result<Self> {
        Ok(Self {
            record: records::decode(&item.body)?,
            stamp: item.stamp,
        })
    }
}

pub(super) struct Edited {
    pub place: Place,
    /// A record that is deleted has none.
    pub after: Option<Record>,
}

/// A record that the caller named in an argument.
pub(super) struct Named {
    pub argument: Name,
    pub place: Place,
}

/// What a changeset's edits are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Command,
    /// They put back what an earlier call changed.
    Undo,
}

pub struct Changeset<'a> {
    pub access: &'a Access<'a>,
    pub(super) purpose: Purpose,
    /// The records that have been read, with `None` for those that the store lacked.
    pub(super) stored: BTreeMap<Place, Option<StoredRecord>>,
    /// Records whose values the plan depends on, so that it commits only if they are unchanged.
    pub(super) pinned: Mutex<BTreeSet<Place>>,
    /// These are in the order in which they were first changed, so the call's own target leads.
    pub(super) edited: Vec<Edited>,
    /// The same edits, as row rules see them.
    pub(super) planned: Planned,
    /// The items of the records that are taken as stored, and the unique values and other entries that they gave up.
    pub(super) released: BTreeSet<Key>,
    /// The fields that values have been taken from, by their records' ids.
    pub(super) reads: Mutex<BTreeSet<(Id, Slot)>>,
    /// The records that conditions have read, or have counted the children of.
    pub(super) tested: BTreeSet<Id>,
    /// It only finds out whether a command's conditions would hold, so it takes no sequence numbers.
    pub(super) is_trial: bool,
    /// The children that expressions have asked to count or add up.
    pub(super) counted: Mutex<BTreeMap<Children, Counted>>,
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

    fn referring(
        &self,
        model: ModelId,
        by: Slot,
        parent: Id,
        conditions: &[Condition],
    ) -> Vec<&Record> {
        let children = Children { model, by, parent };
        self.counted
            .lock()
            .entry(children)
            .or_default()
            .ask_for(conditions);
        self.note_read(parent, Slot::ID);
        self.places_read()
            .filter(|place| place.0 == model && Some(**place) != self.leaving)
            .filter_map(|place| self.as_read(*place))
            .filter(|record| children.include(record))
            .filter(|record| meets(record, conditions, self.access.zone()))
            .collect()
    }

    fn note_read(&self, record: Id, slot: Slot) {
        self.reads.lock().insert((record, slot));
    }
}

impl<'a> Changeset<'a> {
    /// Starts the changeset of a command.
    pub fn new(access: &'a Access<'a>) -> Self {
        Self {
            access,
            purpose: Purpose::Command,
            stored: BTreeMap::new(),
            pinned: Mutex::default(),
            edited: Vec::new(),
            planned: Planned::default(),
            released: BTreeSet::new(),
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

    /// Starts the changeset of an undo. In a preview, `assumed` has the writes of the undos that come before it.
    pub fn for_undo(access: &'a Access<'a>, assumed: &Assumed) -> Self {
        let mut changeset = Self::new(access);
        changeset.purpose = Purpose::Undo;
        for (place, record) in &assumed.records {
            let stored = record.clone().map(|record| StoredRecord {
                record,
                stamp: Stamp::default(),
            });
            changeset.stored.insert(*place, stored);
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

    /// Reads those of `places` that have not been read. It gives the items at `others`, from the same round trip.
    pub(super) async fn load_with(
        &mut self,
        mut places: BTreeSet<Place>,
        others: Vec<Key>,
    ) -> Result<Vec<Option<Item>>> {
        places.retain(|place| !self.stored.contains_key(place));
        if places.is_empty() && others.is_empty() {
            return Ok(Vec::new());
        }
        let keys = places.iter().map(|place| self.key(*place)).chain(others);
        let mut items = self.access.reader().get(keys.collect()).await?.into_iter();
        for (place, item) in places.into_iter().zip(&mut items) {
            let stored = item.as_ref().map(StoredRecord::decode).transpose()?;
            self.stored.insert(place, stored);
        }
        Ok(items.collect())
    }

    /// Reads the records that a caller named, and refuses any that they cannot see.
    pub(super) async fn load_visible(&mut self, named: &[Named]) -> Result<()> {
        let referred = named
            .iter()
            .filter(|named| named.argument != "id")
            .map(|named| named.place);
        let markers = Vec::from_iter(self.markers_of(referred));
        let places: BTreeSet<_> = named.iter().map(|named| named.place).collect();
        let ahead = sight::read_ahead(self.access, places.clone());
        let (items, ()) = try_join(self.load_with(places, markers.clone()), ahead).await?;
        for (key, item) in markers.into_iter().zip(items) {
            self.markers.keep(key, item)?;
        }
        let records = named
            .iter()
            .filter_map(|named| Some((named.place.0, self.current(named.place)?)));
        let hidden = sight::hidden(self.access, &self.planned, records.collect()).await?;
        for Named { argument, place } in named {
            if self.current(*place).is_none() || hidden.contains(place) {
                return Err(not_found(self.access.catalog().model(place.0)?, argument));
            }
        }
        Ok(())
    }

    /// Gives a record with the edits so far, and makes the commit depend on it.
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
            if self.load(wanted).await? {
                self.forget_wanted_children();
            } else if !self.load_counted().await? {
                return computed;
            }
        }
    }

    /// Evaluates conditions. What they read is kept apart from what values are taken from.
    pub async fn test<T>(
        &mut self,
        scope: Scope<'_>,
        conditions: impl Fn(&Scope<'_>) -> Result<T>,
    ) -> Result<T> {
        let read_by_values = mem::take(self.reads.get_mut());
        let outcome = self.evaluate(scope, conditions).await;
        let read_by_conditions = mem::replace(self.reads.get_mut(), read_by_values);
        self.tested
            .extend(read_by_conditions.into_iter().map(|(record, _)| record));
        outcome
    }

    pub fn put(&mut self, model: ModelId, mut record: Record) {
        let place = (model, record.id());
        if let Some(before) = self.stored.entry(place).or_default() {
            record.touch(before.record.version(), self.access.now());
        }
        self.edit(place, Some(record));
    }

    pub fn delete(&mut self, place: Place) {
        self.edit(place, None);
    }

    /// Forgets the edits so far. What has been read stays, and the commit still checks it.
    pub fn discard_edits(&mut self) {
        self.edited.clear();
        self.planned = Planned::default();
        self.leaving = None;
    }

    /// Forgets the edits of a trial, and the records that only the trial made.
    pub fn discard_trial(&mut self) {
        for place in self.created() {
            self.stored.remove(&place);
            self.pinned.get_mut().remove(&place);
        }
        self.discard_edits();
    }

    /// Each edited record, as the store has it and as it would become.
    pub fn edits(&self) -> impl Iterator<Item = (Place, Option<&Record>, Option<&Record>)> {
        self.edited
            .iter()
            .map(|Edited { place, after }| (*place, self.before(*place), after.as_ref()))
    }

    /// Forgets conditions that were tested only to allow the call, so that it does not go on to rely on them.
    pub fn forget_tests(&mut self) {
        self.tested.clear();
    }

    /// Marks each edited record as changed with a person's approval.
    pub(super) fn mark_approved(&mut self) {
        for edited in &mut self.edited {
            if let Some(record) = &mut edited.after {
                record.approved_call = Some(self.access.id());
            }
        }
    }

    /// The records that have been read, as the store had them.
    pub(super) fn stored_records(&self) -> impl Iterator<Item = (Place, &Record)> {
        self.stored
            .iter()
            .filter_map(|(place, found)| Some((*place, &found.as_ref()?.record)))
    }

    /// The records that it creates.
    pub fn created(&self) -> Vec<Place> {
        let places = self.edited.iter().map(|edited| edited.place);
        places
            .filter(|place| self.before(*place).is_none())
            .collect()
    }

    pub(super) fn key(&self, (model, id): Place) -> Key {
        layout::record(self.access.tenant(), model, id)
    }

    pub(super) fn is_pinned(&self, place: Place) -> bool {
        self.pinned.lock().contains(&place)
    }

    pub(super) fn stored_at(&self, place: Place) -> Option<&StoredRecord> {
        self.stored.get(&place)?.as_ref()
    }

    /// The record without the edits.
    fn before(&self, place: Place) -> Option<&Record> {
        Some(&self.stored_at(place)?.record)
    }

    /// The record with the edits so far.
    pub fn current(&self, place: Place) -> Option<&Record> {
        match self.edited.iter().find(|edited| edited.place == place) {
            Some(edited) => edited.after.as_ref(),
            None => self.before(place),
        }
    }

    /// The records that have been read or made, and are now among `children`.
    pub(super) fn known_children(&self, children: Children) -> Vec<Id> {
        let mut ids = Vec::new();
        for &(model, id) in self.stored.keys() {
            if model == children.model
                && let Some(record) = self.current((model, id))
                && children.include(record)
            {
                ids.push(id);
            }
        }
        ids
    }

    fn edit(&mut self, place: Place, after: Option<Record>) {
        self.pinned.get_mut().insert(place);
        self.planned.set(place.0, place.1, after.clone());
        if after.is_none() && self.before(place).is_none() {
            // A record that the same call made and deleted was never there.
            self.edited.retain(|edited| edited.place != place);
            return;
        }
        match self.edited.iter_mut().find(|edited| edited.place == place) {
            Some(earlier) => earlier.after = after,
            None => self.edited.push(Edited { place, after }),
        }
    }
}
