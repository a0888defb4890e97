//! The records that one call reads. `edits.rs` has its changes to them, and `passes.rs` how it comes to read them.

use super::cause::Cause;
use super::counted::Counted;
use super::edits::Edits;
use super::marker::Markers;
use super::passes::Wanted;
use super::sequence::Numbers;
use super::upsert::Matches;
use super::{Assumed, sight};
use crate::access::Access;
use crate::plan::Planned;
use aura_store::{Item, Key, Stamp, Transaction, layout, records};
use aura_types::value::expression::Reads;
use aura_types::value::{Record, Value};
use aura_types::{Id, ModelId, Result, Slot};
use futures_util::future::try_join;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};

/// Where a record is: its model and its id.
pub type Place = (ModelId, Id);

/// The records of `model` whose field `by` names `parent`.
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

    /// Each set of children that `record` is in.
    pub fn including(model: ModelId, record: &Record) -> impl Iterator<Item = Self> {
        let values = (0..).map(Slot).zip(record.values());
        values.filter_map(move |(by, value)| match value {
            Value::Id(parent) if by != Slot::ID => Some(Self {
                model,
                by,
                parent: *parent,
            }),
            _ => None,
        })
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
    /// Large records that were read only to be counted, without the texts that no expression reads. Only expressions
    /// see them: whatever edits one reads it whole first.
    pub(super) abridged: BTreeMap<Place, Record>,
    /// The records of both, by what they name.
    by_parent: BTreeMap<Children, Vec<Id>>,
    /// The bytes of text in both.
    pub(super) kept_bytes: usize,
    /// Records whose values the plan depends on, so that it commits only if they are unchanged.
    pub(super) pinned: Mutex<BTreeSet<Place>>,
    pub(super) edits: Edits,
    /// What is making edits just now.
    pub(super) cause: Cause,
    pub(super) wanted: Mutex<Wanted>,
    /// The items of the records that are taken as stored, and the unique values and other entries that they gave up.
    pub(super) released: BTreeSet<Key>,
    /// The fields that values have been taken from.
    pub(super) reads: Mutex<Reads>,
    /// The records that conditions have read, or have counted the children of.
    pub(super) tested: BTreeSet<Id>,
    /// It only finds out whether a command's conditions would hold, so it takes no sequence numbers.
    pub(super) is_trial: bool,
    /// The children that have been read under their watch.
    pub(super) counted: BTreeMap<Children, Counted>,
    /// The children that have been read under their parent's guard.
    pub(super) guarded: BTreeSet<Children>,
    /// The target of a delete, which its own effects no longer count.
    pub(super) leaving: Option<Place>,
    pub(super) matches: Matches,
    pub(super) numbers: Numbers,
    pub(super) transaction: Transaction,
    pub(super) markers: Markers,
}

impl<'a> Changeset<'a> {
    /// Starts the changeset of one or more commands.
    pub(super) fn new(access: &'a Access<'a>) -> Self {
        Self {
            access,
            purpose: Purpose::Command,
            stored: BTreeMap::new(),
            abridged: BTreeMap::new(),
            by_parent: BTreeMap::new(),
            kept_bytes: 0,
            pinned: Mutex::default(),
            edits: Edits::default(),
            cause: Cause::default(),
            wanted: Mutex::default(),
            released: BTreeSet::new(),
            reads: Mutex::default(),
            tested: BTreeSet::new(),
            is_trial: false,
            counted: BTreeMap::new(),
            guarded: BTreeSet::new(),
            leaving: None,
            matches: Matches::default(),
            numbers: Numbers::default(),
            transaction: Transaction::default(),
            markers: Markers::default(),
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
            changeset.keep_stored(*place, stored);
        }
        changeset.released.clone_from(&assumed.released);
        changeset
    }

    /// Reads those of `places` that have not been read.
    pub async fn load(&mut self, places: BTreeSet<Place>) -> Result<()> {
        self.load_with(places, Vec::new()).await?;
        Ok(())
    }

