//! What a plan does to records, and what its conditions relied on. Undo and approvals each derive their part from it.

use super::write::Edit;
use super::{Place, Record, derived};
use crate::catalog::{Catalog, ModelId};
use crate::store::{Key, Stamp, Transaction};
use crate::{Id, Result, TenantId};
use std::collections::BTreeMap;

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

/// Writes that are taken as stored, for a preview of what would follow them.
#[derive(Default)]
pub struct Assumed {
    /// `None` for a record that is taken as deleted.
    pub(super) records: BTreeMap<Place, Option<Record>>,
    /// Their own items, and the unique values and other entries that they give up.
    pub(super) released: Vec<Key>,
}

impl Assumed {
    pub fn add(&mut self, tenant: &TenantId, catalog: &Catalog, written: Written) -> Result<()> {
        for record in written.records {
            let model = catalog.model(record.model)?;
            let before = record.before.map(|before| (before, Stamp::default()));
            let edit = Edit { model, before, after: record.after };
            let mut writes = Transaction::default();
            for derived in &model.derived {
                derived::write(&mut writes, tenant, derived, &edit)?;
            }
            self.released.extend(writes.deleted());
            self.released.push(Record::key(tenant, record.model, record.id));
            self.records.insert((record.model, record.id), edit.after);
        }
        Ok(())
    }
}
