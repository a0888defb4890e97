//! What it takes to undo a call. It is stored encrypted and apart from the trail, as it needs values that the trail
//! must not hold.

use super::format1;
use super::reliance::Reliance;
use super::step::Step;
use aura_catalog::{Command, FieldId, Risk, Verb};
use aura_engine::access::Access;
use aura_engine::plan::Proposal;
use aura_engine::record::{Changeset, Place};
use aura_engine::trail::Row;
use aura_store::blob::Blob;
use aura_store::codec::{Encoding, Stored};
use aura_store::{Expect, layout};
use aura_types::value::expression::{Expression, Root, Scope};
use aura_types::value::{Record, Value};
use aura_types::{AccountId, CallId, Error, Id, ModelId, Name, Result, Slot, limits};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

pub struct Journal {
    pub origin: Origin,
    /// Whether the call went against its command, as an undo does. The undo of an undo goes with it again.
    pub is_reversal: bool,
    /// The first is of the command's own record.
    pub steps: Vec<Step>,
    /// The call that this one undid, which can be undone again once this one is.
    pub undid: Option<CallId>,
    pub has_reliance: bool,
    /// The arguments that `origin` was stored without, each with the field of the command's own record that got it.
    pub arguments_in_record: Vec<(Name, Slot)>,
    /// Calls of that time stored neither what they relied on nor that they were approved.
    pub is_format_1: bool,
}

/// A journal as it is stored. Members go by position, so a change here needs a new version.
#[derive(Serialize, Deserialize)]
struct StoredJournal {
    /// `None` if the call's audit row tells it.
    request: Option<Request>,
    #[serde(with = "jiff::fmt::serde::timestamp::nanosecond::required")]
    time: Timestamp,
    risk: Risk,
    arguments: Value,
    arguments_in_record: Vec<(Name, Slot)>,
    is_reversal: bool,
    steps: Vec<Step>,
    undid: Option<CallId>,
    has_reliance: bool,
}

/// Who called which command.
#[derive(Serialize, Deserialize)]
struct Request {
    tool: Name,
    user: AccountId,
    email: String,
}

impl Stored for StoredJournal {
    const VERSION: u8 = 2;
    const ENCODING: Encoding = Encoding::Postcard;
}

/// The call of a command that a journal goes back to, through any number of undos.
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

    /// Whether every argument that `expression` reads is known.
    pub fn can_evaluate(&self, expression: &Expression) -> bool {
        !expression
            .reads(&|root, _| matches!(root, Root::Input(name) if self.argument(name).is_none()))
    }

    /// What the call's expressions saw of the call itself.
    pub fn scope<'a>(&'a self, access: &Access<'a>) -> Scope<'a> {
        Scope {
            input: &self.arguments,
            ..Scope::new(self.user, &self.email, self.time, access.zone())
        }
    }
}

/// Adds to the plan of a command what it takes to undo it.
pub fn keep(
    access: &Access<'_>,
    command: &Command,
    arguments: &Value,
    proposal: &mut Proposal,
) -> Result<()> {
    let inputs = access
        .tool()
        .inputs
        .iter()
        .map(|input| (input.code.clone(), arguments.get(&input.code).clone()));
    let origin = Origin {
        tool: access.tool().code.clone(),
        user: access.caller().id(),
        email: access.caller().account.email.clone(),
        time: access.now(),
        risk: proposal.risk,
        arguments: Value::Object(inputs.collect()),
    };
    let mut journal = Journal::of(access, origin, &command.amounts(), proposal)?;
    if !journal.must_stand_alone() {
        journal.leave_arguments_to_record(command)?;
    }
    journal.store(access, proposal)
}

impl Journal {
    fn of(
        access: &Access<'_>,
        origin: Origin,
        amounts: &BTreeSet<FieldId>,
        proposal: &Proposal,
    ) -> Result<Self> {
        let mut steps = Vec::new();
        for record in &proposal.written.records {
            steps.push(Step::of(
                access.id(),
                access.catalog().model(record.model)?,
                record,
                amounts,
            )?);
        }
        let has_reliance = !proposal.written.tested.is_empty();
        Ok(Self {
            origin,
            is_reversal: false,
            steps,
            undid: None,
            has_reliance,
            arguments_in_record: Vec::new(),
            is_format_1: false,
        })
    }

