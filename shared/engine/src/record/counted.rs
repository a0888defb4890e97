//! Reads the stored records that a command counts or adds up.
//!
//! They can be more than a commit could check. So every write of one changes a watch item of the record that it refers
//! to, and the commit checks that item alone. Of many children, only those that meet the command's conditions are kept.

use super::changeset::{Changeset, Children, Place, StoredRecord};
use crate::plan::ReadVersion;
use aura_catalog::{Action, Catalog, Derivation, Model};
use aura_store::{Stamp, layout};
use aura_types::value::Record;
use aura_types::value::condition::Condition;
use aura_types::{Code, DerivedId, Error, Id, ModelId, Result, Slot, limits};
use jiff::tz::TimeZone;
use std::mem;

/// A counted record with no more text than this is kept whole.
const WHOLE_BYTES: usize = 1024;
/// This many index entries are read in one round trip.
const PAGE_ENTRIES: usize = 1000;

/// What expressions have asked of some children, and what has been read of them.
#[derive(Default)]
pub(super) struct Counted {
    watch: Watch,
    kept: Kept,
    /// The conditions whose matches have yet to be read.
    wanted: Vec<Where>,
}

/// All of them must hold.
type Where = Vec<Condition>;

enum Kept {
    /// They are few enough, so any conditions can be tested with no further read.
    All,
    /// Only those that meet one of these.
    Matching(Vec<Where>),
}

impl Default for Kept {
    fn default() -> Self {
        Self::Matching(Vec::new())
    }
}

impl Counted {
    pub fn ask_for(&mut self, conditions: &[Condition]) {
        if let Kept::Matching(read) = &self.kept
            && !read
                .iter()
                .chain(&self.wanted)
                .any(|other| other == conditions)
        {
            self.wanted.push(conditions.to_vec());
        }
    }
}

pub(super) fn meets(record: &Record, conditions: &[Condition], zone: &TimeZone) -> bool {
    conditions
        .iter()
        .all(|condition| condition.holds(record.get(condition.slot), zone))
}

/// What is known of the watch over some children.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Watch {
    /// An expression has asked for the children, and they have yet to be read.
    #[default]
    Unread,
    /// The store had no such watch.
    Absent,
    Stamped(Stamp),
}

/// The id of the watches over the records of `model` by their reference `by`, if commands count them.
pub(super) fn watch_of(model: &Model, by: Slot) -> Option<DerivedId> {
    let watch = model
        .derived
        .iter()
        .find(|derived| derived.kind == Derivation::Watch(by))?;
    Some(watch.id)
}

/// The fields of `model` that any command's expressions read through a reference.
fn read_by_expressions(catalog: &Catalog, model: &Model) -> Vec<Slot> {
    let mut expressions = Vec::new();
    for tool in &catalog.tools {
        if let Action::Write(command) = &tool.action {
            expressions.extend(command.all_expressions());
        }
    }
    let is_read = |slot: &Slot| {
        expressions
            .iter()
            .any(|expression| expression.reads(&|_, through| through.contains(&(model.id, *slot))))
    };
    model
        .declared()
        .map(|field| field.slot)
        .filter(is_read)
        .collect()
}

/// One read through all the children of a record.
struct Pass<'p> {
    model: &'p Model,
    /// A child is kept if it meets one of these. With none, all are kept.
    wanted: Option<&'p [Where]>,
    /// The children that the call had read before.
    known: Vec<Id>,
    /// How many it has kept.
    count: usize,
    /// The text that the call holds.
    bytes: usize,
    /// The fields that expressions read. They are worked out for the first large record.
    needed: Option<Vec<Slot>>,
}

impl Pass<'_> {
    fn check_limits(&self) -> Result<()> {
        let model = &self.model.code;
        if self.count > limits::COUNTED_RECORDS {
            return Err(Code::TooLarge.because(format!(
                "The command would count more than {} {model} records.",
                limits::COUNTED_RECORDS
            )));
        }
        if self.bytes > limits::KEPT_BYTES {
            return Err(Code::TooLarge.because(format!(
                "The command would compare more than {} MB of text in {model} records.",
                limits::KEPT_BYTES >> 20
            )));
        }
        Ok(())
    }
}

