//! Writes that a preview takes as stored.

use super::claims::Claims;
use super::write::Edit;
use super::{Place, derived};
use crate::plan::Written;
use aura_catalog::Catalog;
use aura_store::{Key, Stamp, Transaction, layout};
use aura_types::value::Record;
use aura_types::{Result, TenantId};
use std::collections::{BTreeMap, BTreeSet};

/// Writes that are taken as stored, for a preview of what would follow them.
#[derive(Default)]
pub struct Assumed {
    /// A record that is taken as deleted has `None`.
    pub(super) records: BTreeMap<Place, Option<Record>>,
    /// Their own items, and the unique values and other entries that they give up.
    pub(super) released: BTreeSet<Key>,
}

impl Assumed {
    pub fn add(&mut self, tenant: &TenantId, catalog: &Catalog, written: Written) -> Result<()> {
        for record in written.records {
            let model = catalog.model(record.model)?;
            let before = record.before.map(|before| (before, Stamp::default()));
            let edit = Edit::new(model, record.id, before, record.after);
            let mut writes = Transaction::default();
            let mut claims = Claims::default();
            for derived in &model.derived {
                derived::write(&mut writes, tenant, derived, &edit)?;
                claims.add(tenant, derived, &edit);
            }
            self.released.extend(claims.released());
            self.released.extend(writes.deleted());
            self.released
                .insert(layout::record(tenant, record.model, record.id));
            self.records.insert((record.model, record.id), edit.after);
        }
        Ok(())
    }
}
