//! Keeps references whole: what a record refers to exists, and what is deleted has nothing left that refers to it.
//!
//! Each new reference rewrites its target's guard item. A commit that relies on knowing all of a record's referrers
//! expects that guard to be unchanged.

use super::changeset::{Changeset, Counted, Place};
use super::not_found;
use super::write::Edit;
use crate::identity::Account;
use aura_catalog::{Derivation, Field, Model};
use aura_store::codec::Stored;
use aura_store::limits::COMMIT_ITEMS;
use aura_store::{Expect, Key, layout};
use aura_types::value::{Kind, Value};
use aura_types::{AccountId, Code, Id, ModelId, Result, Slot};
use std::collections::{BTreeMap, BTreeSet};

impl<'a> Changeset<'a> {
    /// Has the commit check a record's guard. Reads that follow see what the guard's writers have witnessed.
    pub async fn read_guard(&mut self, record: Id) -> Result<()> {
        let guard = layout::guard(self.access.tenant(), record);
        self.markers
            .read(self.access.reader(), &mut self.transaction, guard)
            .await?;
        Ok(())
    }

    /// The guards and watches that referring to these records would change, if the store needs them read first.
    pub(super) fn markers_of(&self, places: impl Iterator<Item = Place>) -> BTreeSet<Key> {
        let tenant = self.access.tenant();
        let mut keys = BTreeSet::new();
        if !self.access.reader().tears_commits() {
            return keys;
        }
        for (parent, id) in places {
            keys.insert(layout::guard(tenant, id));
            for (model, field) in references_to(self.access.catalog().models.iter(), parent) {
                if let Some(watch) = model
                    .derived
                    .iter()
                    .find(|derived| derived.kind == Derivation::Watch(field.slot))
                {
                    keys.insert(layout::watch(tenant, watch.id, id));
                }
            }
        }
        keys
    }

    /// Reads the children that an index listed after their marker was read. The marker does not vouch for a child that
    /// was read before it, so such a child is read again, and the call starts over if it has changed.
    pub(super) async fn load_children(
        &mut self,
        (model, by, parent): Counted,
        listed: Vec<Id>,
    ) -> Result<()> {
        let mut children: BTreeSet<Place> = listed.into_iter().map(|id| (model, id)).collect();
        children.extend(
            self.ids_referring(model, by, parent)
                .into_iter()
                .map(|id| (model, id)),
        );
        let mut keys = Vec::new();
        let mut stamps = Vec::new();
        for place in &children {
            let key = layout::record(self.access.tenant(), model, place.1);
            if self.stored.contains_key(place)
                && !self.is_pinned(*place)
                && !self.released.contains(&key)
            {
                keys.push(key);
                stamps.push(self.before(*place).map(|(_, stamp)| *stamp));
            }
        }
        let items = self.load_with(children, keys).await?;
        if items
            .into_iter()
            .map(|item| item.map(|item| item.stamp))
            .ne(stamps)
        {
            return Err(self.access.reader().went_stale());
        }
        Ok(())
    }

    /// The records of `model` whose `field` refers to `target`. The commit fails if another has joined them.
    pub(super) async fn referrers(
        &mut self,
        model: &Model,
        field: &Field,
        target: Id,
    ) -> Result<Vec<Id>> {
        let (tenant, reader) = (self.access.tenant(), self.access.reader());
        self.read_guard(target).await?;
        let mut found = Vec::new();
        if let Some(index) = model.index(field.slot) {
            let mut range =
                layout::derived(tenant, index).starting_with(Value::Id(target).order_key());
            // No commit could deal with more, so there is no need to know them all.
            while !range.is_empty() && found.len() <= COMMIT_ITEMS {
                found.extend(
                    reader
                        .advance(&mut range, COMMIT_ITEMS + 1)
                        .await?
                        .entries
                        .iter()
                        .filter_map(|(key, _)| Id::ending(key)),
                );
            }
        }
        self.load_children((model.id, field.slot, target), found)
            .await?;
        Ok(self.ids_referring(model.id, field.slot, target))
    }

