//! The entries that a record has in indexes, uniqueness rules and rollups.

use super::write::Edit;
use aura_catalog::{Derivation, Derived, UniquePart};
use aura_store::{Expect, Transaction, codec, layout};
use aura_types::value::{Record, Value, number};
use aura_types::{Code, Error, Id, Result, Slot, TenantId, VaultId};

/// Replaces the record's old entries in `derived` with its new ones.
pub fn write(
    transaction: &mut Transaction,
    tenant: &TenantId,
    derived: &Derived,
    edit: &Edit<'_>,
) -> Result<()> {
    let (old, new) = (edit.old_in(derived.id), edit.after.as_ref());
    let key = |sort| layout::derived(tenant, derived.id).key(sort);
    match &derived.kind {
        Derivation::Index(slot) => {
            let entry = |record: &Record| index_entry(record, *slot);
            let (old, new) = (old.map(entry), new.map(entry));
            if old != new {
                old.into_iter()
                    .for_each(|sort| transaction.delete(key(sort), Expect::Anything));
                new.into_iter().for_each(|sort| {
                    _ = transaction.put_bytes(key(sort), Expect::Anything, Vec::new(), None)
                });
            }
        }
        Derivation::Unique(parts) => {
            let entry = |record: Option<&Record>| claim_of(record?, parts);
            let (old, new) = (entry(old), entry(new));
            if old != new {
                if let Some(sort) = old {
                    transaction.release(key(sort));
                }
                let taken = || {
                    Code::Conflict.because(format!(
                        "Another {} already has this {}.",
                        edit.model.code,
                        edit.model.names(parts)
                    ))
                };
                new.into_iter()
                    .try_for_each(|sort| transaction.claim(key(sort), &edit.id(), taken()))?;
            }
        }
        Derivation::Rollup { by, sums } => {
            for (record, sign) in [(old, -1), (new, 1)] {
                let Some(record) = record else { continue };
                let amounts = counters(record, sums)
                    .into_iter()
                    .map(|amount| amount * sign)
                    .collect();
                transaction.add(key(cell(by.iter().map(|slot| record.get(*slot)))?), amounts);
            }
        }
        Derivation::Watch(_) | Derivation::Words(_) | Derivation::Initial(..) => {}
    }
    Ok(())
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
    let pair = |value: &Value| {
        [
            i128::from(!value.is_empty()),
            value.number().map_or(0, number::to_units),
        ]
    };
    [1].into_iter()
        .chain(sums.iter().flat_map(|slot| pair(record.get(*slot))))
        .collect()
}

/// The sort key of a rollup's cell. That of its first few values is a prefix of it.
pub fn cell<'v>(values: impl IntoIterator<Item = &'v Value>) -> Result<Vec<u8>> {
    values.into_iter().try_fold(vec![0], |key, value| {
        Ok([key, codec::packed(value)?].concat())
    })
}

/// A record that holds only the values of a cell.
pub fn cell_values(key: &[u8], by: &[Slot]) -> Result<Record> {
    let (mut record, mut rest) = (Record::default(), key.get(1..).unwrap_or_default());
    for slot in by {
        let (value, after) = postcard::take_from_bytes(rest).map_err(Error::internal)?;
        record.set(*slot, value);
        rest = after;
    }
    Ok(record)
}