    /// The same. It gives the items at `others`, from the same round trip.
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
            self.keep_stored(place, item.as_ref().map(StoredRecord::decode).transpose()?);
        }
        Ok(items.collect())
    }

    pub(super) fn keep_stored(&mut self, place: Place, stored: Option<StoredRecord>) {
        self.forget_abridged(place);
        if let Some(stored) = &stored {
            self.note_kept(place, &stored.record);
        }
        self.stored.insert(place, stored);
    }

    pub(super) fn keep_abridged(&mut self, place: Place, record: Record) {
        self.forget_abridged(place);
        self.note_kept(place, &record);
        self.abridged.insert(place, record);
    }

    fn forget_abridged(&mut self, place: Place) {
        if let Some(record) = self.abridged.remove(&place) {
            self.kept_bytes -= record.all_text_bytes();
        }
    }

    fn note_kept(&mut self, (model, id): Place, record: &Record) {
        self.kept_bytes += record.all_text_bytes();
        for children in Children::including(model, record) {
            self.by_parent.entry(children).or_default().push(id);
        }
    }

    /// The records that have been read or made, and are now among `children`, oldest first.
    pub(super) fn known_children(&self, children: Children) -> Vec<&Record> {
        let read = self.by_parent.get(&children).into_iter().flatten().copied();
        let edited = self.edits.planned.naming(children.model, children.parent);
        let ids: BTreeSet<_> = read.chain(edited).collect();
        ids.into_iter()
            .filter_map(|id| self.as_read((children.model, id)))
            .filter(|record| children.include(record))
            .collect()
    }

    /// Gives a record with the edits so far, and makes the commit depend on it. One that is unread is wanted.
    pub fn pin(&self, model: ModelId, id: Id) -> Option<&Record> {
        let place = (model, id);
        self.pinned.lock().insert(place);
        if !self.stored.contains_key(&place) {
            self.wanted.lock().records.insert(place);
        }
        self.current(place)
    }

    /// The record with the edits so far.
    pub fn current(&self, place @ (model, id): Place) -> Option<&Record> {
        if self.edits.planned.has(model, id) {
            self.edits.planned.after(model, id)
        } else {
            self.before(place)
        }
    }

    /// The record without the edits.
    pub(super) fn before(&self, place: Place) -> Option<&Record> {
        Some(&self.stored_at(place)?.record)
    }

    /// The record as an expression sees it.
    pub(super) fn as_read(&self, place: Place) -> Option<&Record> {
        self.abridged.get(&place).or_else(|| self.current(place))
    }

    /// Those of `records` that a row rule hides from the caller, with the edits so far.
    pub async fn hidden(&self, records: Vec<(ModelId, &Record)>) -> Result<BTreeSet<Place>> {
        sight::hidden(self.access, &self.edits.planned, records).await
    }

    /// Those of `places` whose records are hidden from the caller as they are stored, or with the edits so far.
    ///
    /// So an edit that grants sight, which may yet need a person's approval, shows nothing until it is committed.
    pub(super) async fn hidden_now_or_then(&self, places: Vec<Place>) -> Result<BTreeSet<Place>> {
        let mut stored = Vec::new();
        let mut planned = Vec::new();
        for place in places {
            stored.extend(self.before(place).map(|record| (place.0, record)));
            if !self.edits.causes.is_empty() {
                planned.extend(self.current(place).map(|record| (place.0, record)));
            }
        }
        let now = sight::hidden(self.access, Planned::NOTHING, stored);
        let (mut hidden, later) = try_join(now, self.hidden(planned)).await?;
        hidden.extend(later);
        Ok(hidden)
    }

    /// Forgets conditions that were tested only to allow the call, so that it does not go on to rely on them.
    pub fn forget_tests(&mut self) {
        self.tested.clear();
    }

    /// The records that have been read whole, as the store had them.
    pub(super) fn stored_records(&self) -> impl Iterator<Item = (Place, &Record)> {
        self.stored
            .iter()
            .filter_map(|(place, found)| Some((*place, &found.as_ref()?.record)))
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
}
