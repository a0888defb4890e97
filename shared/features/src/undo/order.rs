//! Puts calls in the order in which to undo them: the last to commit comes first.
//!
//! Times alone cannot tell, as they are equal within a millisecond and differ between instances. So a call also comes
//! before the one that changed its records before it, and before the one that created what it refers to.

use aura_engine::history::Committed;
use aura_engine::trail::Verb;
use aura_types::CallId;
use aura_types::Id;
use std::collections::{BTreeMap, BTreeSet};

/// What the order needs of a call.
pub struct Entry {
    pub call: CallId,
    /// In milliseconds.
    committed_at: i64,
    /// The calls that last changed its records.
    previous: Vec<CallId>,
    created: Vec<Id>,
    /// The ids that it put into fields. A row that goes on in parts gives none, as they are not read for this.
    referred_to: Vec<Id>,
}

impl Entry {
    pub fn of(Committed { row, at }: &Committed) -> Self {
        let mut entry = Self {
            call: row.id,
            committed_at: *at,
            previous: Vec::new(),
            created: Vec::new(),
            referred_to: Vec::new(),
        };
        for change in &row.changes {
            entry
                .previous
                .extend(change.origin.as_ref().and_then(|origin| origin.previous));
            if matches!(change.action, Verb::Created) {
                entry.created.extend(change.id.parse::<Id>());
            }
            let texts = change
                .fields
                .values()
                .filter_map(|difference| difference.to.as_str());
            entry
                .referred_to
                .extend(texts.filter_map(|text| text.parse::<Id>().ok()));
        }
        entry
    }
}

pub fn last_first(mut entries: Vec<Entry>) -> Vec<CallId> {
    entries.sort_by_key(|entry| (entry.committed_at, entry.call));
    let by_call: BTreeMap<CallId, &Entry> =
        entries.iter().map(|entry| (entry.call, entry)).collect();
    let mut creators = BTreeMap::new();
    for entry in &entries {
        for record in &entry.created {
            creators.entry(*record).or_insert(entry.call);
        }
    }

    // Oldest first, but each only after those that it follows from.
    let mut order = Vec::new();
    let mut entered = BTreeSet::new();
    for entry in &entries {
        if !entered.insert(entry.call) {
            continue;
        }
        let mut path = vec![entry];
        while let Some(last) = path.last() {
            let creating = last
                .referred_to
                .iter()
                .filter_map(|record| creators.get(record));
            let mut earlier = last
                .previous
                .iter()
                .chain(creating)
                .filter_map(|call| by_call.get(call));
            match earlier.find(|other| !entered.contains(&other.call)) {
                Some(other) => {
                    entered.insert(other.call);
                    path.push(other);
                }
                None => order.extend(path.pop().map(|done| done.call)),
            }
        }
    }
    order.reverse();
    order
}
