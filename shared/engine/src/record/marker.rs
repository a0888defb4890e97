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
use aura_store::limits::TRANSACTION_ITEMS;
use aura_store::{Expect, Item, Key, Reader, Stamp, Transaction, Witness, layout};
use aura_types::{CallId, Error, Id, Result, Slot, TenantId};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// A writer that finds this many witnesses waits for them and drops them, which keeps most markers near 1 KB.
const CARRIED_WITNESSES: usize = 16;
/// Of more witnesses in one commit, the last by key stand for the rest. They include each that can show on its own,
/// and some of those that show at one moment: see [`Store::tears_commits`](aura_store::Store::tears_commits).
const OWN_WITNESSES: usize = 10 * TRANSACTION_ITEMS;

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

/// What one commit does to a marker.
#[derive(Default)]
struct Touched {
    deleted_by: Option<CallId>,
    witnesses: BTreeMap<Key, Witness>,
}

/// The markers that one commit reads and changes.
#[derive(Default)]
pub struct Markers {
    found: BTreeMap<Key, Found>,
    touched: BTreeMap<Key, Touched>,
    /// The records that the commit creates. Their markers have no past to carry forward.
    created: BTreeSet<Id>,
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

    /// That of a marker which has been read, if the store had it.
    pub fn stamp(&self, key: &Key) -> Option<Stamp> {
        self.found.get(key)?.stamp
    }

    /// Has the commit check markers. Once this returns, reads see what the commits that wrote them witnessed.
    pub async fn read_all(
        &mut self,
        reader: &Reader<'_>,
        writes: &mut Transaction,
        keys: BTreeSet<Key>,
    ) -> Result<()> {
        self.fetch(reader, keys.iter().cloned().collect()).await?;
        let mut witnesses = Vec::new();
        for key in keys {
            let found = self
                .found
                .get_mut(&key)
                .ok_or_else(|| Error::internal("a marker was not fetched"))?;
            witnesses.append(&mut found.witnesses);
            writes.check(key, Expect::unchanged(found.stamp));
        }
        Witness::wait_for(reader, &witnesses).await
    }

    pub(super) fn note_created(&mut self, edits: &[Edit<'_>]) {
        let created = edits.iter().filter(|edit| edit.is_first_version());
        self.created.extend(created.map(Edit::id));
    }

    /// Changes a marker, so that whoever has read it must retry, and whoever reads it next finds the witnesses.
    pub fn touch(&mut self, key: Key, witnesses: Vec<Witness>) {
        let touched = self.touched.entry(key).or_default();
        for witness in witnesses {
            touched.witnesses.insert(witness.key(), witness);
            if touched.witnesses.len() > OWN_WITNESSES {
                touched.witnesses.pop_first();
            }
        }
    }

    /// Changes the guard of a record that `call` deletes.
    pub(super) fn touch_deleted(&mut self, tenant: &TenantId, record: Id, call: CallId) {
        let guard = layout::guard(tenant, record);
        self.touched.entry(guard).or_default().deleted_by = Some(call);
    }

    /// Changes the guard of `parent`, which `slot` newly refers to.
    pub(super) fn touch_guard(
        &mut self,
        tenant: &TenantId,
        edit: &Edit<'_>,
        slot: Slot,
        parent: Id,
    ) {
        self.touch(layout::guard(tenant, parent), witnesses(tenant, edit, slot));
    }

    /// If `derived` is a watch, changes it for the record's old parent and for its new one.
    pub(super) fn touch_watches(&mut self, tenant: &TenantId, derived: &Derived, edit: &Edit<'_>) {
        let Derivation::Watch(slot) = derived.kind else {
            return;
        };
        for record in edit.versions() {
            if let Some(parent) = record.get(slot).id() {
                self.touch(
                    layout::watch(tenant, derived.id, parent),
                    witnesses(tenant, edit, slot),
                );
            }
        }
    }

    /// The touched markers that must be read before they are written, and have not been.
    pub(super) fn unread(&self, reader: &Reader<'_>) -> Vec<Key> {
        if !reader.tears_commits() {
            return Vec::new();
        }
        let is_new = |key: &Key| Id::ending(&key.sort).is_some_and(|id| self.created.contains(&id));
        let keys = self.touched.keys();
        keys.filter(|key| !is_new(key) && !self.found.contains_key(key))
            .cloned()
            .collect()
    }

    /// Writes the touched markers.
    pub(super) async fn write(
        mut self,
        reader: &Reader<'_>,
        writes: &mut Transaction,
    ) -> Result<()> {
        self.fetch(reader, self.unread(reader)).await?;
        let mut dropped = Vec::new();
        for (key, mut touched) in self.touched {
            if !reader.tears_commits() {
                touched.witnesses.clear();
            } else if let Some(found) = self.found.remove(&key) {
                if found.witnesses.len() >= CARRIED_WITNESSES {
                    dropped.extend(found.witnesses);
                } else {
                    for old in found.witnesses {
                        // This commit cannot land before an earlier one has let go of an item that both write.
                        touched.witnesses.entry(old.key()).or_insert(old);
                    }
                }
                writes.check(key.clone(), Expect::unchanged(found.stamp));
            }
            let marker = Marker {
                deleted_by: touched.deleted_by,
                witnesses: touched.witnesses.into_values().collect(),
            };
            writes.put_bytes(key, Expect::Anything, marker.body()?, None);
        }
        Witness::wait_for(reader, &dropped).await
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
