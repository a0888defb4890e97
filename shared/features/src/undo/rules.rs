//! Holds an undo to its command as that is defined today: its permissions, its preconditions and its risk.

use super::errors::refused_today;
use super::journal::Journal;
use super::redo;
use super::step::{Kind, Step};
use aura_catalog::{Action, Catalog, Command, Risk, Tool, Verb};
use aura_engine::access::Access;
use aura_engine::record::{self, Changeset};
use aura_types::value::expression::{Expression, Scope};
use aura_types::value::{Param, Record, Value};
use aura_types::{Code, Error, Permission, Result, own};

pub struct Rules<'a> {
    journal: &'a Journal,
    /// `None` if no command could make the call today.
    command: Option<(&'a Tool, &'a Command)>,
}

pub struct Verdict {
    pub risk: Risk,
    /// What could not be tested, in words for the person who must then decide.
    pub doubts: Vec<String>,
}

/// Today's definition of the command that a journal goes back to, if it still does what the call did.
pub fn command_of<'c>(catalog: &'c Catalog, journal: &Journal) -> Option<(&'c Tool, &'c Command)> {
    let tool = catalog.tool(&journal.origin.tool)?;
    let Action::Write(command) = &tool.action else {
        return None;
    };
    let own = journal.steps.first()?;
    let has_same_verb = match (&own.kind, journal.is_reversal) {
        (Kind::Created(_), false) | (Kind::Deleted(_), true) => command.verb == Verb::Create,
        (Kind::Deleted(_), false) | (Kind::Created(_), true) => command.verb == Verb::Delete,
        (Kind::Updated(_), _) => matches!(command.verb, Verb::Update | Verb::Transition { .. }),
    };
    let updated = command.updated_fields();
    let still_updates = |step: &Step| {
        step.updates()
            .iter()
            .all(|change| updated.contains(&(step.model, change.slot)))
    };
    (command.model == own.model && has_same_verb && journal.steps.iter().all(still_updates))
        .then_some((tool, command))
}

impl<'a> Rules<'a> {
    /// Refuses a caller who could not make the call today.
    pub fn of(access: &Access<'a>, journal: &'a Journal) -> Result<Self> {
        let command = command_of(access.catalog(), journal);
        match command {
            Some((tool, command)) => {
                let own = journal.first_step()?;
                let mut guards = Vec::new();
                for input in &tool.inputs {
                    if let Some(permission) = &input.permission
                        && is_used(journal, own, command, input)?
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
                    journal.origin.tool
                );
                access.caller().require(what, [&own::DEFINITION_MANAGE])?;
            }
        }
        Ok(Self { journal, command })
    }

    pub fn approver_permission(&self) -> Option<Permission> {
        self.command
            .and_then(|(_, command)| command.approver_permission.clone())
    }

    /// Tests the preconditions, and works out the risk. `changeset` has the call's records, and is left with no edits.
    ///
    /// What the call changed is taken as it found it, and everything else as it is now.
    pub async fn test(&self, changeset: &mut Changeset<'_>) -> Result<Verdict> {
        let origin = &self.journal.origin;
        let Some((tool, command)) = self.command else {
            let doubt = format!(
                "`{}` is gone, or no longer makes this change, so no rule was tested.",
                origin.tool
            );
            return Ok(Verdict {
                risk: origin.risk,
                doubts: vec![doubt],
            });
        };
        let own = self.journal.first_step()?;
        let as_it_is = own_record(own, changeset)?;
        self.journal.rewind(changeset)?;
        let as_it_was = changeset.current(own.place()).unwrap_or(&as_it_is).clone();
        // To undo an undo is to run the command again, on the records as they are.
        let found = if self.journal.is_reversal {
            changeset.discard_edits();
            &as_it_is
        } else {
            &as_it_was
        };
        let scope = Scope {
            input: &origin.arguments,
            record: Some(found),
            before: Some(found),
            ..changeset.access.scope()
        };
        let mut doubts = self.test_preconditions(changeset, command, scope).await?;

        let mut risk = tool.risk.max(self.untestable_risk(command));
        for record in [&as_it_is, &as_it_was] {
            risk = risk.max(rate(changeset, command, record, scope).await?);
        }
        // Where an amount is taken back, the result is neither of those.
        changeset.discard_edits();
        self.journal.reverse(changeset)?;
        if let Some(result) = changeset.current(own.place()).cloned() {
            risk = risk.max(rate(changeset, command, &result, scope).await?);
        }

        if self.journal.is_reversal
            && doubts.is_empty()
            && let Some(doubt) = redo::check(changeset, self.journal, tool, command).await?
        {
            doubts.push(doubt);
        }
        changeset.discard_edits();
        Ok(Verdict { risk, doubts })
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
            if precondition
                .expressions()
                .all(|expression| self.journal.origin.can_evaluate(expression))
            {
                testable.push(precondition);
            } else {
                doubts.push(format!(
                    "The call's arguments do not tell whether this holds: {}",
                    precondition.message
                ));
            }
        }
        let check =
            |scope: &Scope<'_>| record::check_preconditions(testable.iter().copied(), scope);
        match changeset.test(scope, check).await {
            Err(error) if error.code == Code::PreconditionFailed => {
                return Err(refused_today(error.message));
            }
            tested => tested?,
        }
        if !self.journal.is_reversal {
            changeset.forget_tests();
        }
        Ok(doubts)
    }

    /// The highest level of the `risk_when` that read an argument which the journal lacks. They are taken to hold.
    fn untestable_risk(&self, command: &Command) -> Risk {
        let mut risk = Risk::L0;
        for (condition, level) in &command.risk_when {
            let is_testable = condition
                .operands
                .iter()
                .all(|operand| self.journal.origin.can_evaluate(operand));
            if !is_testable {
                risk = risk.max(*level);
            }
        }
        risk
    }
}

/// The command's risk for one state of its record.
async fn rate(
    changeset: &mut Changeset<'_>,
    command: &Command,
    record: &Record,
    scope: Scope<'_>,
) -> Result<Risk> {
    changeset
        .evaluate(scope, |scope| record::risk(command, record, scope))
        .await
}

fn own_record(own: &Step, changeset: &Changeset<'_>) -> Result<Record> {
    own.record(changeset)
        .cloned()
        .ok_or_else(|| Error::internal("an undo has not read its record"))
}

/// Whether the call wrote the field of this input on its caller's authority.
fn is_used(journal: &Journal, own: &Step, command: &Command, input: &Param) -> Result<bool> {
    let Some((_, slot)) = command
        .input_fields
        .iter()
        .find(|(name, _)| *name == input.code)
    else {
        return Ok(false);
    };
    let was_given = |value: &Value| {
        !value.is_empty() && input.default != Some(Expression::Literal(value.clone()))
    };
    let is_default = match &input.default {
        Some(Expression::Literal(default)) => own.set_to(*slot, default)?,
        _ => false,
    };
    Ok(match &own.kind {
        Kind::Updated(changes) => changes.iter().any(|change| change.slot == *slot),
        Kind::Created(changes) => match journal.origin.argument(&input.code) {
            Some(value) => was_given(value),
            // This agrees with an argument that was recovered, so it does not show whether a hidden field has changed.
            None => !is_default && changes.iter().any(|change| change.slot == *slot),
        },
        Kind::Deleted(record) => was_given(record.get(*slot)),
    })
}
