//! A model's records as one caller sees them. Filters, sorts and sums only ever get records from here,
//! with what is hidden already gone, so they have nothing to leak.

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
        let vault = model.in_vault().then(|| {
            Condition::new(
                Slot::VAULT,
                &Kind::Id,
                Op::Eq,
                vec![Value::Id(*caller.vault.unwrap_or_default())],
            )
        });
        let rule = caller
            .row_rule(model)
            .into_iter()
            .flat_map(|rule| &rule.conditions)
            .map(|condition| condition.bind(&access.scope()));
        let (row_rule, via) = (
            vault
                .map(Ok)
                .into_iter()
                .chain(rule)
                .collect::<Result<_>>()?,
            caller.hiding_parent(model),
        );
        let (mut hidden, mut guarded) = (Vec::new(), Vec::new());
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
            row_rule,
            via,
            hidden,
            guarded,
        })
    }

    /// For each of `records`, whether the caller may see it.
    pub async fn admits(&self, records: &[&Record]) -> Result<Vec<bool>> {
        let meets = |record: &&Record| self.meets_row_rule(record);
        let Some((slot, parent)) = self.via else {
            return Ok(records.iter().map(meets).collect());
        };
        let is_readable = self.access.caller().holds(&parent.read_permission);
        let named: BTreeSet<_> = records
            .iter()
            .filter(|record| is_readable && meets(record))
            .filter_map(|record| record.get(slot).id())
            .collect();
        let parents = Self::of(self.access, parent)?.visible_boxed(named).await?;
        Ok(records
            .iter()
            .map(|record| {
                meets(record) && record.get(slot).id().is_none_or(|id| parents.contains(&id))
            })
            .collect())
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

    /// Puts a record that has been screened into an answer.
    pub async fn show(&self, record: Record, output: Output) -> Result<Output> {
        let (columns, joins) = super::with_titles(self.access, self.columns())?;
        let joined = super::join_next(self.access, &joins, &mut vec![record]).await?;
        output.with(
            "record",
            &joined.first().map(|record| super::shown(record, &columns)),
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
            .map(|f| Column {
                label: f.param.code.clone(),
                slot: f.slot,
                kind: f.kind().clone(),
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
    pub async fn fetch(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Record>> {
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
    pub async fn screen(&self, records: Vec<Record>) -> Result<Vec<Record>> {
        let mut records = self.sift(records).await?;
        for record in &mut records {
            self.hidden
                .iter()
                .for_each(|slot| record.set(*slot, Value::Empty));
        }
        for (slot, target) in &self.guarded {
            let referenced: BTreeSet<_> = records
                .iter()
                .filter_map(|record| record.get(*slot).id())
                .collect();
            let visible = Self::of(self.access, self.access.catalog().model(*target)?)?
                .visible(referenced)
                .await?;
            for record in records.iter_mut().filter(|record| {
                record
                    .get(*slot)
                    .id()
                    .is_some_and(|id| !visible.contains(&id))
            }) {
                record.set(*slot, Value::Empty);
            }
        }
        Ok(records)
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
