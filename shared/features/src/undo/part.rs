//! What one command did, as part of a journal.

use super::step::{Kind, Step};
use aura_catalog::{Command, FieldId, Risk};
use aura_engine::access::Access;
use aura_engine::plan::WrittenRecord;
use aura_engine::record::Changeset;
use aura_types::value::expression::{Check, Root, Scope, Source};
use aura_types::value::{Record, Value};
use aura_types::{AccountId, Error, Id, Name, Result, Slot};
use jiff::Timestamp;
use std::collections::BTreeSet;

pub struct Part {
    pub origin: Origin,
    /// Whether it went against its command, as an undo does. The undo of an undo goes with it again.
    pub is_reversal: bool,
    /// The first is of the command's own record.
    pub steps: Vec<Step>,
    /// The arguments that `origin` was stored without, each with the field of the command's own record that got it.
    pub arguments_in_record: Vec<(Name, Slot)>,
}

/// The call of a command that a part goes back to, through any number of undos.
#[derive(Clone)]
pub struct Origin {
    pub tool: Name,
    pub user: AccountId,
    pub email: String,
    pub time: Timestamp,
    pub risk: Risk,
    /// An object with a member for each input that the command had, given or not.
    pub arguments: Value,
}

impl Origin {
    /// `None` if the command had no such input, or if its arguments were not kept.
    pub fn argument(&self, name: &str) -> Option<&Value> {
        let Value::Object(members) = &self.arguments else {
            return None;
        };
        members
            .iter()
            .find(|(member, _)| member == name)
            .map(|(_, value)| value)
    }

    /// Whether every argument that `check` reads is known.
    pub fn can_test(&self, command: &Command, check: &Check) -> bool {
        command
            .sources_of([check])
            .into_iter()
            .all(|source| match source {
                Source::Path(Root::Input(name), _) => self.argument(name).is_some(),
                _ => true,
            })
    }

    /// What the call's expressions saw of the call itself.
    pub fn scope<'a>(&'a self, access: &Access<'a>) -> Scope<'a> {
        Scope {
            input: &self.arguments,
            ..Scope::new(self.user, &self.email, self.time, access.zone())
        }
    }
}

impl Part {
    pub fn new(
        access: &Access<'_>,
        origin: Origin,
        amounts: &BTreeSet<FieldId>,
        records: &[WrittenRecord],
    ) -> Result<Self> {
        let mut steps = Vec::new();
        for record in records {
            let model = access.catalog().model(record.model)?;
            steps.push(Step::of(access.id(), model, record, amounts)?);
        }
        Ok(Self {
            origin,
            is_reversal: false,
            steps,
            arguments_in_record: Vec::new(),
        })
    }

    /// The part of an undo that took this one back, by writing `records`.
    pub fn reversal(&self, access: &Access<'_>, records: &[WrittenRecord]) -> Result<Self> {
        let amounts = self.amounts().collect();
        Ok(Self {
            is_reversal: !self.is_reversal,
            ..Self::new(access, self.origin.clone(), &amounts, records)?
        })
    }

    /// The call can be undone only while its record still has what it put there, so that is copy enough.
    pub fn leave_arguments_to_record(&mut self, command: &Command) -> Result<()> {
        for (name, slot) in &command.input_fields {
            if let Some(argument) = self.origin.argument(name)
                && self.first_step()?.set_to(*slot, argument)?
                && let Value::Object(arguments) = &mut self.origin.arguments
            {
                arguments.retain(|(other, _)| other != name);
                self.arguments_in_record.push((name.clone(), *slot));
            }
        }
        Ok(())
    }

    /// Gives `origin` its arguments back, as far as the command's own record still has them.
    pub fn recover_arguments(&mut self, record: &Record) -> Result<()> {
        for (name, slot) in &self.arguments_in_record {
            let value = record.get(*slot);
            if self.first_step()?.set_to(*slot, value)?
                && let Value::Object(arguments) = &mut self.origin.arguments
            {
                arguments.push((name.clone(), value.clone()));
            }
        }
        Ok(())
    }

    /// Takes the call back. Its amounts are subtracted, so what others have added since stays.
    pub fn reverse(&self, changeset: &mut Changeset<'_>) -> Result<()> {
        for step in &self.steps {
            step.reverse(changeset)?;
        }
        Ok(())
    }

    /// Puts back the very values that the call found.
    pub fn rewind(&self, changeset: &mut Changeset<'_>) -> Result<()> {
        for step in &self.steps {
            step.rewind(changeset)?;
        }
        Ok(())
    }

    /// Whether the command's own record was created, when the command ran.
    pub fn began_with_create(&self) -> bool {
        match self.steps.first().map(|step| &step.kind) {
            Some(Kind::Created(_)) => !self.is_reversal,
            Some(Kind::Deleted(_)) => self.is_reversal,
            Some(Kind::Updated(_)) | None => false,
        }
    }

    /// The record that its command takes as its target, to make the call again. A create takes none.
    pub fn target(&self) -> Result<Option<Id>> {
        if self.began_with_create() {
            return Ok(None);
        }
        Ok(Some(self.first_step()?.id))
    }

    /// The step of the command's own record.
    pub fn first_step(&self) -> Result<&Step> {
        self.steps
            .first()
            .ok_or_else(|| Error::internal("a journal has no step"))
    }

    /// The fields that the call only added to.
    pub fn amounts(&self) -> impl Iterator<Item = FieldId> {
        self.steps.iter().flat_map(Step::amounts)
    }
}
