//! The entries that a record has in indexes, uniqueness rules and rollups.

use super::write::Edit;
use aura_catalog::{Derivation, Derived, Model, UniquePart};
use aura_store::{Expect, Transaction, codec, layout};
use aura_types::value::{Record, Value, number};
use aura_types::{Code, Error, Result, Slot, TenantId, VaultId};

/// A cell's key starts with this, so that it is not empty even if the rollup groups by nothing.
const CELL_PREFIX: &[u8] = &[0];
/// A cell counts the records that have a value, and adds those values up.
const COUNTERS_PER_SUM: usize = 2;

/// Replaces the record's old entries in `derived` with its new ones.
pub fn write(
    transaction: &mut Transaction,
    tenant: &TenantId,
    derived: &Derived,
    edit: &Edit<'_>,
) -> Result<()> {
    let old = edit.old_in(derived.id);
    let new = edit.after.as_ref();
    let key = |sort| layout::derived(tenant, derived.id).key(sort);
    match &derived.kind {
        Derivation::Index(slot) => {
            let old = old.map(|record| index_entry(record, *slot));
            let new = new.map(|record| index_entry(record, *slot));
            if old == new {
                return Ok(());
            }
            if let Some(sort) = old {
                transaction.delete(key(sort), Expect::Anything);
            }
            if let Some(sort) = new {
                transaction.put_bytes(key(sort), Expect::Anything, Vec::new(), None);
            }
        }
        Derivation::Unique(parts) => {
            let old = old.and_then(|record| claim_of(record, parts));
            let new = new.and_then(|record| claim_of(record, parts));
            if old == new {
                return Ok(());
            }
            if let Some(sort) = old {
                transaction.release(key(sort));
            }
            if let Some(sort) = new {
                transaction.claim(key(sort), &edit.id(), taken(edit.model, parts))?;
            }
        }
        Derivation::Rollup { by, sums } => {
            if let Some(record) = old {
                let negated = counters(record, sums).into_iter().map(|amount| -amount);
                transaction.add(key(cell_of(record, by)?), negated.collect());
            }
            if let Some(record) = new {
                transaction.add(key(cell_of(record, by)?), counters(record, sums));
            }
        }
        Derivation::Watch(_) | Derivation::Words(_) | Derivation::Initial(..) => {}
    }
    Ok(())
}

fn taken(model: &Model, parts: &[UniquePart]) -> Error {
    let fields = parts.iter().filter_map(|part| model.field_at(part.slot));
    Code::Conflict
        .because(format!(
            "Another {} already has this {}.",
            model.code,
            model.names(parts)
        ))
        .about(fields.map(|field| field.code()))
}

pub fn index_entry(record: &Record, slot: Slot) -> Vec<u8> {
    [record.get(slot).order_key().as_slice(), record.id().bytes()].concat()
}

pub fn claim_of(record: &Record, parts: &[UniquePart]) -> Option<Vec<u8>> {
    claim(
        record.vault(),
        parts
            .iter()
            .map(|part| (record.get(part.slot), part.caseless)),
    )
}

/// The sort key under which values are claimed in a vault, or outside all. Each comes with whether its case is
/// ignored. Any number of records may have an empty one.
pub fn claim<'v>(
    vault: Option<VaultId>,
    values: impl IntoIterator<Item = (&'v Value, bool)>,
) -> Option<Vec<u8>> {
    let mut hasher = blake3::Hasher::new();
    // The nil id stands for no vault.
    hasher.update(vault.unwrap_or_default().bytes());
    for (value, caseless) in values {
        let exact = match value {
            Value::Empty => return None,
            Value::Text(text) if text.is_empty() => return None,
            Value::Text(text) if caseless => text.to_lowercase().into_bytes(),
            Value::Text(text) => text.as_bytes().to_vec(),
            other => other.order_key(),
        };
        hasher
            .update(&(exact.len() as u64).to_be_bytes())
            .update(&exact);
    }
    Some(hasher.finalize().as_bytes().to_vec())
}

/// What one record adds to its cell of a rollup: one, then for each of `sums` one if it has a value, and that value.
pub fn counters(record: &Record, sums: &[Slot]) -> Vec<i128> {
    let mut counters = Vec::with_capacity(1 + COUNTERS_PER_SUM * sums.len());
    counters.push(1);
    for slot in sums {
        let value = record.get(*slot);
        counters.push(i128::from(!value.is_empty()));
        counters.push(value.number().map_or(0, number::to_units));
    }
    counters
}

fn cell_of(record: &Record, by: &[Slot]) -> Result<Vec<u8>> {
    cell(by.iter().map(|slot| record.get(*slot)))
}

/// The sort key of a rollup's cell. That of its first few values is a prefix of it.
pub fn cell<'v>(values: impl IntoIterator<Item = &'v Value>) -> Result<Vec<u8>> {
    let mut key = CELL_PREFIX.to_vec();
    for value in values {
        key.extend(codec::packed(value)?);
    }
    Ok(key)
}

/// A record that holds only the values of a cell.
pub fn cell_values(key: &[u8], by: &[Slot]) -> Result<Record> {
    let mut rest = key
        .strip_prefix(CELL_PREFIX)
        .ok_or_else(|| Error::internal("a rollup's cell lacks its prefix"))?;
    let mut record = Record::default();
    for slot in by {
        let (value, after) = postcard::take_from_bytes(rest).map_err(Error::internal)?;
        record.set(*slot, value);
        rest = after;
    }
    Ok(record)
}
