//! Reads the stored records that a command counts or adds up.
//!
//! They can be more than a commit could check. So every write of one changes a watch item of the record that it refers
//! to, and the commit checks that item alone. Of many children, only those that meet the command's conditions are kept.

use super::changeset::{Changeset, Children, StoredRecord};
use crate::plan::ReadVersion;
use aura_catalog::{Action, Catalog, Derivation, Model};
use aura_store::{Key, Range, Stamp, layout};
use aura_types::value::Record;
use aura_types::value::condition::Condition;
use aura_types::{Code, DerivedId, Error, Id, ModelId, Result, Slot, limits};
use futures_util::future::try_join_all;
use jiff::tz::TimeZone;
use std::collections::{BTreeMap, BTreeSet};

/// A counted record with no more text than this is kept whole.
const WHOLE_BYTES: usize = 1024;
/// This many index entries are read in one round trip.
const PAGE_ENTRIES: usize = 1000;
/// How many parents have their children listed at a time.
const LISTS_AT_ONCE: usize = 64;

/// What has been read of some children.
pub(super) struct Counted {
    /// That of their watch, if the store had one.
    stamp: Option<Stamp>,
    kept: Kept,
}

/// All of them must hold.
pub(super) type Where = Vec<Condition>;

enum Kept {
    /// They are few enough, so any conditions can be tested with no further read.
    All,
    /// Only those that meet one of these.
    Matching(Vec<Where>),
}

impl Counted {
    fn covers(&self, conditions: &[Condition]) -> bool {
        match &self.kept {
            Kept::All => true,
            Kept::Matching(read) => read.iter().any(|other| other == conditions),
        }
    }
}

pub(super) fn meets(record: &Record, conditions: &[Condition], zone: &TimeZone) -> bool {
    conditions
        .iter()
        .all(|condition| condition.holds(record.get(condition.slot), zone))
}

/// The id of the watches over the records of `model` by their reference `by`, if commands count them.
pub(super) fn watch_of(model: &Model, by: Slot) -> Option<DerivedId> {
    let watch = model
        .derived
        .iter()
        .find(|derived| derived.kind == Derivation::Watch(by))?;
    Some(watch.id)
}

/// The fields of `model` that any command's expressions read.
fn read_by_expressions(catalog: &Catalog, model: &Model) -> Vec<Slot> {
    let mut slots = Vec::new();
    for tool in &catalog.tools {
        if let Action::Write(command) = &tool.action {
            let fields = command.fields_read(&command.all_sources()).into_iter();
            slots.extend(
                fields
                    .filter(|(of, _)| *of == model.id)
                    .map(|(_, slot)| slot),
            );
        }
    }
    slots
}

/// Some children that are being read.
struct Listing {
    children: Children,
    wanted: Vec<Where>,
    /// The ids that their index has listed, and the rest of it.
    ids: Vec<Id>,
    rest: Range,
}

/// One read through records of a model.
struct Sweep<'p> {
    model: &'p Model,
    /// A child is kept if it meets one of these. With none, all are kept.
    wanted: Option<&'p [Where]>,
    /// How many it has kept by those.
    count: usize,
    /// The children that the call had read before.
    known: Vec<Id>,
    /// The fields that expressions read. They are worked out for the first large record.
    needed: Option<Vec<Slot>>,
}