    /// Whether it needs all of its origin. The row of an undo tells of another call. And the undo of an earlier call can
    /// try one with a reliance again, whatever has become of its record.
    fn must_stand_alone(&self) -> bool {
        self.undid.is_some() || self.has_reliance
    }

    /// The call can be undone only while its record still has what it put there, so that is copy enough.
    fn leave_arguments_to_record(&mut self, command: &Command) -> Result<()> {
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

    /// Adds to the plan that undoes `call`, whose journal this is, what it takes to undo that in turn.
    pub fn keep_undo(
        &self,
        access: &Access<'_>,
        call: CallId,
        proposal: &mut Proposal,
    ) -> Result<()> {
        if self.has_reliance {
            proposal.effects.transaction.delete(
                layout::reliances(access.tenant(), self.model()?).key(call.bytes()),
                Expect::Anything,
            );
        }
        let journal = Self::of(access, self.origin.clone(), &self.amounts(), proposal)?;
        Self {
            is_reversal: !self.is_reversal,
            undid: Some(call),
            ..journal
        }
        .store(access, proposal)
    }

    fn store(self, access: &Access<'_>, proposal: &mut Proposal) -> Result<()> {
        let model = self.model()?;
        let stored = self.into_stored();
        let blob = access.put_encrypted(
            &mut proposal.effects.transaction,
            &stored.encode()?,
            limits::UNDO_LIFE,
        )?;
        proposal.effects.journal = Some(blob);
        if stored.has_reliance {
            Reliance::new(access, blob, &proposal.written.tested).write(
                access,
                model,
                &mut proposal.effects.transaction,
            )?;
        }
        Ok(())
    }

    fn into_stored(self) -> StoredJournal {
        let request = self.must_stand_alone().then_some(Request {
            tool: self.origin.tool,
            user: self.origin.user,
            email: self.origin.email,
        });
        StoredJournal {
            request,
            time: self.origin.time,
            risk: self.origin.risk,
            arguments: self.origin.arguments,
            arguments_in_record: self.arguments_in_record,
            is_reversal: self.is_reversal,
            steps: self.steps,
            undid: self.undid,
            has_reliance: self.has_reliance,
        }
    }

    /// The journal of `call`, which is stored as `blob`. One that has a reliance needs no `row`.
    pub async fn load(
        access: &Access<'_>,
        call: CallId,
        blob: &Blob,
        row: Option<&Row>,
    ) -> Result<Self> {
        let bytes = access.get_encrypted(blob).await?;
        if format1::is_journal(&bytes) {
            return format1::journal(access, call, &bytes).await;
        }
        let stored = StoredJournal::decode(&bytes)?;
        let Request { tool, user, email } = match (stored.request, row) {
            (Some(request), _) => request,
            (None, Some(row)) => Request {
                tool: row.tool_code().into(),
                user: row.user_id,
                email: row.user_email.clone(),
            },
            (None, None) => return Err(Error::internal("a journal is read without its row")),
        };
        let origin = Origin {
            tool,
            user,
            email,
            time: stored.time,
            risk: stored.risk,
            arguments: stored.arguments,
        };
        Ok(Self {
            origin,
            is_reversal: stored.is_reversal,
            steps: stored.steps,
            undid: stored.undid,
            has_reliance: stored.has_reliance,
            arguments_in_record: stored.arguments_in_record,
            is_format_1: false,
        })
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

    /// The record that `command` takes as its target, to make the call again. A create takes none.
    pub fn target(&self, command: &Command) -> Result<Option<Id>> {
        if command.verb == Verb::Create {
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

    pub fn model(&self) -> Result<ModelId> {
        Ok(self.first_step()?.model)
    }

    pub fn places(&self) -> BTreeSet<Place> {
        self.steps.iter().map(Step::place).collect()
    }

    /// The fields that the call only added to.
    pub fn amounts(&self) -> BTreeSet<FieldId> {
        self.steps.iter().flat_map(Step::amounts).collect()
    }
}
