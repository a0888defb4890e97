//! Holds the records that a call writes to the rules of their fields.

use super::cause::Cause;
use super::changeset::{Changeset, Place};
use crate::plan::WrittenRecord;
use aura_catalog::Model;
use aura_types::value::Record;
use aura_types::{Code, Error, Fault, Result};

impl Changeset<'_> {
    /// Tests each edited record as it ends up.
    pub(super) async fn check_fields(&self) -> Result<()> {
        for (position, (place, cause)) in self.edits.causes.iter().enumerate() {
            if let Some(error) = self
                .broken_rule(*place, cause.is_own || position == 0)
                .await?
            {
                return Err(cause.blame(error));
            }
        }
        Ok(())
    }

    /// A call of a batch must leave its records as sound as it would alone.
    pub(super) async fn check_fields_of_call(&self, records: &[WrittenRecord]) -> Result<()> {
        for (position, record) in records.iter().enumerate() {
            let place = (record.model, record.id);
            if let Some(error) = self.broken_rule(place, position == 0).await? {
                return Err(self.cause_of(place).name_item(error));
            }
        }
        Ok(())
    }

    pub(super) fn cause_of(&self, place: Place) -> Cause {
        self.edits.causes.get(&place).cloned().unwrap_or_default()
    }

    /// `is_own` tells whether the record is that of a command itself, whose faults are its caller's to mend.
    async fn broken_rule(&self, place: Place, is_own: bool) -> Result<Option<Error>> {
        let model = self.access.catalog().model(place.0)?;
        let Some(record) = self.current(place) else {
            return Ok(None);
        };
        let faults = faults(model, record);
        if faults.is_empty() {
            return Ok(None);
        }
        let error = Error::of_faults(faults);
        if is_own {
            return Ok(Some(error));
        }
        let mut id = String::new();
        if let Some(before) = self.before(place)
            && self.access.caller().holds(&model.read_permission)
            && Box::pin(self.hidden(vec![(model.id, before)]))
                .await?
                .is_empty()
        {
            id = format!(" {}", record.id());
        }
        Ok(Some(Code::PreconditionFailed.because(format!(
            "This would break a rule of the {} record{id}: {error}",
            model.code
        ))))
    }
}

fn faults(model: &Model, record: &Record) -> Vec<Fault> {
    let mut faults = Vec::new();
    for field in model.declared() {
        if let Err(fault) = field.param.check(record.get(field.slot)) {
            faults.push(Fault::of(field.code(), fault));
        }
    }
    faults
}
