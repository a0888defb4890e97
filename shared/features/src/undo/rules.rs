//! Holds an undo to its command as that is defined today: its permissions, its preconditions and its risk.

use super::errors::{not_undoable, refused_today};
use super::part::Part;
use super::redo;
use super::step::{Kind, Step};
use aura_catalog::{Catalog, Command, Risk, Tool, Verb};
use aura_engine::access::Access;
use aura_engine::plan::Approver;
use aura_engine::record::{Changeset, Trial};
use aura_types::value::expression::{Expression, Scope};
use aura_types::value::{Param, Record, Value};
use aura_types::{Error, Result, own};
use std::collections::BTreeSet;

pub struct Rules<'a> {
    part: &'a Part,
    /// `None` if no command could make the call today.
    command: Option<(&'a Tool, &'a Command)>,
}

/// What the rules of an undo's commands have come to.
pub struct Verdict {
    pub risk: Risk,
    pub approvers: BTreeSet<Approver>,
    /// What could not be tested, in words for the person who must then decide.
    pub doubts: BTreeSet<String>,
}

impl Verdict {
    pub fn at_least(risk: Risk) -> Self {
        Self {
            risk,
            approvers: BTreeSet::new(),
            doubts: BTreeSet::new(),
        }
    }

    fn raise_to(&mut self, risk: Risk) {
        self.risk = self.risk.max(risk);
    }
}

/// Today's definition of the command that a part goes back to, if it still does what the call did.
pub fn command_of<'c>(catalog: &'c Catalog, part: &Part) -> Option<(&'c Tool, &'c Command)> {
    let tool = catalog.tool(&part.origin.tool)?;
    let command = tool.command()?;
    let own = part.steps.first()?;
    let has_same_verb = match own.kind {
        Kind::Updated(_) => command.verb.may_update(),
        _ if part.began_with_create() => command.verb.may_create(),
        _ => command.verb == Verb::Delete,
    };
    let updated = command.updated_fields();
    let still_updates = |step: &Step| {
        step.updates()
            .iter()
            .all(|change| updated.contains(&(step.model, change.slot)))
    };
    (command.model == own.model && has_same_verb && part.steps.iter().all(still_updates))
        .then_some((tool, command))
}

/// Within `read_ahead`: takes a part back, and asks for what its rules will read.
pub fn want(changeset: &mut Changeset<'_>, part: &Part) -> Result<()> {
    let own = part.first_step()?;
    let as_it_is = own_record(own, changeset)?;
    part.rewind(changeset)?;
    let as_it_was = changeset.current(own.place()).unwrap_or(&as_it_is).clone();
    if let Some((_, command)) = command_of(changeset.access.catalog(), part) {
        for record in [&as_it_is, &as_it_was] {
            changeset.want_rules(command, record, scope_of(changeset.access, part, record));
        }
    }
    Ok(())
}

/// The call's arguments and its record, for whoever undoes it, today.
fn scope_of<'s>(access: &Access<'s>, part: &'s Part, record: &'s Record) -> Scope<'s> {
    Scope {
        input: &part.origin.arguments,
        record: Some(record),
        before: Some(record),
        ..access.scope()
    }
}

impl<'a> Rules<'a> {
    /// Refuses a caller who could not make the call today.
    pub fn of(access: &Access<'a>, part: &'a Part) -> Result<Self> {
        let command = command_of(access.catalog(), part);
        match command {
            Some((_, command)) if !command.is_undoable => return Err(not_undoable()),
            Some((tool, command)) => {
                let mut guards = Vec::new();
                for input in &tool.inputs {
                    if let Some(permission) = &input.permission
                        && is_used(part, command, input)?
                    {
                        guards.push(permission);
                    }
                }
                access
                    .caller()
                    .require("Undoing this call", tool.permissions.iter().chain(guards))?;
            }
            // Whoever may define commands could define it again.
            None => {
                let what = format!(
                    "`{}` is gone, or no longer makes this change, so undoing it",
                    part.origin.tool
                );
                access.caller().require(what, [&own::DEFINITION_MANAGE])?;
            }
        }
        Ok(Self { part, command })
    }

