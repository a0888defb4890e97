//! A model's records as one caller sees them. Sorts, sums and answers only ever get records from here, with what is
//! hidden already gone, so they have nothing to leak. A filter may drop records sooner, by values that are plain.

use super::ScreenedRecord;
use crate::access::Access;
use aura_catalog::{Column, Model};
use aura_store::records::{self, Projection};
use aura_store::{Item, Partition, layout};
use aura_types::value::condition::{Condition, Op};
use aura_types::value::{Kind, Record, Value};
use aura_types::{Id, ModelId, Result, Slot};
use foldhash::HashMap;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::sync::Arc;

/// How many records a view remembers the visibility of. It then starts afresh.
const REMEMBERED: usize = 200_000;

#[derive(Clone)]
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
    /// Whether each record that it, or a view that it has opened, has looked up is visible. Many share a parent.
    verdicts: Arc<Mutex<HashMap<(ModelId, Id), bool>>>,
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
            verdicts: Arc::default(),
        })
    }

    /// The same caller's view of another model.
    pub(crate) fn open(&self, model: ModelId) -> Result<Self> {
        Ok(Self {
            verdicts: self.verdicts.clone(),
            ..Self::of(self.access, self.access.catalog().model(model)?)?
        })
    }

    /// Reads `slots`, and what it takes to screen a record.
    pub(crate) fn projection(&self, slots: impl IntoIterator<Item = Slot>) -> Projection {
        let mut wanted = Vec::from_iter(slots);
        wanted.extend(self.row_rule.iter().map(|condition| condition.slot));
        if let Some((via, _)) = self.via {
            wanted.push(via);
        }
        self.projection_of_admitted(wanted)
    }

    /// Reads only `slots` and the id, of records that have passed the row rule already.
    pub(crate) fn projection_of_admitted(
        &self,
        slots: impl IntoIterator<Item = Slot>,
    ) -> Projection {
        let mut wanted = vec![Slot::ID];
        let (stored, spare): (Vec<_>, Vec<_>) = slots
            .into_iter()
            .partition(|slot| *slot < self.model.next_slot);
        wanted.extend(stored);
        Projection::of(wanted).with_spare(spare)
    }

    pub(crate) fn partition(&self) -> Partition {
        layout::records(self.access.tenant(), self.model.id)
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
        let parents = self.open(parent.id)?.visible_boxed(named).await?;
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

    pub(crate) fn meets_row_rule(&self, record: &Record) -> bool {
        self.row_rule
            .iter()
            .all(|condition| condition.holds(record.get(condition.slot), self.access.zone()))
    }

    pub async fn admits_all(&self, records: impl IntoIterator<Item = &Record>) -> Result<bool> {
        let records: Vec<_> = records.into_iter().collect();
        Ok(!self.admits(&records).await?.contains(&false))
    }

    /// Whether the caller sees this field as it is stored, in every record that they see.
    pub fn is_plain(&self, slot: Slot) -> bool {
        !self.hidden.contains(&slot) && self.guarded.iter().all(|(guarded, _)| *guarded != slot)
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
        self.access.reader().piece_len(&self.partition())
    }

    pub async fn fetch(&self, id: Id) -> Result<Option<ScreenedRecord>> {
        let Some(item) = self.items([id]).await?.pop() else {
            return Ok(None);
        };
        let record = records::decode(&item.body)?;
        Ok(self.screen(vec![record]).await?.pop())
    }

    /// Those of `ids` whose rows the caller may see.
    pub async fn visible(&self, ids: impl IntoIterator<Item = Id>) -> Result<BTreeSet<Id>> {
        let mut visible = BTreeSet::new();
        let mut unknown = Vec::new();
        for id in ids {
            match self.verdicts.lock().get(&(self.model.id, id)) {
                Some(true) => _ = visible.insert(id),
                Some(false) => {}
                None => unknown.push(id),
            }
        }
        let projection = self.projection([]);
        let mut rest = unknown.as_slice();
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(rest.len().min(self.piece_len()));
            let stored = self.stored(piece, &projection).await?;
            visible.extend(self.sift(stored).await?.iter().map(Record::id));
            self.remember(piece, &visible);
            rest = later;
        }
        Ok(visible)
    }

    fn remember(&self, ids: &[Id], visible: &BTreeSet<Id>) {
        let mut verdicts = self.verdicts.lock();
        if verdicts.len() > REMEMBERED {
            verdicts.clear();
        }
        for id in ids {
            verdicts.insert((self.model.id, *id), visible.contains(id));
        }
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
        self.screen_admitted(self.sift(records).await?).await
    }

    /// The same for further values of records that `screen` has let pass. It drops none.
    pub(crate) async fn screen_admitted(
        &self,
        mut records: Vec<Record>,
    ) -> Result<Vec<ScreenedRecord>> {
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
        if referenced.is_empty() {
            return Ok(());
        }
        let visible = self.open(target)?.visible(referenced).await?;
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

    /// The records that exist of the distinct `ids`, which are at most `piece_len`. They have yet to be screened.
    pub(crate) async fn stored(&self, ids: &[Id], projection: &Projection) -> Result<Vec<Record>> {
        let items = self.items(ids.iter().copied()).await?;
        items
            .iter()
            .map(|item| projection.decode(&item.body))
            .collect()
    }

    /// The same as they are stored.
    pub(crate) async fn items(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Item>> {
        let items = self.access.reader().piece(&self.partition(), ids).await?;
        Ok(items.into_iter().flatten().collect())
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
