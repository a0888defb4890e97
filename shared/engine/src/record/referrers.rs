//! Reads the records that refer to others: first the guards, then the indexes, then the records, each side by side.

use super::changeset::{Changeset, Children, Place};
use super::size;
use aura_catalog::{Field, Model};
use aura_store::{Range, layout};
use aura_types::value::Value;
use aura_types::{DerivedId, Id, ModelId, Result, limits};
use futures_util::future::try_join_all;
use std::collections::BTreeSet;

/// How many parents have their children listed at a time.
const RANGES_AT_ONCE: usize = 64;
/// How many children are read before their size is looked at.
const RECORDS_AT_ONCE: usize = 256;
/// Of too many children, this many are read, so that a refusal can tell what they are.
pub(super) const SAMPLE: usize = 100;

impl Children {
    pub(super) fn of(model: &Model, field: &Field, parent: Id) -> Self {
        Self {
            model: model.id,
            by: field.slot,
            parent,
        }
    }
}

impl Changeset<'_> {
    /// Reads all the `wanted` children, and has the commit fail if another joins them.
    ///
    /// If more than `most` are stored, or they are larger than a call may change, it reads some of them and refuses.
    pub(super) async fn load_referrers(
        &mut self,
        wanted: &BTreeSet<Children>,
        most: usize,
    ) -> Result<()> {
        let parents = wanted.iter().map(|children| children.parent);
        self.read_guards(parents.collect()).await?;
        let mut places = self.list_referrers(wanted, most).await?;
        if places.len() > most {
            let unread = places
                .into_iter()
                .filter(|place| !self.stored.contains_key(place));
            self.load(unread.take(SAMPLE).collect()).await?;
            return Err(self.too_many());
        }
        let known = self.known_referrers(wanted);
        places.extend(known.into_iter().map(|(place, _)| place));

        let mut bytes = 0;
        for piece in Vec::from_iter(places).chunks(RECORDS_AT_ONCE) {
            self.load_afresh(piece.iter().copied().collect()).await?;
            let records = piece.iter().filter_map(|place| self.current(*place));
            bytes += records.map(size::bytes).sum::<usize>();
            if bytes > limits::CHANGED_BYTES {
                return Err(self.too_large());
            }
        }
        self.guarded.extend(wanted);
        Ok(())
    }

    /// What the indexes list. It stops once it has more than `most`.
    async fn list_referrers(
        &self,
        wanted: &BTreeSet<Children>,
        most: usize,
    ) -> Result<BTreeSet<Place>> {
        let mut ranges = Vec::new();
        for children in wanted {
            let models = self.access.catalog().all_models();
            let index = models
                .filter(|model| model.id == children.model)
                .find_map(|model| model.index(children.by));
            if let Some(index) = index {
                ranges.push((children.model, self.entries_under(index, children.parent)));
            }
        }
        let mut places = BTreeSet::new();
        for ranges in ranges.chunks_mut(RANGES_AT_ONCE) {
            let mut listing = Vec::new();
            for (_, range) in ranges.iter_mut() {
                listing.push(self.list_ids(range, most + 1, most));
            }
            let listed = try_join_all(listing).await?;
            for ((model, _), ids) in ranges.iter().zip(listed) {
                places.extend(ids.into_iter().map(|id| (*model, id)));
            }
            if places.len() > most {
                break;
            }
        }
        Ok(places)
    }

    /// The records that have been read or made, and are now among the `wanted` children. Each comes with which.
    pub(super) fn known_referrers(&self, wanted: &BTreeSet<Children>) -> Vec<(Place, Children)> {
        let mut found = Vec::new();
        for children in wanted {
            for record in self.known_children(*children) {
                found.push(((children.model, record.id()), *children));
            }
        }
        found
    }

    /// Where `index` lists the children of `parent`.
    pub(super) fn entries_under(&self, index: DerivedId, parent: Id) -> Range {
        layout::derived(self.access.tenant(), index).starting_with(Value::Id(parent).order_key())
    }

    /// The next ids of an index's `range`. It reads pages of `page` entries, and stops once it has over `most`.
    pub(super) async fn list_ids(
        &self,
        range: &mut Range,
        page: usize,
        most: usize,
    ) -> Result<Vec<Id>> {
        let mut ids = Vec::new();
        while !range.is_empty() && ids.len() <= most {
            let read = self.access.reader().advance(range, page).await?;
            ids.extend(read.entries.iter().filter_map(|(key, _)| Id::ending(key)));
        }
        Ok(ids)
    }

    /// Reads children after their marker was read. The marker does not vouch for a child that was read before it, so
    /// such a child is read again, and the call starts over if it has changed.
    pub(super) async fn load_children(&mut self, model: ModelId, ids: Vec<Id>) -> Result<()> {
        let places = ids.into_iter().map(|id| (model, id)).collect();
        self.load_afresh(places).await
    }

    async fn load_afresh(&mut self, places: BTreeSet<Place>) -> Result<()> {
        let mut keys = Vec::new();
        let mut earlier_stamps = Vec::new();
        for place in &places {
            let key = self.key(*place);
            if let Some(stored) = self.stored.get(place)
                && !self.is_pinned(*place)
                && !self.released.contains(&key)
            {
                keys.push(key);
                earlier_stamps.push(stored.as_ref().map(|stored| stored.stamp));
            }
        }
        let items = self.load_with(places, keys).await?;
        let stamps = items.into_iter().map(|item| item.map(|item| item.stamp));
        if !stamps.eq(earlier_stamps) {
            return Err(self.access.reader().went_stale());
        }
        Ok(())
    }
}
