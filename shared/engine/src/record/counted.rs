//! Reads the stored records that a command counts or adds up.
//!
//! They can be more than a commit could check. So every write of one changes a watch item of the record that it refers
//! to, and the commit checks that item alone.

use super::changeset::{Changeset, Children, Place, StoredRecord};
use crate::plan::ReadVersion;
use aura_catalog::{Action, Catalog, Derivation, Model};
use aura_store::{Stamp, layout};
use aura_types::value::Record;
use aura_types::{Code, DerivedId, Error, Id, ModelId, Result, Slot, limits};

/// A counted record with no more text than this is kept whole.
const WHOLE_BYTES: usize = 1024;
/// This many index entries are read in one round trip.
const PAGE_ENTRIES: usize = 1000;

/// What is known of the watch over some children.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Watch {
    /// An expression has asked for the children, and they have yet to be read.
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

impl Changeset<'_> {
    /// Reads the children that expressions have newly asked for, and tells whether there were any.
    pub(super) async fn load_counted(&mut self) -> Result<bool> {
        let mut wanted = Vec::new();
        for (children, watch) in self.counted.get_mut().iter() {
            if *watch == Watch::Unread {
                wanted.push(*children);
            }
        }
        for children in &wanted {
            let watch = self.load_watched(*children).await?;
            self.counted.get_mut().insert(*children, watch);
        }
        Ok(!wanted.is_empty())
    }

    /// Reads the watch over `children`, and then the children themselves.
    async fn load_watched(&mut self, children: Children) -> Result<Watch> {
        let model = self.access.catalog().model(children.model)?;
        let (Some(watch), Some(index)) = (watch_of(model, children.by), model.index(children.by))
        else {
            return Err(Error::internal("a counted reference has no watch"));
        };
        let key = layout::watch(self.access.tenant(), watch, children.parent);
        let stamp = self
            .markers
            .read(self.access.reader(), &mut self.transaction, key)
            .await?;
        let ids = self
            .list_children(
                index,
                children.parent,
                PAGE_ENTRIES,
                limits::COUNTED_RECORDS,
            )
            .await?;
        if ids.len() > limits::COUNTED_RECORDS {
            return Err(Code::TooLarge.because(format!(
                "The command would count more than {} {} records.",
                limits::COUNTED_RECORDS,
                model.code
            )));
        }
        let (known, unread) = ids
            .into_iter()
            .partition(|id| self.stored.contains_key(&(model.id, *id)));
        self.load_children(children, known).await?;
        self.load_in_pieces(model, unread).await?;
        Ok(match stamp {
            Some(stamp) => Watch::Stamped(stamp),
            None => Watch::Absent,
        })
    }

    /// Reads records that have not been read yet, and keeps of a large one only what expressions need.
    async fn load_in_pieces(&mut self, model: &Model, ids: Vec<Id>) -> Result<()> {
        let reader = self.access.reader();
        let partition = layout::records(self.access.tenant(), model.id);
        let whole = self.stored_records().map(|(_, record)| record);
        let mut kept_bytes: usize = whole
            .chain(self.abridged.values())
            .map(Record::all_text_bytes)
            .sum();
        let mut needed = None;
        let mut ids = ids.into_iter();
        while ids.len() > 0 {
            let piece: Vec<_> = ids.by_ref().take(reader.piece_len(&partition)).collect();
            let items = reader.piece(&partition, piece.clone()).await?;
            for (id, item) in piece.into_iter().zip(items) {
                let place = (model.id, id);
                let Some(item) = item else {
                    self.stored.insert(place, None);
                    continue;
                };
                let stored = StoredRecord::decode(&item)?;
                if stored.record.all_text_bytes() <= WHOLE_BYTES {
                    kept_bytes += stored.record.all_text_bytes();
                    self.stored.insert(place, Some(stored));
                } else {
                    let mut record = stored.record;
                    let needed = needed
                        .get_or_insert_with(|| read_by_expressions(self.access.catalog(), model));
                    record.keep_texts(|slot| needed.contains(&slot));
                    kept_bytes += record.all_text_bytes();
                    self.abridged.insert(place, record);
                }
            }
            if kept_bytes > limits::KEPT_BYTES {
                return Err(Code::TooLarge.because(format!(
                    "The command would compare more than {} MB of text in {} records.",
                    limits::KEPT_BYTES >> 20,
                    model.code
                )));
            }
        }
        Ok(())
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
        counted.iter().any(|(children, watch)| {
            *watch != Watch::Unread && children.model == model && children.include(record)
        })
    }

    pub(super) fn counted_versions(&mut self) -> Vec<ReadVersion> {
        let mut versions = Vec::new();
        for watch in self.counted.get_mut().values() {
            if let Watch::Stamped(stamp) = watch {
                versions.push(ReadVersion {
                    name: "a record that it counts".into(),
                    version: stamp.0.unsigned_abs(),
                });
            }
        }
        versions
    }
}
