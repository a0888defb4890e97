//! What one attempt has read and worked out for row rules. Nothing outlives it, so a change holds on the next call.

use aura_store::{Item, Key, Reader};
use aura_types::{AccountId, Id, ModelId, Result, Slot, VaultId};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use std::sync::Arc;

/// Past these it keeps no more, and what it lacks is read or worked out again.
const KEPT_BYTES: usize = 4 * 1024 * 1024;
const KEPT_HAS: usize = 10_000;
/// About what an item takes besides its body.
const KEY_BYTES: usize = 150;

/// It holds only what is stored, so it stays right whatever the call plans.
#[derive(Default)]
pub struct RuleCache {
    items: Mutex<Items>,
    parents: Mutex<HashMap<HasKey, Arc<Mutex<KnownParents>>>>,
}

#[derive(Default)]
struct Items {
    by_key: HashMap<Key, Option<Item>>,
    bytes: usize,
}

/// One `has` of a row rule, with all that its conditions take their values from.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct HasKey {
    pub model: ModelId,
    pub slot: Slot,
    pub account: AccountId,
    pub vault: Option<VaultId>,
    /// What the rule takes from `$record`, encoded.
    pub operands: Vec<u8>,
}

/// What a call has found out so far about the parents that a `has` holds for.
#[derive(Default)]
pub(crate) struct KnownParents {
    pub all: Option<Arc<HashSet<Id>>>,
    /// The answers for single parents that have been asked after.
    pub single: HashMap<Id, bool>,
    /// The work that went into asking after single parents, and the most that finding all of them has been allowed.
    pub probed: usize,
    pub tried: usize,
}

impl KnownParents {
    /// `None` if that is not known yet.
    pub fn holds_for(&self, parent: Id) -> Option<bool> {
        match &self.all {
            Some(all) => Some(all.contains(&parent)),
            None => self.single.get(&parent).copied(),
        }
    }
}

impl RuleCache {
    /// The items that exist at distinct `keys` of one partition, in any order. It reads only those that it lacks.
    pub(crate) async fn items(&self, reader: &Reader<'_>, keys: Vec<Key>) -> Result<Vec<Item>> {
        let mut found = Vec::with_capacity(keys.len());
        let mut missing = Vec::new();
        for key in keys {
            match self.items.lock().by_key.get(&key) {
                Some(item) => found.extend(item.clone()),
                None => missing.push(key),
            }
        }
        let Some(first) = missing.first() else {
            return Ok(found);
        };
        let read = reader.piece_at(&first.partition, missing.clone()).await?;
        let mut kept = self.items.lock();
        for (key, item) in missing.into_iter().zip(read) {
            if kept.bytes < KEPT_BYTES {
                kept.bytes += KEY_BYTES + item.as_ref().map_or(0, |item| item.body.len());
                kept.by_key.insert(key, item.clone());
            }
            found.extend(item);
        }
        Ok(found)
    }

    pub(crate) fn parents(&self, has: HasKey) -> Arc<Mutex<KnownParents>> {
        let mut parents = self.parents.lock();
        if parents.len() >= KEPT_HAS && !parents.contains_key(&has) {
            return Arc::default();
        }
        parents.entry(has).or_default().clone()
    }
}
