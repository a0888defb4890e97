//! A model's records as one caller sees them. Filters, sorts and sums only ever get records from here,
//! with what is hidden already gone, so they have nothing to leak.

use super::{ScreenedRecord, join_next, with_titles};
use crate::access::Access;
use crate::call::Output;
use aura_catalog::{Column, Field, Model};
use aura_store::layout;
use aura_store::records;
use aura_types::value::condition::{Condition, Op};
use aura_types::value::{Kind, Record, Value};
use aura_types::{Id, ModelId, Result, Slot};
use futures_util::future::BoxFuture;
use std::collections::BTreeSet;

pub struct View<'a> {
    pub access: &'a Access<'a>,
    pub model: &'a Model,
    /// What a record's own fields must meet, its being in the call's vault included.
    pub row_rule: Vec<Condition>,
    /// A reference whose record must be visible too.
    pub via: Option<(Slot, &'a Model)>,
    hidden: Vec<Slot>,
    /// References to models where the caller sees only some rows.
    guarded: Vec<(Slot, ModelId)>,
}

impl<'a> View<'a> {
    pub fn of(access: &'a Access<'a>, model: &'a Model) -> Result<Self> {
        let caller = access.caller();
        let via = caller.hiding_parent(model);
        let mut hidden = Vec::new();
        let mut guarded = Vec::new();
        for field in model.declared() {
            if !caller.holds_all(&field.needs) {
                hidden.push(field.slot);
            } else if let Some(target) = field.target()
                && via.is_none_or(|(slot, _)| slot != field.slot)
                && caller.is_restricted(access.catalog().model(target)?)
            {
                guarded.push((field.slot, target));
            }
        }
        Ok(Self {
            access,
            model,
            row_rule: row_rule(access, model)?,
            via,
            hidden,
            guarded,
        })
    }

    /// For each of `records`, whether the row rule lets the caller see it. It asks for no permission to read them, as
    /// someone may write what they cannot read.
    async fn admits(&self, records: &[&Record]) -> Result<Vec<bool>> {
        let mut admitted: Vec<_> = records
            .iter()
            .map(|record| self.meets_row_rule(record))
            .collect();
        let Some((slot, parent)) = self.via else {
            return Ok(admitted);
        };
        let mut named = BTreeSet::new();
        if self.access.caller().holds(&parent.read_permission) {
            for (record, is_admitted) in records.iter().zip(&admitted) {
                if *is_admitted && let Some(id) = record.get(slot).id() {
                    named.insert(id);
                }
            }
        }
        let parents = Self::of(self.access, parent)?.visible_boxed(named).await?;
        for (record, is_admitted) in records.iter().zip(&mut admitted) {
            *is_admitted &= record.get(slot).id().is_none_or(|id| parents.contains(&id));
        }
        Ok(admitted)
    }

    /// The same for a record that is only planned. Its parent may be so too, and is then visible if it is in `planned`.
    pub async fn admits_planned(&self, record: &Record, planned: &BTreeSet<Id>) -> Result<bool> {
        let parent = self.via.and_then(|(slot, _)| record.get(slot).id());
        if parent.is_some_and(|parent| planned.contains(&parent)) {
            return Ok(self.meets_row_rule(record));
        }
        self.admits_all([record]).await
    }

    fn meets_row_rule(&self, record: &Record) -> bool {
        self.row_rule
            .iter()
            .all(|condition| condition.holds(record.get(condition.slot), self.access.zone()))
    }

    pub async fn admits_all(&self, records: impl IntoIterator<Item = &Record>) -> Result<bool> {
        let records: Vec<_> = records.into_iter().collect();
        Ok(!self.admits(&records).await?.contains(&false))
    }

    /// Puts a record into an answer, with the titles of those that it refers to.
    pub async fn show(&self, record: ScreenedRecord, output: Output) -> Result<Output> {
        let (columns, joins) = with_titles(self.access, self.columns())?;
        let joined = join_next(self.access, &joins, &mut vec![record]).await?;
        output.with(
            "record",
            &joined.first().map(|record| record.shown(&columns)),
        )
    }

    /// Whether the caller sees this field as it is stored, in every record that they see.
    pub fn is_plain(&self, slot: Slot) -> bool {
        !self.hidden.contains(&slot) && self.guarded.iter().all(|(guarded, _)| *guarded != slot)
    }

