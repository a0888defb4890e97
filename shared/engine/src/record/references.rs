//! Keeps references whole: what a record refers to exists, and what is deleted has nothing left that refers to it.
//!
//! Each new reference rewrites its target's guard item. A commit that relies on knowing all of a record's referrers
//! expects that guard to be unchanged.

use super::changeset::{Changeset, Children, Place, Purpose};
use super::counted::watch_of;
use super::not_found;
use super::write::Edit;
use crate::identity::Account;
use crate::people;
use aura_catalog::{Field, Model};
use aura_store::codec::Stored;
use aura_store::limits::COMMIT_ITEMS;
use aura_store::{Expect, Key, Range, layout};
use aura_types::value::{Kind, Value};
use aura_types::{AccountId, Code, DerivedId, Id, ModelId, Result};
use std::collections::{BTreeMap, BTreeSet};

/// A reference that an edit makes.
struct Link<'m> {
    field: &'m Field,
    target: Place,
}

impl Changeset<'_> {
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
                if let Some(watch) = watch_of(model, field.slot) {
                    keys.insert(layout::watch(tenant, watch, id));
                }
            }
        }
        keys
    }

    /// Where `index` lists the children of `parent`.
    pub(super) fn entries_under(&self, index: DerivedId, parent: Id) -> Range {
        layout::derived(self.access.tenant(), index).starting_with(Value::Id(parent).order_key())
    }

    /// The next ids of an index's `range`. It reads pages of `page` entries, and stops once it has over `most`.
    pub(super) async fn list_ids(
        &self,
        range: &mut Range,
        page: usize,
        most: usize,
    ) -> Result<Vec<Id>> {
        let mut ids = Vec::new();
        while !range.is_empty() && ids.len() <= most {
            let read = self.access.reader().advance(range, page).await?;
            ids.extend(read.entries.iter().filter_map(|(key, _)| Id::ending(key)));
        }
        Ok(ids)
    }

    /// Reads children after their marker was read. The marker does not vouch for a child that was read before it, so
    /// such a child is read again, and the call starts over if it has changed.
    pub(super) async fn load_children(&mut self, model: ModelId, ids: Vec<Id>) -> Result<()> {
        let places: BTreeSet<Place> = ids.into_iter().map(|id| (model, id)).collect();
        let mut keys = Vec::new();
        let mut earlier_stamps = Vec::new();
        for place in &places {
            let key = self.key(*place);
            if let Some(stored) = self.stored.get(place)
                && !self.is_pinned(*place)
                && !self.released.contains(&key)
            {
                keys.push(key);
                earlier_stamps.push(stored.as_ref().map(|stored| stored.stamp));
            }
        }
        let items = self.load_with(places, keys).await?;
        let stamps = items.into_iter().map(|item| item.map(|item| item.stamp));
        if !stamps.eq(earlier_stamps) {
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
        self.read_guard(target).await?;
        let mut ids = match model.index(field.slot) {
            // No commit could deal with more, so there is no need to know them all.
            Some(index) => {
                let mut range = self.entries_under(index, target);
                self.list_ids(&mut range, COMMIT_ITEMS + 1, COMMIT_ITEMS)
                    .await?
            }
            None => Vec::new(),
        };
        let children = Children {
            model: model.id,
            by: field.slot,
            parent: target,
        };
        ids.extend(self.known_children(children));
        self.load_children(model.id, ids).await?;
        Ok(self.known_children(children))
    }

    /// Deletes a record, and those that refer to it with `on_delete: cascade`.
    pub(super) async fn delete_cascading(&mut self, first: Place) -> Result<()> {
        self.delete(first);
        let mut to_visit = vec![first];
        let mut count = 1;
        while let Some((parent, id)) = to_visit.pop() {
            for (model, field) in references_to(self.access.catalog().models.iter(), parent) {
                if !field.cascades {
                    continue;
                }
                let children = self.referrers(model, field, id).await?;
                count += children.len();
                if count > COMMIT_ITEMS {
                    return Err(self.too_many());
                }
                for child in children {
                    self.delete((model.id, child));
                    to_visit.push((model.id, child));
                }
            }
        }
        Ok(())
    }

    /// Makes sure that what the edits newly refer to exists, and still will when they commit.
    pub(super) async fn link(&mut self, edits: &[Edit<'_>]) -> Result<()> {
        let tenant = self.access.tenant();
        let mut links = Vec::new();
        let mut accounts = BTreeMap::new();
        for edit in edits {
            for field in edit.model.declared() {
                let Some(id) = edit.gained_id(field.slot) else {
                    continue;
                };
                match field.kind() {
                    Kind::Reference(model) => {
                        links.push(Link {
                            field,
                            target: (*model, id),
                        });
                        // Even a record that is created here needs this, as the store may show it before its children.
                        self.markers.touch_guard(
                            &mut self.transaction,
                            tenant,
                            edit,
                            field.slot,
                            id,
                        );
                    }
                    Kind::User if AccountId(id) != self.access.caller().id() => {
                        accounts.insert(AccountId(id), field);
                    }
                    _ => {}
                }
            }
        }
        self.check_links(&links).await?;
        self.check_accounts(&accounts).await
    }

    async fn check_links(&mut self, links: &[Link<'_>]) -> Result<()> {
        self.load(links.iter().map(|link| link.target).collect())
            .await?;
        for &Link { field, target } in links {
            let is_in_reach = match self.current(target) {
                Some(record) => {
                    record.vault().is_none() || record.vault() == self.access.caller().vault
                }
                None => false,
            };
            if !is_in_reach {
                return Err(not_found(
                    self.access.catalog().model(target.0)?,
                    field.code(),
                ));
            }
            if !self.is_pinned(target) {
                self.transaction.check(self.key(target), Expect::Present);
            }
        }
        Ok(())
    }

    /// Each account comes with a field that newly names it.
    async fn check_accounts(&self, accounts: &BTreeMap<AccountId, &Field>) -> Result<()> {
        if accounts.is_empty() {
            return Ok(());
        }
        let keys = accounts
            .keys()
            .map(|id| layout::account(self.access.tenant(), *id));
        let found = self.access.reader().get(keys.collect()).await?;
        for (field, item) in accounts.values().zip(found) {
            let field = field.code();
            let Some(item) = item else {
                return Err(Code::NotFound
                    .because(format!("No account has the id given as `{field}`."))
                    .about([field]));
            };
            let account = Account::decode(&item.body)?;
            people::remember(self.access, account.id, &account.email);
            // An undo only puts back who was named before.
            if self.purpose == Purpose::Command && account.disabled {
                return Err(Code::PreconditionFailed
                    .because(format!("The account given as `{field}` is disabled."))
                    .about([field]));
            }
        }
        Ok(())
    }

    /// Refuses to delete a record that others refer to, now or by the time that the delete commits.
    pub(super) async fn unlink(&mut self, edits: &[Edit<'_>]) -> Result<()> {
        for edit in edits.iter().filter(|edit| edit.after.is_none()) {
            for (model, field) in references_to(self.access.catalog().all_models(), edit.model.id) {
                if !self.referrers(model, field, edit.id()).await?.is_empty() {
                    let referrer = &model.code;
                    let field = field.code();
                    let target = &edit.model.code;
                    return Err(Code::Conflict.because(format!(
                        "A {referrer} record refers to this {target} in `{field}`, so it cannot be deleted."
                    )));
                }
            }
            let guard = layout::guard(self.access.tenant(), edit.id());
            let marker = self.markers.touch(&mut self.transaction, guard, Vec::new());
            marker.deleted_by = Some(self.access.id());
        }
        Ok(())
    }
}

/// The fields of `models` that refer to `target`, each with its model.
fn references_to<'m>(
    models: impl Iterator<Item = &'m Model>,
    target: ModelId,
) -> Vec<(&'m Model, &'m Field)> {
    let mut references = Vec::new();
    for model in models {
        for field in model.declared() {
            if field.target() == Some(target) {
                references.push((model, field));
            }
        }
    }
    references
}
