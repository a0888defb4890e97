//! Turns edits of records into writes: the records themselves, and all that is derived from them.

use super::marker::Markers;
use super::{derived, words};
use crate::instance::Instance;
use crate::job::Job;
use aura_catalog::commit::PIPELINE_ITEMS;
use aura_catalog::{Catalog, Derivation, Derived, Field, Model};
use aura_store::records;
use aura_store::{Expect, Stamp, Transaction, layout};
use aura_types::value::Record;
use aura_types::{Code, DerivedId, Id, Result, TenantId, limits};

pub struct Edit<'a> {
    pub model: &'a Model,
    pub before: Option<(Record, Stamp)>,
    pub after: Option<Record>,
}

impl<'a> Edit<'a> {
    pub fn id(&self) -> Id {
        self.after
            .as_ref()
            .or(self.old())
            .map(Record::id)
            .unwrap_or_default()
    }

    pub fn old(&self) -> Option<&Record> {
        self.before.as_ref().map(|(record, _)| record)
    }

    /// Whether it creates a record, rather than changing one or bringing one back.
    fn is_first_version(&self) -> bool {
        self.before.is_none()
            && self
                .after
                .as_ref()
                .is_some_and(|record| record.version() == 1)
    }

    /// The record before the edit, if it had its entries in `derived`.
    pub fn old_in(&self, derived: DerivedId) -> Option<&Record> {
        self.old().filter(|record| record.has_entries_in(derived))
    }

    /// The ids that the edit puts into fields.
    pub fn new_ids(&self) -> impl Iterator<Item = (&'a Field, Id)> {
        self.model.declared().filter_map(|field| {
            let value = self.after.as_ref()?.get(field.slot);
            Some((
                field,
                value
                    .id()
                    .filter(|_| self.old().is_none_or(|old| old.get(field.slot) != value))?,
            ))
        })
    }
}

pub struct Writer<'a> {
    pub instance: &'a Instance,
    pub tenant: &'a TenantId,
    pub catalog: &'a Catalog,
}

impl Writer<'_> {
    /// Leaves room for `spare` more items if it can, and gives the jobs that must follow the commit.
    pub async fn write(
        &self,
        mut edits: Vec<Edit<'_>>,
        transaction: &mut Transaction,
        mut markers: Markers,
        spare: usize,
    ) -> Result<Vec<Job>> {
        // An apply that changes the shape of records writes these markers, so no write planned before it lands after it.
        transaction.check(
            layout::fence(
                self.tenant,
                self.catalog.epoch,
                fastrand::u8(..layout::FENCES),
            ),
            Expect::Absent,
        );
        for edit in &mut edits {
            if let (Some(record), Some(upcoming)) = (&mut edit.after, &self.catalog.upcoming) {
                upgrade(record, edit.model, Model::among(upcoming, edit.model.id)).map_err(|misfit| {
                    Code::Unavailable
                        .because(format!("New definitions are being applied, under which {misfit}. Try again after."))
                })?;
            }
            for derived in self.derived(edit.model) {
                derived::write(transaction, self.tenant, derived, edit)?;
                markers.touch_watches(transaction, self.tenant, derived, edit);
            }
        }
        let created = edits
            .iter()
            .filter(|edit| edit.is_first_version())
            .map(Edit::id)
            .collect();
        markers
            .write(&self.instance.reader(), transaction, &created)
            .await?;
        // Words come last, and take the room that is left after new records and the marks of later edits.
        let mut jobs = Vec::new();
        let mut reserved =
            PIPELINE_ITEMS + spare + edits.iter().filter(|edit| edit.before.is_none()).count();
        let marks = |edit: &Edit<'_>| {
            2 * usize::from(
                edit.model
                    .words()
                    .is_some_and(|(list, slots)| words::differ(edit, list, slots)),
            )
        };
        reserved += edits.iter().map(marks).sum::<usize>();
        for edit in &mut edits {
            reserved -= marks(edit);
            for derived in self.derived(edit.model) {
                if let Derivation::Words(slots) = &derived.kind {
                    jobs.extend(
                        words::write(self, transaction, (derived.id, slots), edit, reserved)
                            .await?,
                    );
                }
            }
        }
        edits
            .into_iter()
            .try_for_each(|edit| self.write_record(transaction, edit))?;
        Ok(jobs)
    }

    fn write_record(&self, transaction: &mut Transaction, edit: Edit<'_>) -> Result<()> {
        let key = layout::record(self.tenant, edit.model.id, edit.id());
        let expect = Expect::unchanged(edit.before.map(|(_, stamp)| stamp));
        let Some(mut record) = edit.after else {
            transaction.delete(key, expect);
            return Ok(());
        };
        record.derived_to = DerivedId(self.catalog.last_id);
        let body = records::encode(&record)?;
        if body.len() > limits::RECORD_BYTES {
            let (size, most) = (body.len().div_ceil(1024), limits::RECORD_BYTES / 1024);
            return Err(Code::TooLarge.because(format!(
                "The record would take {size} KB, and one holds at most {most} KB."
            )));
        }
        transaction.put_bytes(key, expect, body, None);
        Ok(())
    }

    /// What is derived from a model now, and what will be once the apply in progress is done.
    fn derived<'m>(&'m self, model: &'m Model) -> Vec<&'m Derived> {
        let upcoming = self
            .catalog
            .upcoming
            .as_ref()
            .and_then(|models| Model::among(models, model.id));
        let added = upcoming
            .into_iter()
            .flat_map(|next| &next.derived)
            .filter(|derived| !model.derived.contains(derived));
        model.derived.iter().chain(added).collect()
    }
}

/// Makes a record of `current` into one of `next`, or says why that would lose or invalidate its data.
pub fn upgrade(record: &mut Record, current: &Model, next: Option<&Model>) -> Result<(), String> {
    let next = next.ok_or_else(|| format!("the model `{}` is gone", current.code))?;
    if current.in_vault() != next.in_vault() {
        return Err("its model has another `scope`".into());
    }
    for derived in &next.derived {
        if let Derivation::Initial(slot, value) = &derived.kind
            && current.field_at(*slot).is_none()
        {
            record.set(*slot, value.clone());
        }
    }
    for old in current
        .declared()
        .filter(|old| !record.get(old.slot).is_empty())
    {
        match next.field_at(old.slot) {
            None if next.field(old.code()).is_ok() => {
                return Err(format!(
                    "another field is renamed to `{}`, whose own value would be lost",
                    old.code()
                ));
            }
            None => {
                return Err(format!(
                    "`{}` is gone, and its value would be lost (to rename it, use `renamed_from`)",
                    old.code()
                ));
            }
            Some(new) if !new.kind().accepts(old.kind()) => {
                return Err(format!("`{}` has another type", new.code()));
            }
            Some(_) => {}
        }
    }
    next.declared()
        .try_for_each(|field| field.param.check(record.get(field.slot)))
}
