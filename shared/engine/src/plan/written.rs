//! What a plan does to records, and what its conditions relied on. Undo and approvals each derive their part from it.

use aura_catalog::Risk;
use aura_types::value::{Record, Value};
use aura_types::{Id, ModelId, Name, Slot};
use indexmap::IndexMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Written {
    /// The call's own record comes first.
    pub records: Vec<WrittenRecord>,
    pub tested: Tested,
    /// The commands that it runs, in order. Only a batch has several, and an undo has none.
    pub calls: Vec<WrittenCall>,
}

impl Written {
    /// The tools of its commands in the order of their first calls, each with how often it runs.
    pub fn times_run(&self) -> IndexMap<&Name, usize> {
        let mut times = IndexMap::new();
        for call in &self.calls {
            *times.entry(&call.tool).or_default() += 1;
        }
        times
    }
}

/// What one command does, to the records as those before it leave them.
pub struct WrittenCall {
    pub tool: Name,
    pub arguments: Arc<Value>,
    /// The fields of its own record that its caller gave or cleared.
    pub given: Vec<Slot>,
    pub risk: Risk,
    /// Its own record comes first.
    pub records: Vec<WrittenRecord>,
}

pub struct WrittenRecord {
    pub model: ModelId,
    pub id: Id,
    pub before: Option<Record>,
    pub after: Option<Record>,
}

/// The stored data that a call's conditions read.
#[derive(Default)]
pub struct Tested {
    /// Each record, with the version that it had.
    pub records: Vec<(Id, u64)>,
    /// The records whose children were counted or added up.
    pub parents: Vec<Id>,
}

impl Tested {
    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.parents.is_empty()
    }
}