    /// Tests the preconditions, and adds to `verdict`. `changeset` has the part's records, and is left as it was.
    ///
    /// What the call changed is taken as it found it, and everything else as it is now.
    pub async fn test(&self, changeset: &mut Changeset<'_>, verdict: &mut Verdict) -> Result<()> {
        let part = self.part;
        let Some((tool, command)) = self.command else {
            verdict.raise_to(part.origin.risk);
            verdict
                .approvers
                .insert(Approver::Usual { permission: None });
            verdict.doubts.insert(format!(
                "`{}` is gone, or no longer makes this change, so no rule was tested.",
                part.origin.tool
            ));
            return Ok(());
        };
        let own = part.first_step()?;
        let as_it_is = own_record(own, changeset)?;
        changeset.begin();
        part.rewind(changeset)?;
        let as_it_was = changeset.current(own.place()).unwrap_or(&as_it_is).clone();
        // To undo an undo is to run the command again, on the records as they are.
        let mut found = &as_it_was;
        if part.is_reversal {
            changeset.roll_back();
            changeset.begin();
            found = &as_it_is;
        }
        let scope = scope_of(changeset.access, part, found);
        let mut doubts = self.test_preconditions(changeset, command, scope).await?;
        verdict.raise_to(tool.risk.max(self.untestable_risk(command)));
        for record in [&as_it_is, &as_it_was] {
            verdict.raise_to(changeset.rate(command, record, scope).await?.0);
        }
        changeset.roll_back();

        // Where an amount is taken back, the result is neither of those.
        changeset.begin();
        part.reverse(changeset)?;
        let result = changeset.current(own.place()).unwrap_or(&as_it_is).clone();
        let (risk, approver) = changeset.rate(command, &result, scope).await?;
        verdict.raise_to(risk);
        verdict.approvers.insert(approver);
        let redone = changeset.written_since_begin();
        changeset.roll_back();

        if part.is_reversal && doubts.is_empty() {
            doubts.extend(redo::check(changeset, part, &redone, tool, command).await?);
        }
        verdict.doubts.extend(doubts);
        Ok(())
    }

    /// Refuses if a precondition fails, and gives a doubt for each that reads an argument which the journal lacks.
    async fn test_preconditions(
        &self,
        changeset: &mut Changeset<'_>,
        command: &Command,
        scope: Scope<'_>,
    ) -> Result<Vec<String>> {
        let mut doubts = Vec::new();
        let mut testable = Vec::new();
        for precondition in &command.preconditions {
            if self.part.origin.can_test(command, &precondition.check) {
                testable.push(precondition);
            } else {
                doubts.push(format!(
                    "The call's arguments do not tell whether this holds: {}",
                    precondition.message
                ));
            }
        }
        if let Trial::Refused(error) = changeset
            .try_preconditions(command, &testable, scope)
            .await?
        {
            return Err(refused_today(error.message));
        }
        if !self.part.is_reversal {
            changeset.forget_tests();
        }
        Ok(doubts)
    }

    /// The highest level of the `risk_when` that read an argument which the journal lacks. They are taken to hold.
    fn untestable_risk(&self, command: &Command) -> Risk {
        let mut risk = Risk::L0;
        for (check, level) in &command.risk_when {
            if !self.part.origin.can_test(command, check) {
                risk = risk.max(*level);
            }
        }
        risk
    }
}

fn own_record(own: &Step, changeset: &Changeset<'_>) -> Result<Record> {
    own.record(changeset)
        .cloned()
        .ok_or_else(|| Error::internal("an undo has not read its record"))
}

/// Whether the call wrote the field of this input on its caller's authority.
fn is_used(part: &Part, command: &Command, input: &Param) -> Result<bool> {
    let Some((_, slot)) = command
        .input_fields
        .iter()
        .find(|(name, _)| *name == input.code)
    else {
        return Ok(false);
    };
    let own = part.first_step()?;
    let was_given = |value: &Value| {
        !value.is_empty() && input.default != Some(Expression::Literal(value.clone()))
    };
    let is_default = match &input.default {
        Some(Expression::Literal(default)) => own.set_to(*slot, default)?,
        _ => false,
    };
    Ok(match &own.kind {
        Kind::Updated(changes) => changes.iter().any(|change| change.slot == *slot),
        Kind::Created(changes) => match part.origin.argument(&input.code) {
            Some(value) => was_given(value),
            // This agrees with an argument that was recovered, so it does not show whether a hidden field has changed.
            None => !is_default && changes.iter().any(|change| change.slot == *slot),
        },
        Kind::Deleted(record) => was_given(record.get(*slot)),
    })
}
