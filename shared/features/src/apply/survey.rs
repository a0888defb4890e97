//! Finds the stored records that new definitions would lose or invalidate.

use aura_catalog::{Catalog, Derivation, Model};
use aura_engine::access::Access;
use aura_engine::migration::Misfits;
use aura_engine::record::claims::Claim;
use aura_engine::record::write::reshape;
use aura_store::{layout, records};
use aura_types::value::Record;
use aura_types::{Id, Result};
use std::collections::HashMap;

/// How many records of a model are looked at before an apply is held. The migration then looks at them all.
const SAMPLE: usize = 10_000;
const RECORDS_PER_READ: usize = 500;

/// The current models whose records must be looked at, each with what it becomes.
pub fn affected<'c>(
    current: &'c Catalog,
    next: &'c [Model],
) -> Vec<(&'c Model, Option<&'c Model>)> {
    let pairs = current
        .models
        .iter()
        .map(|old| (old, Model::among(next, old.id)));
    pairs
        .filter(|(old, new)| !new.is_some_and(|new| keeps_records(old, new)))
        .collect()
}

/// Whether each record of `old` is, as it stands, a record of `new`.
fn keeps_records(old: &Model, new: &Model) -> bool {
    let keeps_rules = new.declared().all(|field| match old.field_at(field.slot) {
        Some(was) => {
            let is_newly_required = field.param.required && !was.param.required;
            was.param.rule == field.param.rule && !is_newly_required
        }
        None => !field.param.required,
    });
    // A key is looked up by its claim alone, which the upgrade may have yet to move.
    let needs_upgrade = old.is_upgrading() && new.key != old.key;
    keeps_rules
        && !needs_upgrade
        && old.in_vault() == new.in_vault()
        && old.declared().all(|was| new.field_at(was.slot).is_some())
        && new
            .derived
            .iter()
            .all(|derived| old.derived.contains(derived))
}

/// Whether a write planned under `current` could break a rule of `next`.
pub fn reshapes(current: &Catalog, next: &Catalog) -> bool {
    let is_current = |id| Model::among(&current.models, id).is_some();
    let mut added = next
        .models
        .iter()
        .filter(|model| !is_current(model.id))
        .flat_map(Model::declared);
    !affected(current, &next.models).is_empty()
        || added.any(|field| field.target().is_some_and(is_current))
}

/// Refuses early, and without writing, most applies that a migration would refuse.
pub async fn sample(access: &Access<'_>, next: &Catalog) -> Result<()> {
    let mut misfits = Misfits::default();
    for (old, new) in affected(access.catalog(), &next.models) {
        let mut range = layout::records(access.tenant(), old.id).all();
        let mut seen = 0;
        let mut owners = HashMap::new();
        while !range.is_empty() && seen < SAMPLE && !misfits.is_full() {
            for (_, item) in access
                .reader()
                .advance(&mut range, RECORDS_PER_READ)
                .await?
                .entries
            {
                let mut record = records::decode(&item.body)?;
                if let Err(why) = reshape(&mut record, old, new) {
                    misfits.add(old, record.id(), &why);
                } else if let Some(new) = new
                    && let Err(why) = claim(&mut owners, old, new, &record)
                {
                    misfits.add(old, record.id(), &why);
                }
                seen += 1;
            }
        }
    }
    misfits.verdict()
}

fn claim(
    owners: &mut HashMap<(u32, Vec<u8>), Id>,
    old: &Model,
    model: &Model,
    record: &Record,
) -> Result<(), String> {
    // Under a rule that the records are already kept to, look-alikes from before an upgrade may stay.
    for rule in model
        .derived
        .iter()
        .filter(|rule| !old.derived.contains(rule))
    {
        let Derivation::Unique(parts) = &rule.kind else {
            continue;
        };
        let Some(claim) = Claim::of(record, parts) else {
            continue;
        };
        if let Some(other) = owners.insert((rule.id.0, claim.sort()), record.id()) {
            return Err(format!("{other} has the same {}", model.names(parts)));
        }
    }
    Ok(())
}
