//! Plans a command that creates, updates, deletes or moves a record.

use super::changeset::Changeset;
use super::{Record, sequence};
use crate::catalog::{Assignment, Command, Model, ModelId, Risk, Slot, Verb};
use crate::pipeline::{Access, Outcome, Plan};
use crate::value::expression::Scope;
use crate::value::{Kind, Param, Value};
use crate::{Code, Error, Id, Name, Result, suggest};

pub async fn run(access: &Access<'_>, command: &Command, arguments: &Value) -> Result<Plan> {
    let model = access.catalog().model(command.model)?;
    let mut changeset = Changeset::new(access, arguments);
    let target = arguments.get("id").id();
    let mut named: Vec<_> = target.map(|id| (Name::new_static("id"), model.id, id)).into_iter().collect();
    references(&access.tool.inputs, arguments, &mut named);
    changeset.load_visible(&named).await?;

    let before = target.and_then(|id| changeset.pin(model.id, id));
    let mut record = match &before {
        Some(before) => {
            check_target(access, command, model, before, arguments)?;
            before.clone()
        }
        None => new_record(access, model)?,
    };
    take_inputs(access, command, arguments, &mut record)?;

    // `$record` is the record as the call found it or, in a create, as its inputs make it.
    let seen = before.unwrap_or_else(|| record.clone());
    for (slot, value) in changeset.evaluate(&seen, |scope| assignments(command, scope)).await? {
        record.set(slot, value);
    }
    let mut numbers = Vec::new();
    for (slot, assignment) in &command.set {
        if let (Assignment::Sequence(pattern), Some(field)) = (assignment, model.field_at(*slot)) {
            let (value, number) = sequence::next(access, model.id, field, pattern).await?;
            record.set(*slot, value);
            numbers.push(number);
        }
    }
    let risk = changeset.evaluate(&seen, |scope| risk(command, &record, scope)).await?;

    let (done, record) = match command.verb {
        Verb::Create => ("Created", changeset.put(model.id, record)),
        Verb::Update | Verb::Transition { .. } => ("Updated", changeset.put(model.id, record)),
        Verb::Delete => ("Deleted", changeset.delete(model.id, record)),
    };
    let outcome = Outcome::record(format!("{done} {} {}.", model.code, record.id()), model.id, record);
    Ok(Plan { outcome: Some(outcome), risk, numbers, ..changeset.plan().await? })
}

/// Adds the records that the arguments refer to, each with its argument's name.
fn references(params: &[Param], object: &Value, found: &mut Vec<(Name, ModelId, Id)>) {
    for param in params {
        let value = object.get(&param.code);
        let (kind, values) = match param.kind() {
            Kind::List(item) => (&item.kind, value.items()),
            kind => (kind, std::slice::from_ref(value)),
        };
        for value in values {
            match (kind, value) {
                (Kind::Reference(model), Value::Id(id)) => found.push((param.code.clone(), *model, *id)),
                (Kind::Object(members), _) => references(members, value, found),
                _ => {}
            }
        }
    }
}

fn new_record(access: &Access<'_>, model: &Model) -> Result<Record> {
    let mut record = Record::new(access.aura.ids.next(), access.caller.id());
    for field in model.declared() {
        if let Some(default) = &field.param.default {
            record.set(field.slot, default.evaluate(&access.scope())?);
        }
    }
    Ok(record)
}

fn check_target(
    access: &Access<'_>,
    command: &Command,
    model: &Model,
    record: &Record,
    arguments: &Value,
) -> Result<()> {
    if let Some(expected) = arguments.get("expected_version").count().filter(|expected| *expected != record.version()) {
        let found = record.version();
        return Err(
            Code::Conflict.because(format!("The record is at version {found}, not {expected}. Read it again first."))
        );
    }
    let Verb::Transition { slot, from, .. } = &command.verb else { return Ok(()) };
    let Some(field) = model.field_at(*slot).filter(|_| !from.contains(record.get(*slot))) else { return Ok(()) };
    let shown = |value: &Value| value.shown(field.kind()).json().to_string();
    let may_know =
        !field.param.sensitive && access.caller.holds_all(field.needs.iter().chain([&model.read_permission]));
    let actual = if may_know { format!(", and it is {}", shown(record.get(*slot))) } else { String::new() };
    let allowed = from.iter().map(shown).collect::<Vec<_>>().join(" or ");
    Err(Code::PreconditionFailed.because(format!("`{}` must be {allowed}{actual}.", field.code())))
}

fn take_inputs(access: &Access<'_>, command: &Command, arguments: &Value, record: &mut Record) -> Result<()> {
    for name in arguments.get("clear").texts() {
        let names = command.input_fields.iter().map(|(name, _)| name.as_str());
        let input = command.input_fields.iter().find(|(input, _)| input == name);
        let (_, slot) = input.ok_or_else(|| Error::invalid(suggest::unknown("field to clear", name, names)))?;
        if !arguments.get(name).is_empty() {
            return Err(Error::invalid(format!("`{name}` is both given and cleared.")));
        }
        record.set(*slot, Value::Empty);
    }
    let given = command.input_fields.iter().filter(|(name, _)| !arguments.get(name).is_empty());
    given.clone().for_each(|(name, slot)| record.set(*slot, arguments.get(name).clone()));
    if command.verb == Verb::Update
        && command.set.is_empty()
        && given.count() + arguments.get("clear").items().len() == 0
    {
        let names: Vec<_> = access.tool.inputs.iter().map(|param| param.code.as_str()).collect();
        return Err(Error::invalid(format!(
            "Nothing to change. Give one of: {}. To empty a field, use `clear`.",
            names.join(", ")
        )));
    }
    Ok(())
}

/// Tests the preconditions, then gives the values that the command itself sets.
fn assignments(command: &Command, scope: &Scope<'_>) -> Result<Vec<(Slot, Value)>> {
    for precondition in &command.preconditions {
        if !precondition.condition.bind(scope)?.holds(&precondition.subject.evaluate(scope)?, scope.zone) {
            return Err(Code::PreconditionFailed.because(&precondition.message));
        }
    }
    let mut values = Vec::new();
    for (slot, assignment) in &command.set {
        if let Assignment::Value(expression) = assignment {
            values.push((*slot, expression.evaluate(scope)?));
        }
    }
    if let Verb::Transition { slot, to, .. } = &command.verb {
        values.push((*slot, to.clone()));
    }
    Ok(values)
}

fn risk(command: &Command, afterwards: &Record, scope: &Scope<'_>) -> Result<Risk> {
    let mut risk = Risk::L1;
    for (condition, level) in &command.risk_when {
        if condition.bind(scope)?.holds(afterwards.get(condition.slot), scope.zone) {
            risk = risk.max(*level);
        }
    }
    Ok(risk)
}
