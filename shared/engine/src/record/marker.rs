//! Markers: items that stand for more records than a commit could check. A record's guard changes with each new
//! reference to it, and its watch with each write of a child that commands count.
//!
//! A call reads a marker, then an index, and commits only if the marker is unchanged. A store that tears commits can
//! show the new marker before the new index entry. There, a marker lists witnesses: items of the commits that wrote
//! it, which a reader waits for. Each writer carries the earlier witnesses forward, since an earlier commit can still
//! be torn when a later one is whole. On other stores a marker is written blind, so writers of one parent never race.

use super::derived::index_entry;
use super::write::Edit;
use aura_catalog::{Derivation, Derived};
use aura_store::codec::{Encoding, Stored, unknown_version};
use aura_store::{Expect, Item, Key, Reader, Stamp, Transaction, Witness, layout};
use aura_types::value::Record;
use aura_types::{CallId, Error, Id, Result, Slot, TenantId};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// A writer that finds this many witnesses waits for them and drops them, which keeps a marker near 1 KB.
const CARRIED_WITNESSES: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Marker {
    /// A deleted record's guard leads to its history.
    pub deleted_by: Option<CallId>,
    witnesses: Vec<Witness>,
}

impl Stored for Marker {
    const VERSION: u8 = 2;
    const ENCODING: Encoding = Encoding::Postcard;

    fn upgrade(version: u8, body: &[u8]) -> Result<Self> {
        match version {
            1 => Ok(Self {
                deleted_by: Some(Encoding::Postcard.decode(body)?),
                witnesses: Vec::new(),
            }),
            _ => Err(unknown_version::<Self>(version)),
        }
    }
}

impl Marker {
    /// A marker that has nothing to say is stored with no body.
    pub fn of(item: &Item) -> Result<Self> {
        if item.body.is_empty() {
            Ok(Self::default())
        } else {
            Self::decode(&item.body)
        }
    }

    fn body(&self) -> Result<Vec<u8>> {
        if self.deleted_by.is_none() && self.witnesses.is_empty() {
            Ok(Vec::new())
        } else {
            self.encode()
        }
    }
}

/// A marker as the store had it.
#[derive(Default)]
struct Found {
    stamp: Option<Stamp>,
    /// The witnesses that this call has not waited for.
    witnesses: Vec<Witness>,
}

impl Found {
    async fn wait(&mut self, reader: &Reader<'_>) -> Result<()> {
        Witness::wait_for(reader, &std::mem::take(&mut self.witnesses)).await
    }
}

/// The markers that one commit reads and changes.
#[derive(Default)]
pub struct Markers {
    found: BTreeMap<Key, Found>,
    touched: BTreeMap<Key, Marker>,
}

impl Markers {
    /// Keeps a marker that was fetched with other items, which saves a round trip later.
    pub fn keep(&mut self, key: Key, item: Option<Item>) -> Result<()> {
        let found = match item {
            Some(item) => Found {
                stamp: Some(item.stamp),
                witnesses: Marker::of(&item)?.witnesses,
            },
            None => Found::default(),
        };
        self.found.entry(key).or_insert(found);
        Ok(())
    }

    /// Has the commit check a marker. Once this returns, reads see what the commits that wrote the marker witnessed.
    pub async fn read(
        &mut self,
        reader: &Reader<'_>,
        writes: &mut Transaction,
        key: Key,
    ) -> Result<Option<Stamp>> {
        self.fetch(reader, vec![key.clone()]).await?;
        let found = self
            .found
            .get_mut(&key)
            .ok_or_else(|| Error::internal("a marker was not fetched"))?;
        found.wait(reader).await?;
        writes.check(key, Expect::unchanged(found.stamp));
        Ok(found.stamp)
    }

