//! Finds the record that an upsert matches, by the claim of its unique values.

use super::changeset::Changeset;
use super::claims::{Claim, Owners};
use aura_catalog::{Match, Model, UniquePart};
use aura_store::codec::Stored;
use aura_store::{Expect, Item, Key, Transaction, layout};
use aura_types::value::expression::Scope;
use aura_types::value::{Record, Value};
use aura_types::{Code, DerivedId, Error, Id, ModelId, Result, Slot, TenantId};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(super) struct Matches {
    /// The unique rules that upserts have matched by.
    rules: BTreeMap<(ModelId, DerivedId), Vec<UniquePart>>,
    /// The claims that have been read, with their owners.
    owners: BTreeMap<Key, Vec<Id>>,
    /// The records that edits have given the values of a claim, though they may have lost them again.
    edited: BTreeMap<Key, BTreeSet<Id>>,
}

impl Matches {
    pub fn keep(&mut self, key: Key, item: Option<Item>) -> Result<()> {
        let owners = match item {
            Some(item) => Owners::decode(&item.body)?,
            None => Owners::default(),
        };
        self.owners.insert(key, owners.0);
        Ok(())
    }

    pub fn note_edit(&mut self, tenant: &TenantId, model: ModelId, record: &Record) {
        for ((of, rule), parts) in &self.rules {
            if *of == model
                && let Some(key) = claim_key(tenant, *rule, parts, record)
            {
                self.edited.entry(key).or_default().insert(record.id());
            }
        }
    }

    /// A call that loses a free value to another then starts again and updates, and is not refused.
    pub fn check_free(&self, transaction: &mut Transaction) {
        for (key, owners) in &self.owners {
            if owners.is_empty() {
                transaction.check(key.clone(), Expect::Absent);
            }
        }
    }
}

impl Changeset<'_> {
    /// The record that has the values now, with the edits so far.
    pub(super) fn find_match(
        &mut self,
        model: &Model,
        wanted: &Match,
        scope: &Scope<'_>,
    ) -> Result<Option<Id>> {
        let parts = &wanted.parts;
        let mut sample = Record::default();
        if let Some(vault) = self.access.caller().vault {
            sample.set(Slot::VAULT, Value::Id(*vault));
        }
        for (slot, value) in &wanted.values {
            sample.set(*slot, value.evaluate(scope)?);
        }
        let tenant = self.access.tenant();
        let key_of = |record: &Record| claim_key(tenant, wanted.rule, parts, record);
        let Some(key) = key_of(&sample) else {
            let fields = model.names(parts);
            return Err(Error::invalid(format!("A value is needed for {fields}.")));
        };
        let rules = &mut self.matches.rules;
        rules
            .entry((model.id, wanted.rule))
            .or_insert_with(|| parts.clone());
        let Some(owners) = self.matches.owners.get(&key) else {
            self.wanted.get_mut().claims.insert(key);
            return Ok(None);
        };

        let stored = owners.iter().filter_map(|id| self.pin(model.id, *id));
        let edited = self.matches.edited.get(&key).into_iter().flatten();
        let edited = edited.filter_map(|id| self.current((model.id, *id)));
        let mut found: Vec<_> = stored
            .chain(edited)
            .filter(|record| key_of(record).as_ref() == Some(&key))
            .map(Record::id)
            .collect();
        found.dedup();
        match found.as_slice() {
            [] => Ok(None),
            [only] => Ok(Some(*only)),
            _ => Err(Code::Conflict.because(format!(
                "Several {} records have this {}.",
                model.code,
                model.names(parts)
            ))),
        }
    }
}

fn claim_key(
    tenant: &TenantId,
    rule: DerivedId,
    parts: &[UniquePart],
    record: &Record,
) -> Option<Key> {
    Some(layout::derived(tenant, rule).key(Claim::of(record, parts)?.sort()))
}
