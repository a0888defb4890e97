//! Finds the derived data that a change of catalog leaves behind.

use super::STRAGGLERS;
use crate::job::Job;
use aura_catalog::Catalog;
use aura_store::Transaction;
use aura_types::{DerivedId, Result, TenantId};
use jiff::Timestamp;
use std::collections::BTreeSet;

/// The derived data that `from` has and `to` does not use.
pub fn dropped(from: &Catalog, to: &Catalog) -> Vec<DerivedId> {
    let mut had = in_use(from);
    had.extend(&from.abandoned);
    had.difference(&in_use(to)).copied().collect()
}

fn in_use(catalog: &Catalog) -> BTreeSet<DerivedId> {
    catalog
        .all_models()
        .flat_map(|model| &model.derived)
        .map(|derived| derived.id)
        .collect()
}

/// Has that data deleted, once no call can still be reading it.
pub fn schedule(
    transaction: &mut Transaction,
    tenant: &TenantId,
    from: &Catalog,
    to: &Catalog,
    now: Timestamp,
) -> Result<()> {
    let dropped = dropped(from, to);
    if dropped.is_empty() {
        return Ok(());
    }
    Job::Sweep {
        tenant: tenant.clone(),
        dropped,
        after: now + STRAGGLERS,
    }
    .schedule(transaction)
}