    /// Changes a marker, so that whoever has read it must retry, and whoever reads it next finds the witnesses.
    pub fn touch(
        &mut self,
        writes: &mut Transaction,
        key: Key,
        witnesses: Vec<Witness>,
    ) -> &mut Marker {
        // This reserves its place in the commit. `write` gives it its body.
        writes.put_bytes(key.clone(), Expect::Anything, Vec::new(), None);
        let marker = self.touched.entry(key).or_default();
        for witness in witnesses {
            if !marker.witnesses.contains(&witness) {
                marker.witnesses.push(witness);
            }
        }
        marker
    }

    /// Changes the guard of `parent`, which `slot` newly refers to.
    pub(super) fn touch_guard(
        &mut self,
        writes: &mut Transaction,
        tenant: &TenantId,
        edit: &Edit<'_>,
        slot: Slot,
        parent: Id,
    ) {
        self.touch(
            writes,
            layout::guard(tenant, parent),
            witnesses(tenant, edit, slot),
        );
    }

    /// If `derived` is a watch, changes it for the record's old parent and for its new one.
    pub(super) fn touch_watches(
        &mut self,
        writes: &mut Transaction,
        tenant: &TenantId,
        derived: &Derived,
        edit: &Edit<'_>,
    ) {
        let Derivation::Watch(slot) = derived.kind else {
            return;
        };
        // An apply that fits a record changes nothing that a command can count yet.
        if edit.old().map(Record::version) == edit.after.as_ref().map(Record::version) {
            return;
        }
        for record in edit.versions() {
            if let Some(parent) = record.get(slot).id() {
                self.touch(
                    writes,
                    layout::watch(tenant, derived.id, parent),
                    witnesses(tenant, edit, slot),
                );
            }
        }
    }

    /// Gives the touched markers their bodies. Those of the `created` records have no past to carry forward.
    pub(super) async fn write(
        mut self,
        reader: &Reader<'_>,
        writes: &mut Transaction,
        created: &BTreeSet<Id>,
    ) -> Result<()> {
        let tears = reader.tears_commits();
        if tears {
            let mut keys = Vec::new();
            for key in self.touched.keys() {
                let is_new = Id::ending(&key.sort).is_some_and(|record| created.contains(&record));
                if !is_new {
                    keys.push(key.clone());
                }
            }
            self.fetch(reader, keys).await?;
        }
        for (key, mut marker) in self.touched {
            if !tears {
                marker.witnesses.clear();
            } else if let Some(mut found) = self.found.remove(&key) {
                if found.witnesses.len() >= CARRIED_WITNESSES {
                    found.wait(reader).await?;
                }
                // This commit cannot land before an earlier one has let go of an item that both write.
                found
                    .witnesses
                    .retain(|old| marker.witnesses.iter().all(|new| new.key() != old.key()));
                marker.witnesses.append(&mut found.witnesses);
                writes.check(key.clone(), Expect::unchanged(found.stamp));
            }
            writes.put_bytes(key, Expect::Anything, marker.body()?, None);
        }
        Ok(())
    }

    async fn fetch(&mut self, reader: &Reader<'_>, mut keys: Vec<Key>) -> Result<()> {
        keys.retain(|key| !self.found.contains_key(key));
        if keys.is_empty() {
            return Ok(());
        }
        let items = reader.get(keys.clone()).await?;
        for (key, item) in keys.into_iter().zip(items) {
            self.keep(key, item)?;
        }
        Ok(())
    }
}

/// What a reader needs of an edit to find the record among the children by `slot`: the record, and its new index entry.
fn witnesses(tenant: &TenantId, edit: &Edit<'_>, slot: Slot) -> Vec<Witness> {
    let replaced = edit.before.as_ref().map(|(_, stamp)| *stamp);
    let mut witnesses = vec![Witness::new(
        layout::record(tenant, edit.model.id, edit.id()),
        replaced,
    )];
    if let (Some(index), Some(after)) = (edit.model.index(slot), &edit.after)
        && edit
            .old_in(index)
            .is_none_or(|old| old.get(slot) != after.get(slot))
    {
        let entry = index_entry(after, slot);
        witnesses.push(Witness::new(
            layout::derived(tenant, index).key(entry),
            None,
        ));
    }
    witnesses
}
