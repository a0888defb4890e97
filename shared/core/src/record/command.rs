//! Plans a command that creates, updates, deletes or moves a record.

use super::Record;
use super::changeset::Changeset;
use crate::catalog::{Command, Model, ModelId, Risk, Verb};
use crate::pipeline::{Access, Outcome, Plan};
use crate::value::expression::Scope;
use crate::value::{Kind, Param, Value};
use crate::{Code, Error, Id, Name, Result, suggest};

pub async fn run(access: &Access<'_>, command: &Command, arguments: &Value) -> Result<Plan> {
    let (model, mut changeset) = (access.catalog().model(command.model)?, Changeset::new(access));
    let target = access.options.target;
    let mut named: Vec<_> = target.map(|id| (Name::new_static("id"), model.id, id)).into_iter().collect();
    references(&access.tool.inputs, arguments, &mut named);
    changeset.load_visible(&named).await?;

    let before = target.and_then(|id| changeset.pin(model.id, id));
    before.iter().try_for_each(|before| check_target(access, command, model, before))?;
    let mut record = before.clone().map_or_else(|| changeset.new_record(model), Ok)?;
    take_inputs(access, command, arguments, &mut record)?;

    // `$record` is the record as the call found it or, in a create, as its inputs make it.
    let (place, found) = ((model.id, record.id()), before.unwrap_or_else(|| record.clone()));
    let scope = Scope { input: arguments, record: Some(&found), before: Some(&found), ..access.scope() };
    changeset.evaluate(scope, |scope| check_preconditions(command, scope)).await?;
    changeset.assign(model, &command.set, scope, &mut record).await?;
    if let Verb::Transition { slot, to, .. } = &command.verb {
        record.set(*slot, to.clone());
    }
    changeset.put(model.id, record);
    changeset.leaving = Some(place).filter(|_| command.verb == Verb::Delete);
    for effect in &command.effects {
        let record = changeset.pin(model.id, place.1);
        Box::pin(changeset.run(effect, Scope { record: record.as_ref(), ..scope })).await?;
    }

    let mut record = changeset.pin(model.id, place.1).unwrap_or_default();
    let risk = changeset.evaluate(scope, |scope| risk(command, &record, scope)).await?;
    let done = match command.verb {
        Verb::Create => "Created",
        Verb::Update | Verb::Transition { .. } => "Updated",
        Verb::Delete => {
            Box::pin(changeset.delete_cascading(place)).await?;
            record = found;
            "Deleted"
        }
    };
    let outcome = Some(Outcome::record(format!("{done} {} {}.", model.code, record.id()), model.id, record));
    let guarded = access
        .tool
        .inputs
        .iter()
        .filter(|param| access.options.uses(param, arguments))
        .filter_map(|param| param.permission.as_ref());
    let permissions = access.tool.permissions.iter().chain(guarded).cloned().collect();
    Ok(Plan {
        outcome,
        risk,
        permissions,
        approver_permission: command.approver_permission.clone(),
        ..changeset.plan().await?
    })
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

fn check_target(access: &Access<'_>, command: &Command, model: &Model, record: &Record) -> Result<()> {
    if let Some(expected) = access.options.expected_version.filter(|expected| *expected != record.version()) {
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
    for name in &access.options.clear {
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
        && command.effects.is_empty()
        && given.count() + access.options.clear.len() == 0
    {
        let names: Vec<_> = access.tool.inputs.iter().map(|param| param.code.as_str()).collect();
        return Err(Error::invalid(format!(
            "Nothing to change. Give one of: {}. To empty a field, use `clear`.",
            names.join(", ")
        )));
    }
    Ok(())
}

fn check_preconditions(command: &Command, scope: &Scope<'_>) -> Result<()> {
    for precondition in &command.preconditions {
        if !precondition.holds(scope)? {
            return Err(Code::PreconditionFailed.because(&precondition.message));
        }
    }
    Ok(())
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
