//! The records that one command reads and changes. It ends as a plan in which every field rule and reference holds.

use super::write::{Edit, Writer};
use super::{Record, View, not_found};
use crate::audit::Change;
use crate::catalog::{Model, ModelId, Slot};
use crate::pipeline::{Access, Basis, Plan};
use crate::store::codec::Stored;
use crate::store::{Expect, Stamp, Transaction, layout};
use crate::value::expression::{Lookup, Scope};
use crate::value::{Kind, Value};
use crate::{Code, Error, Id, Name, Result};
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};

type Place = (ModelId, Id);

pub struct Changeset<'a> {
    access: &'a Access<'a>,
    arguments: &'a Value,
    /// As the store had them; `None` for those that it lacked.
    stored: BTreeMap<Place, Option<(Record, Stamp)>>,
    /// Records whose values the plan depends on, so that it commits only if they are unchanged.
    pinned: Mutex<BTreeSet<Place>>,
    /// In the order first changed; `None` for a delete.
    edited: Vec<(Place, Option<Record>)>,
}

impl Lookup for Changeset<'_> {
    fn record(&self, model: ModelId, id: Id) -> Option<&Record> {
        self.pinned.lock().insert((model, id));
        self.current((model, id))
    }
}

impl<'a> Changeset<'a> {
    pub fn new(access: &'a Access<'a>, arguments: &'a Value) -> Self {
        Self { access, arguments, stored: BTreeMap::new(), pinned: Mutex::default(), edited: Vec::new() }
    }

    /// Reads the records that a caller named, each under its argument's name, and refuses any that they cannot see.
    pub async fn load_visible(&mut self, named: &[(Name, ModelId, Id)]) -> Result<()> {
        self.load(named.iter().map(|(_, model, id)| (*model, *id)).collect()).await?;
        for (argument, model, id) in named {
            let view = View::of(self.access, self.access.catalog().model(*model)?)?;
            self.current((*model, *id))
                .filter(|record| view.admits(record))
                .ok_or_else(|| not_found(view.model, argument))?;
        }
        Ok(())
    }

    pub fn pin(&self, model: ModelId, id: Id) -> Option<Record> {
        self.record(model, id).cloned()
    }