    /// A field that the caller names in a filter or a sort.
    pub fn field(&self, code: &str) -> Result<&'a Field> {
        let field = self.model.field(code)?;
        self.access
            .caller()
            .require(format_args!("The field `{code}`"), &field.needs)?;
        Ok(field)
    }

    pub fn columns(&self) -> Vec<Column> {
        let fields = self
            .model
            .fields
            .iter()
            .filter(|field| !self.hidden.contains(&field.slot));
        fields
            .map(|field| Column {
                label: field.param.code.clone(),
                slot: field.slot,
                kind: field.kind().clone(),
                needs: Vec::new(),
            })
            .collect()
    }

    /// How many records to fetch at a time.
    pub fn piece_len(&self) -> usize {
        self.access
            .reader()
            .piece_len(&layout::records(self.access.tenant(), self.model.id))
    }

    /// Those of the distinct `ids` that the caller may see. It takes at most `piece_len`.
    pub async fn fetch(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<ScreenedRecord>> {
        self.screen(self.stored(ids).await?).await
    }

    pub async fn visible(&self, ids: impl IntoIterator<Item = Id>) -> Result<BTreeSet<Id>> {
        let mut ids = ids.into_iter().collect::<Vec<_>>().into_iter();
        let mut visible = BTreeSet::new();
        while ids.len() > 0 {
            let stored = self.stored(ids.by_ref().take(self.piece_len())).await?;
            visible.extend(self.sift(stored).await?.iter().map(Record::id));
        }
        Ok(visible)
    }

    /// Visibility can be inherited through several models, and an async function cannot call itself unboxed.
    fn visible_boxed(self, ids: BTreeSet<Id>) -> BoxFuture<'a, Result<BTreeSet<Id>>> {
        Box::pin(async move { self.visible(ids).await })
    }

    async fn sift(&self, mut records: Vec<Record>) -> Result<Vec<Record>> {
        if !self.row_rule.is_empty() || self.via.is_some() {
            let mut admitted = self
                .admits(&records.iter().collect::<Vec<_>>())
                .await?
                .into_iter();
            records.retain(|_| admitted.next() == Some(true));
        }
        Ok(records)
    }

    /// Drops the records that the caller may not see, and empties what they may not see of the others.
    ///
    /// Without the model's read permission, they see none.
    pub async fn screen(&self, records: Vec<Record>) -> Result<Vec<ScreenedRecord>> {
        if !self.access.caller().holds(&self.model.read_permission) {
            return Ok(Vec::new());
        }
        let mut records = self.sift(records).await?;
        for record in &mut records {
            for slot in &self.hidden {
                record.set(*slot, Value::Empty);
            }
        }
        for (slot, target) in &self.guarded {
            self.empty_hidden_references(&mut records, *slot, *target)
                .await?;
        }
        Ok(records.into_iter().map(ScreenedRecord::new).collect())
    }

    async fn empty_hidden_references(
        &self,
        records: &mut [Record],
        slot: Slot,
        target: ModelId,
    ) -> Result<()> {
        let referenced: BTreeSet<_> = records
            .iter()
            .filter_map(|record| record.get(slot).id())
            .collect();
        let targets = Self::of(self.access, self.access.catalog().model(target)?)?;
        let visible = targets.visible(referenced).await?;
        for record in records {
            if record
                .get(slot)
                .id()
                .is_some_and(|id| !visible.contains(&id))
            {
                record.set(slot, Value::Empty);
            }
        }
        Ok(())
    }

    async fn stored(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Record>> {
        let partition = layout::records(self.access.tenant(), self.model.id);
        let items = self.access.reader().piece(&partition, ids).await?;
        items
            .into_iter()
            .flatten()
            .map(|item| records::decode(&item.body))
            .collect()
    }
}

fn row_rule(access: &Access<'_>, model: &Model) -> Result<Vec<Condition>> {
    let caller = access.caller();
    let mut conditions = Vec::new();
    if model.in_vault() {
        // No vault has the nil id, so a caller who is in none sees nothing.
        let vault = Value::Id(*caller.vault.unwrap_or_default());
        conditions.push(Condition::new(Slot::VAULT, &Kind::Id, Op::Eq, vec![vault]));
    }
    if let Some(rule) = caller.row_rule(model) {
        for condition in &rule.conditions {
            conditions.push(condition.bind(&access.scope())?);
        }
    }
    Ok(conditions)
}