impl Changeset<'_> {
    /// The known ones of `children`. If those that meet `conditions` have yet to be read, they are wanted.
    pub(super) fn counted_children(
        &self,
        children: Children,
        conditions: &[Condition],
    ) -> Vec<&Record> {
        let counted = self.counted.get(&children);
        if counted.is_some_and(|counted| counted.covers(conditions))
            || self.edits.made.contains_key(&children.parent)
        {
            return self.known_children(children);
        }
        let mut wanted = self.wanted.lock();
        let asked = wanted.counted.entry(children).or_default();
        if asked.iter().all(|other| other != conditions) {
            asked.push(conditions.to_vec());
        }
        Vec::new()
    }

    /// Reads the watches, then the indexes, then the children themselves.
    ///
    /// The commit checks the stamp that a watch had at its first read, so that also covers any later one.
    pub(super) async fn load_counted(
        &mut self,
        wanted: BTreeMap<Children, Vec<Where>>,
    ) -> Result<()> {
        let mut watches = BTreeSet::new();
        let mut listings = Vec::new();
        for (children, wanted) in wanted {
            let (watch, rest) = self.watch_and_index(children)?;
            watches.insert(watch);
            listings.push(Listing {
                children,
                wanted,
                ids: Vec::new(),
                rest,
            });
        }
        let reader = self.access.reader();
        self.markers
            .read_all(reader, &mut self.transaction, watches)
            .await?;
        for listings in listings.chunks_mut(LISTS_AT_ONCE) {
            let listing: Vec<_> = listings
                .iter_mut()
                .map(|listing| self.list(listing))
                .collect();
            try_join_all(listing).await?;
            self.load_listed(listings).await?;
        }
        Ok(())
    }

    fn watch_and_index(&self, children: Children) -> Result<(Key, Range)> {
        let model = self.access.catalog().model(children.model)?;
        let (Some(watch), Some(index)) = (watch_of(model, children.by), model.index(children.by))
        else {
            return Err(Error::internal("a counted reference has no watch"));
        };
        let watch = layout::watch(self.access.tenant(), watch, children.parent);
        Ok((watch, self.entries_under(index, children.parent)))
    }

    async fn list(&self, listing: &mut Listing) -> Result<()> {
        listing.ids = self
            .list_ids(&mut listing.rest, PAGE_ENTRIES, limits::COUNTED_RECORDS)
            .await?;
        Ok(())
    }

    /// The short lists of a model are read together, and each long one on its own.
    async fn load_listed(&mut self, listings: &mut [Listing]) -> Result<()> {
        let mut short: BTreeMap<ModelId, BTreeSet<Id>> = BTreeMap::new();
        for listing in listings {
            let children = listing.children;
            let known = self.known_children(children).into_iter().map(Record::id);
            let mut ids: BTreeSet<_> = known.collect();
            ids.extend(&listing.ids);
            let mut kept = Kept::All;
            if listing.ids.len() <= limits::COUNTED_RECORDS {
                short.entry(children.model).or_default().extend(ids);
            } else {
                let wanted = Some(listing.wanted.as_slice());
                self.load_through(children.model, ids, Some(&mut listing.rest), wanted)
                    .await?;
                let mut read = listing.wanted.clone();
                if let Some(Counted {
                    kept: Kept::Matching(earlier),
                    ..
                }) = self.counted.remove(&children)
                {
                    read.extend(earlier);
                }
                kept = Kept::Matching(read);
            }
            let stamp = self.markers.stamp(&self.watch_and_index(children)?.0);
            self.counted.insert(children, Counted { stamp, kept });
        }
        for (model, ids) in short {
            self.load_through(model, ids, None, None).await?;
        }
        Ok(())
    }

    /// Reads the records of `ids`, and those that `rest` lists, and keeps the ones that are wanted.
    async fn load_through(
        &mut self,
        model: ModelId,
        ids: BTreeSet<Id>,
        rest: Option<&mut Range>,
        wanted: Option<&[Where]>,
    ) -> Result<()> {
        let mut sweep = Sweep {
            model: self.access.catalog().model(model)?,
            wanted,
            count: 0,
            known: Vec::new(),
            needed: None,
        };
        self.load_in_pieces(&mut sweep, Vec::from_iter(ids)).await?;
        if let Some(rest) = rest {
            while !rest.is_empty() {
                let ids = self.list_ids(rest, PAGE_ENTRIES, 0).await?;
                self.load_in_pieces(&mut sweep, ids).await?;
            }
        }
        self.load_children(model, sweep.known).await
    }

    /// Reads those of `ids` that have not been read whole yet, and keeps the ones that the sweep wants.
    async fn load_in_pieces(&mut self, sweep: &mut Sweep<'_>, ids: Vec<Id>) -> Result<()> {
        let reader = self.access.reader();
        let model = sweep.model.id;
        let partition = layout::records(self.access.tenant(), model);
        let (known, unread): (Vec<_>, Vec<_>) = ids
            .into_iter()
            .partition(|id| self.stored.contains_key(&(model, *id)));
        sweep.known.extend(known);
        let mut ids = unread.into_iter();
        while ids.len() > 0 {
            let piece: Vec<_> = ids.by_ref().take(reader.piece_len(&partition)).collect();
            let items = reader.piece(&partition, piece.clone()).await?;
            for (id, item) in piece.into_iter().zip(items) {
                match item {
                    Some(item) => self.keep_if_wanted(sweep, StoredRecord::decode(&item)?),
                    None => self.keep_stored((model, id), None),
                }
            }
            self.check_kept(sweep)?;
            // A local store never waits, so many children would otherwise starve other calls.
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    /// Of a large record it keeps only what expressions need.
    fn keep_if_wanted(&mut self, sweep: &mut Sweep<'_>, stored: StoredRecord) {
        if let Some(wanted) = sweep.wanted {
            let is_met = |conditions: &Where| meets(&stored.record, conditions, self.access.zone());
            if !wanted.iter().any(is_met) {
                return;
            }
            sweep.count += 1;
        }
        let place = (sweep.model.id, stored.record.id());
        if stored.record.all_text_bytes() <= WHOLE_BYTES {
            self.keep_stored(place, Some(stored));
            return;
        }
        let mut record = stored.record;
        let needed = sweep
            .needed
            .get_or_insert_with(|| read_by_expressions(self.access.catalog(), sweep.model));
        record.keep_texts(|slot| needed.contains(&slot));
        self.keep_abridged(place, record);
    }

    fn check_kept(&self, sweep: &Sweep<'_>) -> Result<()> {
        let model = &sweep.model.code;
        let problem = if sweep.count > limits::COUNTED_RECORDS {
            format!(
                "count more than {} {model} records",
                limits::COUNTED_RECORDS
            )
        } else if self.stored.len() + self.abridged.len() > limits::KEPT_RECORDS {
            format!("count more than {} records in all", limits::KEPT_RECORDS)
        } else if self.kept_bytes > limits::KEPT_BYTES {
            let most = limits::KEPT_BYTES >> 20;
            format!("compare more than {most} MB of text in {model} records")
        } else {
            return Ok(());
        };
        Err(Code::TooLarge.because(format!("The command would {problem}.")))
    }

    /// Whether a watch that the commit checks would show a change to `record`.
    pub(super) fn is_watched(&self, model: ModelId, record: &Record) -> bool {
        !self.counted.is_empty()
            && Children::including(model, record)
                .any(|children| self.counted.contains_key(&children))
    }

    pub(super) fn counted_versions(&self) -> Vec<ReadVersion> {
        let stamps = self.counted.values().filter_map(|counted| counted.stamp);
        let version = |stamp: Stamp| ReadVersion {
            name: "a record that it counts".into(),
            version: stamp.0.unsigned_abs(),
        };
        stamps.map(version).collect()
    }
}
