//! Keeps values unique: a record claims each of its values under a key that no other can take.
//!
//! Aura 0.1.0 claimed a text as it was encoded, so its data may hold look-alikes. An upgrade moves each such claim to
//! the key of the canonical text. Records that meet there own the claim together, until all but one have let it go.

use super::write::Edit;
use crate::identity::Caller;
use aura_catalog::{Derivation, Derived, Model, UniquePart};
use aura_store::codec::{Encoding, Stored, unknown_version};
use aura_store::{Expect, Key, Reader, Transaction, layout};
use aura_types::value::{Record, Value, text};
use aura_types::{Code, DerivedId, Error, Id, Result, TenantId, VaultId};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// The records that have a claimed value.
#[derive(Default, Serialize, Deserialize)]
pub struct Owners(pub Vec<Id>);

impl Stored for Owners {
    const VERSION: u8 = 2;
    const ENCODING: Encoding = Encoding::Postcard;

    fn upgrade(version: u8, body: &[u8]) -> Result<Self> {
        match version {
            1 => Ok(Self(vec![Id::decode_version(1, body)?])),
            _ => Err(unknown_version::<Self>(version)),
        }
    }
}

/// Names a claim that has had several owners. It stays when they let go.
#[derive(Serialize, Deserialize)]
pub struct Duplicate {
    pub rule: DerivedId,
    pub claim: Vec<u8>,
}

impl Stored for Duplicate {}

/// The values of a unique rule's fields, each with whether its case is ignored.
pub struct Claim<'v> {
    vault: Option<VaultId>,
    values: Vec<(&'v Value, bool)>,
}

impl<'v> Claim<'v> {
    /// `None` if a value is empty, as any number of records may have that.
    pub fn new(vault: Option<VaultId>, values: Vec<(&'v Value, bool)>) -> Option<Self> {
        let is_blank = |value: &Value| value.is_empty() || value.text() == Some("");
        if values.iter().any(|(value, _)| is_blank(value)) {
            return None;
        }
        Some(Self { vault, values })
    }

    /// One value of a model's unique field, where the caller is: in their vault, if the model is in vaults.
    pub fn for_caller(
        caller: &Caller,
        model: &Model,
        value: &'v Value,
        caseless: bool,
    ) -> Option<Self> {
        let vault = if model.in_vault() { caller.vault } else { None };
        Self::new(vault, vec![(value, caseless)])
    }

    pub fn of(record: &'v Record, parts: &[UniquePart]) -> Option<Self> {
        let values = parts
            .iter()
            .map(|part| (record.get(part.slot), part.caseless));
        Self::new(record.vault(), values.collect())
    }

    /// The sort key under which it is claimed.
    pub fn sort(&self) -> Vec<u8> {
        self.hash(text::canonical)
    }

    /// Whether its key holds every record with these values, even while the model is being upgraded.
    pub fn has_one_encoding(&self) -> bool {
        let mut texts = self.values.iter().filter_map(|(value, _)| value.text());
        texts.all(text::has_one_encoding)
    }

    /// The sort key of a record that the upgrade has not reached.
    fn sort_as_encoded(&self) -> Vec<u8> {
        self.hash(|text| Cow::Borrowed(text))
    }

    /// The other sort keys under which such records are likely to have it.
    fn outdated_sorts(&self) -> Vec<Vec<u8>> {
        let mut sorts = vec![self.sort_as_encoded(), self.hash(text::decomposed)];
        let current = self.sort();
        sorts.dedup();
        sorts.retain(|sort| *sort != current);
        sorts
    }

    fn hash(&self, encode: fn(&str) -> Cow<'_, str>) -> Vec<u8> {
        let mut hasher = blake3::Hasher::new();
        // The nil id stands for no vault.
        hasher.update(self.vault.unwrap_or_default().bytes());
        for (value, caseless) in &self.values {
            let exact = match value {
                Value::Text(text) if *caseless => encode(text).to_lowercase().into_bytes(),
                Value::Text(text) => encode(text).into_owned().into_bytes(),
                other => other.order_key(),
            };
            hasher
                .update(&(exact.len() as u64).to_be_bytes())
                .update(&exact);
        }
        hasher.finalize().as_bytes().to_vec()
    }
}

/// The values that the edits of one commit give up and take.
#[derive(Default)]
pub struct Claims {
    released: BTreeMap<Key, Release>,
    taken: Vec<Taking>,
}

#[derive(Default)]
struct Release {
    by: Vec<Id>,
    /// Whether others may own the claim too.
    may_be_shared: bool,
}

struct Taking {
    key: Key,
    by: Id,
    /// Where a record that the upgrade has not reached may have the value.
    outdated_keys: Vec<Key>,
    refusal: Error,
}

impl Taking {
    fn may_be_outdated(&self) -> bool {
        !self.outdated_keys.is_empty()
    }
}

impl Claims {
    /// Notes what an edit does to its claim, if `derived` is a unique rule.
    pub fn add(&mut self, tenant: &TenantId, derived: &Derived, edit: &Edit<'_>) {
        let Derivation::Unique(parts) = &derived.kind else {
            return;
        };
        let claim_of = |record| Claim::of(record, parts);
        let old = edit.old_in(derived.id).and_then(claim_of);
        let new = edit.after.as_ref().and_then(claim_of);
        if old.as_ref().map(Claim::sort) == new.as_ref().map(Claim::sort) {
            return;
        }
        let rule = layout::derived(tenant, derived.id);
        if let Some(old) = old {
            let release = self.released.entry(rule.key(old.sort())).or_default();
            release.by.push(edit.id());
            release.may_be_shared |= !old.has_one_encoding();
        }
        if let Some(new) = new {
            let mut outdated_keys = Vec::new();
            if edit.model.is_upgrading() {
                outdated_keys.extend(new.outdated_sorts().into_iter().map(|sort| rule.key(sort)));
            }
            self.taken.push(Taking {
                key: rule.key(new.sort()),
                by: edit.id(),
                outdated_keys,
                refusal: edit.cause.blame(taken(edit.model, parts)),
            });
        }
    }