    /// Runs `compute` until every record that its expressions follow a reference to has been read.
    pub async fn evaluate<T>(&mut self, record: &Record, compute: impl Fn(&Scope<'_>) -> Result<T>) -> Result<T> {
        loop {
            let scope =
                Scope { input: self.arguments, record: Some(record), lookup: Some(self), ..self.access.scope() };
            let computed = compute(&scope);
            let wanted = self.pinned.lock().clone();
            if !self.load(wanted).await? {
                return computed;
            }
        }
    }

    /// Gives the record as it will be stored.
    pub fn put(&mut self, model: ModelId, mut record: Record) -> Record {
        if let Some((before, _)) = self.before((model, record.id())) {
            record.set(Slot::VERSION, (before.version() + 1).into());
            record.set(Slot::UPDATED_AT, Value::Time(self.access.now()));
        }
        self.edit((model, record.id()), Some(record.clone()));
        record
    }

    pub fn delete(&mut self, model: ModelId, record: Record) -> Record {
        self.edit((model, record.id()), None);
        record
    }

    pub async fn plan(mut self) -> Result<Plan> {
        let (access, mut plan) = (self.access, Plan::default());
        let mut edits = Vec::new();
        for (place, after) in std::mem::take(&mut self.edited) {
            let (model, before) = (access.catalog().model(place.0)?, self.before(place).cloned());
            let faults: Vec<_> = after
                .iter()
                .flat_map(|record| model.declared().filter_map(|f| f.param.check(record.get(f.slot)).err()))
                .collect();
            if !faults.is_empty() {
                return Err(Error::invalid(faults.join("\n")));
            }
            let old = before.as_ref().map(|(record, _)| record);
            let view = View::of(access, model)?;
            let seen = old.into_iter().chain(&after).all(|record| view.admits(record));
            plan.changes.push(Change::of_record(model, old, after.as_ref(), seen));
            edits.push(Edit { model, before, after });
        }
        self.link(&edits, &mut plan.transaction).await?;
        for edit in edits.iter().filter(|edit| edit.after.is_none()) {
            self.unlink(edit, &mut plan.transaction).await?;
        }
        for place @ (model, id) in std::mem::take(self.pinned.get_mut()) {
            if let Some((record, stamp)) = self.before(place) {
                plan.transaction.check(Record::key(access.tenant(), model, id), Expect::Stamp(*stamp));
                let name = format!("a {} record", access.catalog().model(model)?.code);
                plan.basis.push(Basis { name, version: record.version() });
            }
        }
        let writer = Writer { aura: access.aura, tenant: access.tenant(), catalog: access.catalog() };
        plan.chores = writer.write(edits, &mut plan.transaction).await?;
        Ok(plan)
    }

    /// Makes sure that what the edits newly refer to exists, and still will when they commit.
    async fn link(&mut self, edits: &[Edit<'_>], transaction: &mut Transaction) -> Result<()> {
        let tenant = self.access.tenant();
        let (mut records, mut accounts) = (Vec::new(), BTreeMap::new());
        for (field, id) in edits.iter().flat_map(Edit::new_ids) {
            match field.kind() {
                Kind::Reference(model) if edits.iter().all(|edit| edit.before.is_some() || edit.id() != id) => {
                    records.push((field.code(), (*model, id)));
                }
                Kind::User if id != self.access.caller.id() => drop(accounts.insert(id, field.code())),
                _ => {}
            }
        }
        self.load(records.iter().map(|(_, place)| *place).collect()).await?;
        for (field, place @ (model, id)) in records {
            self.before(place).ok_or(not_found(self.access.catalog().model(model)?, field))?;
            if !self.pinned.lock().contains(&place) {
                transaction.check(Record::key(tenant, model, id), Expect::Present);
            }
            transaction.put_bytes(layout::guard(tenant, id), Expect::Anything, Vec::new(), None);
        }
        if accounts.is_empty() {
            return Ok(());
        }
        let found = self.access.reader.get(accounts.keys().map(|id| layout::account(tenant, *id)).collect()).await?;
        match accounts.values().zip(found).find(|(_, account)| account.is_none()) {
            Some((field, _)) => Err(Code::NotFound.because(format!("No account has the id given as `{field}`."))),
            None => Ok(()),
        }
    }

    /// Refuses to delete a record that others refer to, now or by the time that the delete commits.
    async fn unlink(&self, edit: &Edit<'_>, transaction: &mut Transaction) -> Result<()> {
        let (tenant, reader, id) = (self.access.tenant(), self.access.reader, edit.id());
        let guard = reader.item(layout::guard(tenant, id)).await?;
        transaction.delete(layout::guard(tenant, id), Expect::unchanged(guard.map(|guard| guard.stamp)));
        let referring = |model: &'a Model| {
            let fields = model.declared().filter(|field| field.target() == Some(edit.model.id));
            fields.filter_map(move |field| Some((model, model.index(field.slot)?)))
        };
        let indexes: Vec<_> = self.access.catalog().all_models().flat_map(referring).collect();
        for (model, index) in indexes {
            let mut range = layout::derived(tenant, index).starting_with(Value::Id(id).order_key());
            while !range.is_empty() {
                if reader.advance(&mut range, 2).await?.entries.iter().any(|(key, _)| Id::ending(key) != Some(id)) {
                    let message =
                        format!("A {} record refers to this {}, so it cannot be deleted.", model.code, edit.model.code);
                    return Err(Code::Conflict.because(message));
                }
            }
        }
        Ok(())
    }

    /// Reads those of `places` that have not been read, and tells whether there were any.
    async fn load(&mut self, mut places: BTreeSet<Place>) -> Result<bool> {
        places.retain(|place| !self.stored.contains_key(place));
        if places.is_empty() {
            return Ok(false);
        }
        let keys = places.iter().map(|(model, id)| Record::key(self.access.tenant(), *model, *id)).collect();
        for (place, item) in places.into_iter().zip(self.access.reader.get(keys).await?) {
            self.stored.insert(
                place,
                item.map(|item| Record::decode(&item.body).map(|record| (record, item.stamp))).transpose()?,
            );
        }
        Ok(true)
    }

    fn before(&self, place: Place) -> Option<&(Record, Stamp)> {
        self.stored.get(&place)?.as_ref()
    }

    fn current(&self, place: Place) -> Option<&Record> {
        match self.edited.iter().find(|(edited, _)| *edited == place) {
            Some((_, after)) => after.as_ref(),
            None => self.before(place).map(|(record, _)| record),
        }
    }

    fn edit(&mut self, place: Place, after: Option<Record>) {
        match self.edited.iter_mut().find(|(edited, _)| *edited == place) {
            Some((_, earlier)) => *earlier = after,
            None => self.edited.push((place, after)),
        }
    }
}
