//! Finds the stored records that new definitions would lose or invalidate.

use aura_catalog::{Catalog, Derivation, Model};
use aura_engine::access::Access;
use aura_engine::record::derived;
use aura_engine::record::write::upgrade;
use aura_store::{layout, records};
use aura_types::value::Record;
use aura_types::{Code, Id, Result};
use std::collections::HashMap;

/// How many records of a model are looked at before an apply is held. The migration then looks at them all.
const SAMPLE: usize = 10_000;
const RECORDS_PER_READ: usize = 500;
const NAMED: usize = 10;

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
    keeps_rules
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
                if let Err(why) = upgrade(&mut record, old, new) {
                    misfits.add(old, record.id(), &why);
                } else if let Some(new) = new
                    && let Err(why) = claim(&mut owners, new, &record)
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
    model: &Model,
    record: &Record,
) -> Result<(), String> {
    for rule in &model.derived {
        let Derivation::Unique(parts) = &rule.kind else {
            continue;
        };
        let Some(value) = derived::claim_of(record, parts) else {
            continue;
        };
        if let Some(other) = owners.insert((rule.id.0, value), record.id()) {
            return Err(format!("{other} has the same {}", model.names(parts)));
        }
    }
    Ok(())
}

#[derive(Default)]
pub struct Misfits(Vec<String>);

impl Misfits {
    pub fn add(&mut self, model: &Model, id: Id, why: &str) {
        if !self.is_full() {
            self.0.push(format!("{} {id}: {why}", model.code));
        }
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= NAMED
    }

    pub fn verdict(self) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let more = if self.is_full() {
            "\nThere may be more."
        } else {
            ""
        };
        let lead = "Nothing was applied, as these records would not fit the new definitions. Change them first:";
        Err(Code::Conflict.because(format!("{lead}\n{}{more}", self.0.join("\n"))))
    }
}
