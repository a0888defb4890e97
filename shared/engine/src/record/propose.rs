//! Turns the edits of a changeset into a proposal in which every field rule and reference holds.

use super::changeset::{Changeset, Edited, Place};
use super::write::{Edit, Writer};
use super::{outdated, sight};
use crate::plan::{Effects, Planned, Proposal, Tested, Written, WrittenRecord};
use crate::trail::Change;
use aura_store::{Expect, Stamp, Witness, layout};
use aura_types::{Code, Error, Fault, Result};
use futures_util::future::{try_join, try_join_all};
use std::collections::BTreeSet;
use std::mem;

/// Edits that keep their field rules, with what the trail says of each.
struct Checked<'a> {
    edits: Vec<Edit<'a>>,
    changes: Vec<Change>,
}

impl<'a> Changeset<'a> {
    pub async fn propose(mut self) -> Result<Proposal> {
        let bytes = self.check_size()?;
        self.access.reader().reserve(bytes).await?;
        let Checked { edits, changes } = self.check_edits().await?;
        let writer = Writer {
            instance: self.access.instance(),
            tenant: self.access.tenant(),
            catalog: self.access.catalog(),
        };
        if edits.iter().any(|edit| edit.model.is_upgrading()) {
            Box::pin(self.upgrade_outdated(&writer, &edits)).await?;
        }
        let tested = self.tested_data();
        self.markers.note_created(&edits);
        self.mark_reliance(&tested, &edits);
        for edit in &edits {
            for derived in writer.derived(edit.model) {
                self.markers.touch_watches(writer.tenant, derived, edit);
            }
        }
        self.link(&edits).await?;
        self.unlink(&edits).await?;
        self.check_pinned();

        let markers = mem::take(&mut self.markers);
        markers
            .write(&writer.instance.reader(), &mut self.transaction)
            .await?;
        let jobs = writer.write(edits, &mut self.transaction).await?;
        self.transaction.assume_absent(&self.released);

        let records = self.take_written_records();
        let effects = Effects {
            numbers: self.numbers,
            jobs,
            ..Effects::new(self.transaction, changes)
        };
        Ok(Proposal {
            written: Written { records, tested },
            ..effects.into()
        })
    }

    /// If some edited records are outdated, it upgrades them and starts the call again.
    async fn upgrade_outdated(&self, writer: &Writer<'_>, edits: &[Edit<'_>]) -> Result<()> {
        let mut upgrades = Vec::new();
        for edit in edits {
            // A record that a preview only takes as stored has no stamp.
            if let Some((record, stamp)) = &edit.before
                && *stamp != Stamp::default()
                && edit.model.is_outdated(record)
            {
                upgrades.push(outdated::upgrade(
                    writer,
                    edit.model,
                    record.clone(),
                    *stamp,
                ));
            }
        }
        if upgrades.is_empty() {
            return Ok(());
        }
        try_join_all(upgrades).await?;
        Err(self.access.reader().went_stale())
    }

    async fn check_edits(&self) -> Result<Checked<'a>> {
        let access = self.access;
        let mut edits = Vec::new();
        let mut changes = Vec::new();
        let hidden = self.hidden_edits().await?;
        for Edited { place, after } in &self.edited {
            let model = access.catalog().model(place.0)?;
            let before = self
                .stored_at(*place)
                .map(|stored| (stored.record.clone(), stored.stamp));
            let mut edit = Edit::new(model, place.1, before, after.clone());
            let is_visible = !hidden.contains(place);
            let is_target = edits.is_empty();
            self.check_rules(&edit, is_target, is_visible)?;
            changes.push(Change::of_record(
                model,
                edit.old(),
                after.as_ref(),
                is_visible,
            ));
            if let Some(record) = &mut edit.after {
                record.last_call = access.id();
            }
            edits.push(edit);
        }
        Ok(Checked { edits, changes })
    }

    /// The edited records that a row rule hides from the caller now, or will once all the edits are written.
    async fn hidden_edits(&self) -> Result<BTreeSet<Place>> {
        let mut old = Vec::new();
        let mut new = Vec::new();
        for ((model, _), before, after) in self.edits() {
            old.extend(before.map(|record| (model, record)));
            new.extend(after.map(|record| (model, record)));
        }
        let (mut hidden, hidden_later) = try_join(
            sight::hidden(self.access, Planned::NOTHING, old),
            sight::hidden(self.access, &self.planned, new),
        )
        .await?;
        hidden.extend(hidden_later);
        Ok(hidden)
    }

    fn check_rules(&self, edit: &Edit<'_>, is_target: bool, is_visible: bool) -> Result<()> {
        let Some(record) = &edit.after else {
            return Ok(());
        };
        let mut faults = Vec::new();
        for field in edit.model.declared() {
            if let Err(fault) = field.param.check(record.get(field.slot)) {
                faults.push(Fault::of(field.code(), fault));
            }
        }
        if faults.is_empty() {
            return Ok(());
        }
        let error = Error::of_faults(faults);
        if is_target {
            return Err(error);
        }
        let may_know_id = is_visible
            && edit.before.is_some()
            && self.access.caller().holds(&edit.model.read_permission);
        let id = if may_know_id {
            format!(" {}", record.id())
        } else {
            String::new()
        };
        Err(Code::PreconditionFailed.because(format!(
            "This would break a rule of the {} record{id}: {error}",
            edit.model.code
        )))
    }

    /// What the call's conditions have read.
    fn tested_data(&self) -> Tested {
        let mut tested = Tested::default();
        if self.tested.is_empty() {
            return tested;
        }
        for (place @ (_, id), record) in self.stored_records() {
            // Counted children are not pinned, and their parent stands for them.
            if self.tested.contains(&id) && self.is_pinned(place) {
                tested.records.push((id, record.version()));
            }
        }
        for children in self.counted.lock().keys() {
            if self.tested.contains(&children.parent) {
                tested.parents.push(children.parent);
            }
        }
        tested
    }

    /// Changes the guards of what the conditions read, so that an undo which looks for such calls cannot miss this one.
    /// The item that it looks for is written with the journal.
    fn mark_reliance(&mut self, tested: &Tested, edits: &[Edit<'_>]) {
        if tested.is_empty() {
            return;
        }
        let Some(own) = edits.first() else { return };
        let tenant = self.access.tenant();
        let reliance = layout::reliances(tenant, own.model.id).key(self.access.id().bytes());
        let records = tested.records.iter().map(|(id, _)| id);
        for record in records.chain(&tested.parents) {
            let guard = layout::guard(tenant, *record);
            let witness = Witness::new(reliance.clone(), None);
            self.markers.touch(guard, vec![witness]);
        }
    }

    /// Has the commit check that each pinned record is as it was read.
    fn check_pinned(&mut self) {
        for place in mem::take(self.pinned.get_mut()) {
            let expect = match self.stored.get(&place) {
                Some(Some(stored)) => Expect::Stamp(stored.stamp),
                // The store may have shown a reference before the record that it names.
                Some(None) if self.current(place).is_none() => Expect::Absent,
                _ => continue,
            };
            self.transaction.check(self.key(place), expect);
        }
    }

    fn take_written_records(&mut self) -> Vec<WrittenRecord> {
        let mut records = Vec::new();
        for Edited { place, after } in mem::take(&mut self.edited) {
            let (model, id) = place;
            let before = self
                .stored
                .remove(&place)
                .flatten()
                .map(|stored| stored.record);
            records.push(WrittenRecord {
                model,
                id,
                before,
                after,
            });
        }
        records
    }
}