    pub fn released(self) -> impl Iterator<Item = Key> {
        self.released.into_keys()
    }

    pub async fn write(self, reader: &Reader<'_>, transaction: &mut Transaction) -> Result<()> {
        let mut shared = Vec::new();
        for (key, release) in self.released {
            if release.may_be_shared {
                shared.push((key, release.by));
            } else {
                transaction.release(key);
            }
        }
        if !shared.is_empty() {
            Box::pin(leave(reader, transaction, shared)).await?;
        }
        if self.taken.iter().any(Taking::may_be_outdated) {
            Box::pin(check_outdated_keys(reader, &self.taken)).await?;
        }
        for taking in self.taken {
            transaction.claim(taking.key, &Owners(vec![taking.by]), taking.refusal)?;
        }
        Ok(())
    }
}

/// Refuses a value that a record has under an outdated key. Nothing takes those any more, so the commit need not check.
async fn check_outdated_keys(reader: &Reader<'_>, taken: &[Taking]) -> Result<()> {
    let mut refusals = BTreeMap::new();
    for taking in taken {
        for key in &taking.outdated_keys {
            refusals.insert(key.clone(), &taking.refusal);
        }
    }
    let items = reader.get(refusals.keys().cloned().collect()).await?;
    for (refusal, item) in refusals.into_values().zip(items) {
        if item.is_some() {
            return Err(refusal.clone());
        }
    }
    Ok(())
}

/// Takes records out of the owners of claims, and frees each claim that has none left.
async fn leave(
    reader: &Reader<'_>,
    transaction: &mut Transaction,
    leaving: Vec<(Key, Vec<Id>)>,
) -> Result<()> {
    let keys = leaving.iter().map(|(key, _)| key.clone()).collect();
    let items = reader.get(keys).await?;
    for ((key, records), item) in leaving.into_iter().zip(items) {
        let mut owners = match &item {
            Some(item) => Owners::decode(&item.body)?,
            None => Owners::default(),
        };
        owners.0.retain(|owner| !records.contains(owner));
        let unchanged = Expect::unchanged(item.map(|item| item.stamp));
        if owners.0.is_empty() {
            transaction.release(key.clone());
            transaction.check(key, unchanged);
        } else {
            transaction.put(key, unchanged, &owners)?;
        }
    }
    Ok(())
}

/// Moves an outdated record's claim to the key of its canonical text, and tells whether other records are there.
pub(super) async fn upgrade(
    reader: &Reader<'_>,
    transaction: &mut Transaction,
    tenant: &TenantId,
    rule: DerivedId,
    claim: &Claim<'_>,
    record: Id,
) -> Result<bool> {
    let former = claim.sort_as_encoded();
    let sort = claim.sort();
    if former == sort {
        return Ok(false);
    }
    let claims = layout::derived(tenant, rule);
    let key = claims.key(sort.clone());
    let stored = reader.load::<Owners>(key.clone()).await?;
    let unchanged = Expect::unchanged(stored.as_ref().map(|(_, stamp)| *stamp));
    let is_shared = stored.is_some();
    let mut owners = stored.map_or_else(Owners::default, |(owners, _)| owners);
    owners.0.push(record);
    transaction.delete(claims.key(former), Expect::Anything);
    transaction.put(key, unchanged, &owners)?;
    if is_shared {
        let key = layout::duplicates(tenant).key([&rule.0.to_be_bytes()[..], &sort].concat());
        transaction.put(key, Expect::Anything, &Duplicate { rule, claim: sort })?;
    }
    Ok(is_shared)
}

pub(super) fn taken(model: &Model, parts: &[UniquePart]) -> Error {
    let fields = parts.iter().filter_map(|part| model.field_at(part.slot));
    Code::Conflict
        .because(format!(
            "Another {} already has this {}.",
            model.code,
            model.names(parts)
        ))
        .about(fields.map(|field| field.code()))
}
