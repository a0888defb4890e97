//! One pass of a command over a changeset: its preconditions, its own write, its effects and its risk.

use super::changeset::{Changeset, Place};
use super::effect::Running;
use super::not_found;
use super::refusal::Refusal;
use crate::plan::Approver;
use aura_catalog::{Assignment, Command, Risk, Verb};
use aura_types::value::expression::Scope;
use aura_types::value::{Record, Value};
use aura_types::{AccountId, Code, Id, Name, Result, Slot};

/// What a command is run on. Its arguments are in its scope.
#[derive(Clone, Copy)]
pub struct Aim<'c> {
    pub command: &'c Command,
    /// With none, it creates its record.
    pub target: Option<Id>,
    pub clear: &'c [Name],
}

/// How the conditions of a call came out, apart from those that refuse it.
pub struct Conditions {
    /// Each item for which a `when` did not hold, with the position of its effect.
    pub skipped: Vec<(usize, Value)>,
    /// The highest level of the `risk_when` that hold.
    pub risk: Risk,
}

pub(super) struct Executed {
    /// `$record`: the record as the call found it or, in a create, as its inputs make it.
    pub found: Record,
    pub conditions: Conditions,
    pub approver: Approver,
}

impl Changeset<'_> {
    /// Makes all the command's edits.
    pub(super) fn execute_whole(
        &mut self,
        aim: Aim<'_>,
        scope: Scope<'_>,
    ) -> Result<Executed, Refusal> {
        let executed = self.execute(aim, scope);
        self.numbers.may_have_refused = executed.is_err() && aim.command.reads_its_numbers();
        let executed = executed?;
        let own = (aim.command.model, executed.found.id());
        if aim.command.verb == Verb::Delete {
            self.delete_cascading(own)?;
        }
        self.mark_own(own);
        Ok(executed)
    }

    /// Makes every edit but a delete's own.
    pub(super) fn execute(&mut self, aim: Aim<'_>, scope: Scope<'_>) -> Result<Executed, Refusal> {
        let command = aim.command;
        let model = self.access.catalog().model(command.model)?;
        self.leaving = None;
        let (found, mut record) = self.with_inputs(aim, &scope)?;
        let mut running = Running {
            command,
            own: (model.id, found.id()),
            lets: Vec::new(),
        };
        let scope = Scope {
            record: Some(&found),
            before: Some(&found),
            ..scope
        };
        self.bind(command, 0..command.own_lets, &mut running.lets, scope)?;
        let with_lets = Scope {
            lets: &running.lets,
            ..scope
        };
        self.require(command, &command.preconditions, with_lets)?;

        let set = command.set.iter().filter(|set| is_made(aim, set));
        self.assign(model, set, with_lets, &mut record)?;
        if let Verb::Transition { slot, to, .. } = &command.verb {
            record.set(*slot, to.clone());
        }
        self.put(model.id, record);
        if command.verb == Verb::Delete {
            self.leaving = Some(running.own);
        }
        let mut skipped = Vec::new();
        for (position, effect) in command.effects.iter().enumerate() {
            for item in self.run_effect(&mut running, effect, scope)? {
                skipped.push((position, item));
            }
        }

        let with_lets = Scope {
            lets: &running.lets,
            ..scope
        };
        let (risk, approver) = self.judge(command, running.own, with_lets)?;
        Ok(Executed {
            conditions: Conditions { skipped, risk },
            approver,
            found,
        })
    }

    /// The command's record as `$record` gives it, and with the arguments in its fields.
    fn with_inputs(&mut self, aim: Aim<'_>, scope: &Scope<'_>) -> Result<(Record, Record)> {
        let model = self.access.catalog().model(aim.command.model)?;
        let mut before = None;
        if let Some(id) = aim.target {
            let target = self.pin(model.id, id);
            before = Some(target.ok_or_else(|| not_found(model, "id"))?.clone());
        }
        let mut record = match &before {
            Some(before) => before.clone(),
            None => self.new_record(model, scope)?,
        };
        for (name, slot) in &aim.command.input_fields {
            let given = scope.input.get(name);
            if (!given.is_empty() || aim.clear.contains(name)) && !is_matched_by(aim, *slot) {
                record.set(*slot, given.clone());
            }
        }
        Ok((before.unwrap_or_else(|| record.clone()), record))
    }

    /// The risk and the approver of a call that has made its edits.
    fn judge(
        &mut self,
        command: &Command,
        own: Place,
        scope: Scope<'_>,
    ) -> Result<(Risk, Approver)> {
        let Some(record) = self.current(own).cloned() else {
            return Err(
                Code::Conflict.because("The command's effects would delete its own record.")
            );
        };
        // What the risk is taken from counts twice: a held call depends on it, and a call that runs relies on it.
        self.test(scope, |scope| risk(command, &record, scope))?;
        self.compute(scope, |scope| {
            Ok((
                risk(command, &record, scope)?,
                approver(command, &record, scope)?,
            ))
        })
    }
}

/// Whether an upsert found its record by this field, which then keeps its spelling.
fn is_matched_by(aim: Aim<'_>, slot: Slot) -> bool {
    match (&aim.command.verb, aim.target) {
        (Verb::Upsert(by), Some(_)) => by.values.iter().any(|(matched, _)| *matched == slot),
        _ => false,
    }
}

/// An upsert that updates leaves the record its number.
fn is_made(aim: Aim<'_>, (slot, assignment): &(Slot, Assignment)) -> bool {
    let updates = matches!(aim.command.verb, Verb::Upsert(_)) && aim.target.is_some();
    let renumbers = updates && matches!(assignment, Assignment::Sequence(_));
    !renumbers && !is_matched_by(aim, *slot)
}

/// The highest level of the command's `risk_when` that holds for a record.
pub(super) fn risk(command: &Command, record: &Record, scope: &Scope<'_>) -> Result<Risk> {
    let scope = Scope {
        tested: Some(record),
        ..*scope
    };
    let mut risk = Risk::L1;
    for (check, level) in &command.risk_when {
        if check.holds(&scope)? {
            risk = risk.max(*level);
        }
    }
    Ok(risk)
}

pub(super) fn approver(command: &Command, record: &Record, scope: &Scope<'_>) -> Result<Approver> {
    let permission = command.approver_permission.clone();
    let Some(person) = &command.approver else {
        return Ok(Approver::Usual { permission });
    };
    let scope = Scope {
        record: Some(record),
        ..*scope
    };
    Ok(Approver::Named {
        person: person.evaluate(&scope)?.id().map(AccountId),
        stand_in: permission,
    })
}