    /// Deletes a record, and those that refer to it with `on_delete: cascade`.
    pub(super) async fn delete_cascading(&mut self, first: Place) -> Result<()> {
        self.delete(first);
        let (mut deleted, mut count) = (vec![first], 1);
        while let Some((parent, id)) = deleted.pop() {
            for (model, field) in references_to(self.access.catalog().models.iter(), parent) {
                let children = if field.cascades {
                    self.referrers(model, field, id).await?
                } else {
                    Vec::new()
                };
                count += children.len();
                if count > COMMIT_ITEMS {
                    return Err(self.too_many());
                }
                children
                    .iter()
                    .for_each(|child| self.delete((model.id, *child)));
                deleted.extend(children.into_iter().map(|child| (model.id, child)));
            }
        }
        Ok(())
    }

    /// Makes sure that what the edits newly refer to exists, and still will when they commit.
    pub(super) async fn link(&mut self, edits: &[Edit<'_>]) -> Result<()> {
        let tenant = self.access.tenant();
        let (mut records, mut accounts) = (Vec::new(), BTreeMap::new());
        for edit in edits {
            for (field, id) in edit.new_ids() {
                match field.kind() {
                    Kind::Reference(model) => {
                        records.push((field.code(), (*model, id)));
                        // Even a record that is created here needs this, as the store may show it before its children.
                        self.markers
                            .touch_guard(&mut self.transaction, tenant, edit, field.slot);
                    }
                    Kind::User if id != *self.access.caller().id() => {
                        drop(accounts.insert(id, field.code()))
                    }
                    _ => {}
                }
            }
        }
        self.load(records.iter().map(|(_, place)| *place).collect())
            .await?;
        for (field, place @ (model, id)) in records {
            let vault = self.current(place).map(|target| target.vault());
            if vault.is_none_or(|vault| vault.is_some() && vault != self.access.caller().vault) {
                return Err(not_found(self.access.catalog().model(model)?, field));
            }
            if !self.is_pinned(place) {
                self.transaction
                    .check(layout::record(tenant, model, id), Expect::Present);
            }
        }
        if accounts.is_empty() {
            return Ok(());
        }
        let found = self
            .access
            .reader()
            .get(
                accounts
                    .keys()
                    .map(|id| layout::account(tenant, AccountId(*id)))
                    .collect(),
            )
            .await?;
        for (field, item) in accounts.values().zip(found) {
            let item = item.ok_or_else(|| {
                Code::NotFound.because(format!("No account has the id given as `{field}`."))
            })?;
            // An undo only puts back who was named before.
            if !self.is_undo() && Account::decode(&item.body)?.disabled {
                return Err(Code::PreconditionFailed
                    .because(format!("The account given as `{field}` is disabled.")));
            }
        }
        Ok(())
    }

    /// Refuses to delete a record that others refer to, now or by the time that the delete commits.
    pub(super) async fn unlink(&mut self, edits: &[Edit<'_>]) -> Result<()> {
        for edit in edits.iter().filter(|edit| edit.after.is_none()) {
            for (model, field) in references_to(self.access.catalog().all_models(), edit.model.id) {
                if !self.referrers(model, field, edit.id()).await?.is_empty() {
                    let (referrer, field, target) = (&model.code, field.code(), &edit.model.code);
                    return Err(Code::Conflict.because(format!(
                        "A {referrer} record refers to this {target} in `{field}`, so it cannot be deleted."
                    )));
                }
            }
            let guard = layout::guard(self.access.tenant(), edit.id());
            self.markers
                .touch(&mut self.transaction, guard, Vec::new())
                .deleted_by = Some(self.access.id());
        }
        Ok(())
    }
}

fn references_to<'m>(
    models: impl Iterator<Item = &'m Model>,
    target: ModelId,
) -> Vec<(&'m Model, &'m Field)> {
    models
        .flat_map(|model| {
            model
                .declared()
                .filter(move |field| field.target() == Some(target))
                .map(move |field| (model, field))
        })
        .collect()
}
