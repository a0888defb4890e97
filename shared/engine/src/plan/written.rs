//! What a plan does to records, and what its conditions relied on. Undo and approvals each derive their part from it.

use aura_types::value::Record;
use aura_types::{Id, ModelId};

#[derive(Default)]
pub struct Written {
    /// The call's own record comes first.
    pub records: Vec<WrittenRecord>,
    pub tested: Tested,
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