impl Changeset<'_> {
    /// Reads the children that expressions have newly asked for, and tells whether there were any.
    pub(super) async fn load_counted(&mut self) -> Result<bool> {
        let mut asked = Vec::new();
        for (children, counted) in self.counted.get_mut() {
            if !counted.wanted.is_empty() {
                asked.push((*children, mem::take(&mut counted.wanted)));
            }
        }
        let has_any = !asked.is_empty();
        for (children, wanted) in asked {
            Box::pin(self.load_watched(children, wanted)).await?;
        }
        Ok(has_any)
    }

    /// Forgets what expressions have asked for. Their conditions may have compared with records that were not read yet.
    pub(super) fn forget_wanted_children(&mut self) {
        self.counted.get_mut().retain(|_, counted| {
            counted.wanted.clear();
            counted.watch != Watch::Unread
        });
    }

    /// Reads the watch over `children`, and then the children themselves.
    ///
    /// The commit checks the stamp that the watch had at its first read, so that also covers any later pass.
    async fn load_watched(&mut self, children: Children, wanted: Vec<Where>) -> Result<()> {
        let model = self.access.catalog().model(children.model)?;
        let (Some(watch), Some(index)) = (watch_of(model, children.by), model.index(children.by))
        else {
            return Err(Error::internal("a counted reference has no watch"));
        };
        let tenant = self.access.tenant();
        let key = layout::watch(tenant, watch, children.parent);
        let stamp = self
            .markers
            .read(self.access.reader(), &mut self.transaction, key)
            .await?;

        let mut range = self.entries_under(index, children.parent);
        let mut ids = self
            .list_ids(&mut range, PAGE_ENTRIES, limits::COUNTED_RECORDS)
            .await?;
        let keeps_all = ids.len() <= limits::COUNTED_RECORDS;
        let mut pass = Pass {
            model,
            wanted: if keeps_all { None } else { Some(&wanted) },
            known: self.known_children(children),
            count: 0,
            bytes: self.kept_bytes(),
            needed: None,
        };
        while !ids.is_empty() {
            self.load_in_pieces(&mut pass, ids).await?;
            ids = self.list_ids(&mut range, PAGE_ENTRIES, 0).await?;
        }
        self.load_children(model.id, pass.known).await?;

        let counted = self.counted.get_mut().entry(children).or_default();
        counted.watch = stamp.map_or(Watch::Absent, Watch::Stamped);
        match &mut counted.kept {
            Kept::Matching(read) if !keeps_all => read.extend(wanted),
            kept => *kept = Kept::All,
        }
        Ok(())
    }

    fn kept_bytes(&self) -> usize {
        let whole = self.stored_records().map(|(_, record)| record);
        whole
            .chain(self.abridged.values())
            .map(Record::all_text_bytes)
            .sum()
    }

    /// Reads those of `ids` that have not been read yet, and keeps the ones that the pass wants.
    async fn load_in_pieces(&mut self, pass: &mut Pass<'_>, ids: Vec<Id>) -> Result<()> {
        let reader = self.access.reader();
        let model = pass.model.id;
        let partition = layout::records(self.access.tenant(), model);
        let (known, unread): (Vec<_>, Vec<_>) = ids
            .into_iter()
            .partition(|id| self.stored.contains_key(&(model, *id)));
        pass.known.extend(known);
        let mut ids = unread.into_iter();
        while ids.len() > 0 {
            let piece: Vec<_> = ids.by_ref().take(reader.piece_len(&partition)).collect();
            let items = reader.piece(&partition, piece.clone()).await?;
            for (id, item) in piece.into_iter().zip(items) {
                match item {
                    Some(item) => self.keep_if_wanted(pass, StoredRecord::decode(&item)?),
                    None => _ = self.stored.insert((model, id), None),
                }
            }
            pass.check_limits()?;
            // A local store never waits, so many children would otherwise starve other calls.
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    /// Of a large record it keeps only what expressions need.
    fn keep_if_wanted(&mut self, pass: &mut Pass<'_>, stored: StoredRecord) {
        let is_met = |conditions: &Where| meets(&stored.record, conditions, self.access.zone());
        if pass.wanted.is_some_and(|wanted| !wanted.iter().any(is_met)) {
            return;
        }
        pass.count += 1;
        let place = (pass.model.id, stored.record.id());
        if stored.record.all_text_bytes() <= WHOLE_BYTES {
            pass.bytes += stored.record.all_text_bytes();
            self.stored.insert(place, Some(stored));
            return;
        }
        let mut record = stored.record;
        let needed = pass
            .needed
            .get_or_insert_with(|| read_by_expressions(self.access.catalog(), pass.model));
        record.keep_texts(|slot| needed.contains(&slot));
        pass.bytes += record.all_text_bytes();
        self.abridged.insert(place, record);
    }

    /// The record as an expression sees it.
    pub(super) fn as_read(&self, place: Place) -> Option<&Record> {
        if self.stored.contains_key(&place) {
            self.current(place)
        } else {
            self.abridged.get(&place)
        }
    }

    pub(super) fn places_read(&self) -> impl Iterator<Item = &Place> {
        self.stored.keys().chain(
            self.abridged
                .keys()
                .filter(|place| !self.stored.contains_key(place)),
        )
    }

    /// Whether a watch that the commit checks would show a change to `record`.
    pub(super) fn is_watched(&self, model: ModelId, record: &Record) -> bool {
        let counted = self.counted.lock();
        counted.iter().any(|(children, counted)| {
            counted.watch != Watch::Unread && children.model == model && children.include(record)
        })
    }

    pub(super) fn counted_versions(&mut self) -> Vec<ReadVersion> {
        let mut versions = Vec::new();
        for counted in self.counted.get_mut().values() {
            if let Watch::Stamped(stamp) = counted.watch {
                versions.push(ReadVersion {
                    name: "a record that it counts".into(),
                    version: stamp.0.unsigned_abs(),
                });
            }
        }
        versions
    }
}
