//! What it takes to undo a call. It is stored encrypted and apart from the trail, as it needs values that the trail
//! must not hold.
//!
//! These types are a stored layout, in which members go by position. A change to one needs a new version.

use super::format1;
use super::reliance::Reliance;
use super::step::Step;
use aura_catalog::commit::with_approval;
use aura_catalog::{Command, FieldId, Risk, Verb};
use aura_engine::access::Access;
use aura_engine::plan::Proposal;
use aura_engine::record::{Changeset, Place};
use aura_store::blob::Blob;
use aura_store::codec::{Encoding, Stored};
use aura_store::limits::COMMIT_ITEMS;
use aura_store::{Expect, layout};
use aura_types::value::Value;
use aura_types::value::expression::{Expression, Root, Scope};
use aura_types::{AccountId, CallId, Code, Error, Id, ModelId, Name, Result, limits};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Serialize, Deserialize)]
pub struct Journal {
    pub origin: Origin,
    /// Whether the call went against its command, as an undo does. The undo of an undo goes with it again.
    pub is_reversal: bool,
    /// The first is of the command's own record.
    pub steps: Vec<Step>,
    /// The call that this one undid, which can be undone again once this one is.
    pub undid: Option<CallId>,
    pub has_reliance: bool,
    /// Calls of that time stored neither what they relied on nor that they were approved.
    #[serde(skip)]
    pub is_format_1: bool,
}

impl Stored for Journal {
    const VERSION: u8 = 2;
    const ENCODING: Encoding = Encoding::Postcard;
}

/// The call of a command that a journal goes back to, through any number of undos.
#[derive(Clone, Serialize, Deserialize)]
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
    Journal::of(access, origin, &command.amounts(), proposal)?.store(access, proposal)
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
            is_format_1: false,
        })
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

    fn store(&self, access: &Access<'_>, proposal: &mut Proposal) -> Result<()> {
        let blob = access.put_encrypted(
            &mut proposal.effects.transaction,
            &self.encode()?,
            limits::UNDO_LIFE,
        )?;
        proposal.effects.journal = Some(blob);
        if self.has_reliance {
            Reliance::new(access, blob, &proposal.written.tested).write(
                access,
                self.model()?,
                &mut proposal.effects.transaction,
            )?;
        }
        // Long arguments can lengthen a journal. A call that is held must be known to fit once it is approved.
        if access.involves_approval(proposal.risk)
            && with_approval(proposal.effects.transaction.len()) > COMMIT_ITEMS
        {
            return Err(Code::TooLarge.because(format!(
                "With what it takes to undo it, the call needs more than the {COMMIT_ITEMS} stored items of one commit."
            )));
        }
        Ok(())
    }

    /// The journal of `call`, which is stored as `blob`.
    pub async fn load(access: &Access<'_>, call: CallId, blob: &Blob) -> Result<Self> {
        let bytes = access.get_encrypted(blob).await?;
        if format1::is_journal(&bytes) {
            format1::journal(access, call, &bytes).await
        } else {
            Self::decode(&bytes)
        }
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
