//! The values of referenced records, as far as the caller may see them. Each record is read once, while memory allows.

use super::{ScreenedRecord, View};
use aura_store::records::Projection;
use aura_store::{Range, work};
use aura_types::value::Value;
use aura_types::{Id, Result, Slot};
use foldhash::HashMap;

/// Once this many have been read by their ids, the model's records are also read in a row. That is far cheaper for
/// each, and wins if most of them are wanted.
const READ_ALL_AFTER: usize = 300;
/// How many are read in a row for each that is read by its id. Both then take about as long.
const IN_A_ROW_FOR_EACH: usize = work::GET / work::ENTRY;
/// About what a record takes in `places`.
const PLACE_BYTES: usize = 48;

pub struct Targets<'a> {
    view: View<'a>,
    fields: Vec<Slot>,
    projection: Projection,
    /// Where each record's values start in `values`. One that is missing or hidden has no place.
    places: HashMap<Id, Option<u32>>,
    values: Vec<Value>,
    bytes: usize,
    most_bytes: usize,
    read_by_id: usize,
    /// What has not been read in a row yet. It is `None` once records have had to be forgotten, or if some are
    /// only planned.
    unread: Option<Range>,
}

impl<'a> Targets<'a> {
    pub fn new(view: View<'a>, fields: Vec<Slot>, most_bytes: usize) -> Self {
        let mut unread = None;
        if !view.planned.changes(view.model.id) {
            unread = Some(view.partition().all());
        }
        Self {
            projection: view.projection(fields.iter().copied()),
            unread,
            view,
            fields,
            places: HashMap::default(),
            values: Vec::new(),
            bytes: 0,
            most_bytes,
            read_by_id: 0,
        }
    }

    /// How many ids `load` takes.
    pub fn piece_len(&self) -> usize {
        self.view.piece_len()
    }

    /// Forgets everything if it has grown too large.
    pub fn trim(&mut self) {
        if self.bytes > self.most_bytes {
            self.places.clear();
            self.values.clear();
            self.bytes = 0;
            self.unread = None;
        }
    }

    pub fn knows_all(&self) -> bool {
        self.unread.as_ref().is_some_and(Range::is_empty)
    }

    pub fn knows(&self, id: Id) -> bool {
        self.places.contains_key(&id)
    }

    /// Its values, in the order of the fields.
    pub fn get(&self, id: Id) -> Option<&[Value]> {
        let start = (*self.places.get(&id)?)? as usize;
        self.values.get(start..start + self.fields.len())
    }

    /// Reads the records of distinct `ids`.
    pub async fn load(&mut self, ids: &[Id]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let stored = self.view.stored(ids, &self.projection).await?;
        self.keep(self.view.screen(stored).await?);
        for id in ids {
            if !self.knows(*id) {
                self.places.insert(*id, None);
                self.bytes += PLACE_BYTES;
            }
        }
        self.read_by_id += ids.len();
        if self.read_by_id > READ_ALL_AFTER {
            self.read_on(ids.len() * IN_A_ROW_FOR_EACH).await?;
        }
        Ok(())
    }

    async fn read_on(&mut self, count: usize) -> Result<()> {
        let Some(unread) = &mut self.unread else {
            return Ok(());
        };
        let page = self.view.access.reader().advance(unread, count).await?;
        let mut stored = Vec::with_capacity(page.entries.len());
        for (_, item) in &page.entries {
            stored.push(self.projection.decode(&item.body)?);
        }
        self.keep(self.view.screen(stored).await?);
        Ok(())
    }

    /// One that is known stays as it was first read, so that all rows of an answer agree on it.
    fn keep(&mut self, records: Vec<ScreenedRecord>) {
        for record in records {
            if self.knows(record.id()) {
                continue;
            }
            self.places
                .insert(record.id(), Some(self.values.len() as u32));
            self.bytes += PLACE_BYTES;
            for field in &self.fields {
                let value = record.get(*field);
                self.bytes += size_of::<Value>() + value.text_bytes();
                self.values.push(value.clone());
            }
        }
    }
}
