//! Reads the stored records that a command counts or adds up.
//!
//! They can be more than a commit could check. So every write of one changes a watch item of the record that it refers
//! to, and the commit checks that item alone.

use super::changeset::{Changeset, Place};
use crate::plan::ReadVersion;
use aura_catalog::{Action, Catalog, Derivation, Model};
use aura_store::layout;
use aura_store::records;
use aura_types::value::{Record, Value};
use aura_types::{Code, Error, Id, ModelId, Result, Slot, limits};

/// A counted record with no more text than this is kept whole.
const WHOLE_BYTES: usize = 1024;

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
    /// Reads those that expressions have newly asked for, and tells whether there were any.
    pub(super) async fn load_counted(&mut self) -> Result<bool> {
        let wanted: Vec<_> = self
            .counted
            .get_mut()
            .iter()
            .filter(|(_, read)| read.is_none())
            .map(|(counted, _)| *counted)
            .collect();
        let (tenant, reader) = (self.access.tenant(), self.access.reader());
        for counted @ (model, by, parent) in wanted.iter().copied() {
            let model = self.access.catalog().model(model)?;
            let watch = model
                .derived
                .iter()
                .find(|derived| derived.kind == Derivation::Watch(by));
            let (watch, index) = watch
                .zip(model.index(by))
                .ok_or_else(|| Error::internal("a counted reference has no watch"))?;
            let key = layout::watch(tenant, watch.id, parent);
            let stamp = self
                .markers
                .read(reader, &mut self.transaction, key)
                .await?;
            let (mut range, mut ids) = (
                layout::derived(tenant, index).starting_with(Value::Id(parent).order_key()),
                Vec::new(),
            );
            while !range.is_empty() {
                ids.extend(
                    reader
                        .advance(&mut range, 1000)
                        .await?
                        .entries
                        .iter()
                        .filter_map(|(key, _)| Id::ending(key)),
                );
                if ids.len() > limits::COUNTED_RECORDS {
                    let (most, code) = (limits::COUNTED_RECORDS, &model.code);
                    return Err(Code::TooLarge.because(format!(
                        "The command would count more than {most} {code} records."
                    )));
                }
            }
            let (known, unread) = ids
                .into_iter()
                .partition(|id| self.stored.contains_key(&(model.id, *id)));
            self.load_children(counted, known).await?;
            self.load_in_pieces(model, unread).await?;
            self.counted.get_mut().insert(counted, Some(stamp));
        }
        Ok(!wanted.is_empty())
    }

    /// Reads records that have not been read yet, and keeps of a large one only what expressions need.
    async fn load_in_pieces(&mut self, model: &Model, ids: Vec<Id>) -> Result<()> {
        let reader = self.access.reader();
        let partition = layout::records(self.access.tenant(), model.id);
        let whole = self.stored.values().flatten().map(|(record, _)| record);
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
                let mut record = records::decode(&item.body)?;
                if record.all_text_bytes() <= WHOLE_BYTES {
                    kept_bytes += record.all_text_bytes();
                    self.stored.insert(place, Some((record, item.stamp)));
                } else {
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
        counted.iter().any(|((own, by, parent), read)| {
            read.is_some() && *own == model && record.get(*by).id() == Some(*parent)
        })
    }

    pub(super) fn counted_versions(&mut self) -> Vec<ReadVersion> {
        let stamps = self.counted.get_mut().values().flatten().flatten();
        stamps
            .map(|stamp| ReadVersion {
                name: "a record that it counts".into(),
                version: stamp.0.unsigned_abs(),
            })
            .collect()
    }
}
