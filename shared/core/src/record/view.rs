//! A model's records as one caller sees them. Filters, sorts and sums only ever get records from here,
//! with what is hidden already gone, so they have nothing to leak.

use super::Record;
use crate::catalog::{Column, Field, Model, ModelId, Slot};
use crate::pipeline::Access;
use crate::store::codec::Stored;
use crate::store::layout;
use crate::value::Value;
use crate::value::condition::Condition;
use crate::{Id, Result};
use std::collections::BTreeSet;

pub struct View<'a> {
    pub access: &'a Access<'a>,
    pub model: &'a Model,
    /// Empty if the caller sees every row.
    pub row_rule: Vec<Condition>,
    hidden: Vec<Slot>,
    /// References to models where the caller sees only some rows.
    guarded: Vec<(Slot, ModelId)>,
}

impl<'a> View<'a> {
    pub fn of(access: &'a Access<'a>, model: &'a Model) -> Result<Self> {
        let caller = access.caller;
        let rule = model.visible.iter().filter(|_| caller.is_restricted(model)).flat_map(|rule| &rule.conditions);
        let row_rule = rule.map(|condition| condition.bind(&access.scope())).collect::<Result<_>>()?;
        let (mut hidden, mut guarded) = (Vec::new(), Vec::new());
        for field in model.declared() {
            if !caller.holds_all(&field.needs) {
                hidden.push(field.slot);
            } else if let Some(target) = field.target()
                && caller.is_restricted(access.catalog().model(target)?)
            {
                guarded.push((field.slot, target));
            }
        }
        Ok(Self { access, model, row_rule, hidden, guarded })
    }

    pub fn admits(&self, record: &Record) -> bool {
        self.row_rule.iter().all(|condition| condition.holds(record.get(condition.slot), self.access.zone()))
    }

    /// Whether the caller sees this field as it is stored, in every record that they see.
    pub fn is_plain(&self, slot: Slot) -> bool {
        !self.hidden.contains(&slot) && self.guarded.iter().all(|(guarded, _)| *guarded != slot)
    }

    /// A field that the caller names in a filter or a sort.
    pub fn field(&self, code: &str) -> Result<&'a Field> {
        let field = self.model.field(code)?;
        self.access.caller.require(format_args!("The field `{code}`"), &field.needs)?;
        Ok(field)
    }

    pub fn columns(&self) -> Vec<Column> {
        let fields = self.model.fields.iter().filter(|field| !self.hidden.contains(&field.slot));
        fields
            .map(|f| Column { label: f.param.code.clone(), slot: f.slot, kind: f.kind().clone(), needs: Vec::new() })
            .collect()
    }

    /// Those of the distinct `ids` that the caller may see.
    pub async fn fetch(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Record>> {
        self.screen(self.stored(ids).await?).await
    }

    pub async fn visible(&self, ids: impl IntoIterator<Item = Id>) -> Result<BTreeSet<Id>> {
        Ok(self.stored(ids).await?.iter().filter(|record| self.admits(record)).map(Record::id).collect())
    }

    /// Drops the records that the caller may not see, and empties what they may not see of the others.
    pub async fn screen(&self, mut records: Vec<Record>) -> Result<Vec<Record>> {
        records.retain(|record| self.admits(record));
        for record in &mut records {
            self.hidden.iter().for_each(|slot| record.set(*slot, Value::Empty));
        }
        for (slot, target) in &self.guarded {
            let referenced: BTreeSet<_> = records.iter().filter_map(|record| record.get(*slot).id()).collect();
            let visible = Self::of(self.access, self.access.catalog().model(*target)?)?.visible(referenced).await?;
            for record in
                records.iter_mut().filter(|record| record.get(*slot).id().is_some_and(|id| !visible.contains(&id)))
            {
                record.set(*slot, Value::Empty);
            }
        }
        Ok(records)
    }

    async fn stored(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Record>> {
        let partition = layout::records(self.access.tenant(), self.model.id);
        let keys = ids.into_iter().map(|id| partition.key(id.bytes())).collect();
        self.access.reader.get(keys).await?.iter().flatten().map(|item| Record::decode(&item.body)).collect()
    }
}
