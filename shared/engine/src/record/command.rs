//! Plans a command that creates, updates, deletes or moves a record.

use super::changeset::{Changeset, Named, Place};
use super::not_found;
use crate::access::Access;
use crate::plan::{Outcome, Proposal, ReadVersion, Write};
use aura_catalog::{Command, Model, Precondition, Risk, Verb};
use aura_types::value::expression::Scope;
use aura_types::value::{Kind, Param, Record, Value};
use aura_types::{Code, Error, Id, Name, Result, Slot, suggest};

pub async fn run(access: &Access<'_>, command: &Command, arguments: &Value) -> Result<Write> {
    let model = access.catalog().model(command.model)?;
    let target = access.options().target;
    let mut changeset = Changeset::new(access);
    changeset
        .load_visible(&named_records(access, command, arguments))
        .await?;
    if let Some(record) = target.and_then(|id| changeset.current((model.id, id))) {
        check_target(access, command, model, record)?;
    }
    check_inputs(access, command, arguments)?;

    let scope = Scope {
        input: arguments,
        ..access.scope()
    };
    let Executed { found, conditions } = execute(
        &mut changeset,
        command,
        target,
        &access.options().clear,
        scope,
    )
    .await?;
    let place = (model.id, found.id());
    let mut record = own_record(&changeset, place)?;
    let risk = conditions.risk.max(access.tool().risk);
    let done = match command.verb {
        Verb::Create => "Created",
        Verb::Update | Verb::Transition { .. } => "Updated",
        Verb::Delete => {
            Box::pin(changeset.delete_cascading(vec![place])).await?;
            record = found;
            "Deleted"
        }
    };

    let read_versions = if access.involves_approval(risk) {
        approval_depends_on(&mut changeset, command, place, &conditions)?
    } else {
        Vec::new()
    };
    if access.is_approved() {
        changeset.mark_approved();
    }
    let outcome = Outcome::record(
        format!("{done} {} {}.", model.code, record.id()),
        model.id,
        record,
    );
    let approver_permission = command.approver_permission.clone();
    let proposal = Proposal {
        risk,
        read_versions,
        approver_permission,
        ..changeset.propose().await?
    };
    Ok(Write { outcome, proposal })
}

/// What must be unchanged for a held call to run once it is approved.
fn approval_depends_on(
    changeset: &mut Changeset<'_>,
    command: &Command,
    place: Place,
    conditions: &Conditions,
) -> Result<Vec<ReadVersion>> {
    let has_inputs = !changeset.access.tool().inputs.is_empty();
    let whole = if command.acts_on_whole_record(has_inputs) {
        Some(place)
    } else {
        None
    };
    let mut read_versions = changeset.read_versions(&command.amounts(), whole)?;
    read_versions.push(ReadVersion::digest(
        "which of its effects apply".into(),
        &conditions.skipped,
    )?);
    Ok(read_versions)
}

/// The command's own record, with the edits so far.
fn own_record(changeset: &Changeset<'_>, (model, id): Place) -> Result<Record> {
    changeset
        .pin(model, id)
        .ok_or_else(|| Error::internal("a command lost its record"))
}

/// What a command would do if it were called.
pub enum Trial {
    Accepted(Conditions),
    Refused(Error),
}

/// Runs a command on the changeset as it stands, only to see how its conditions come out.
///
/// An error means that the trial itself failed, which tells nothing of the command.
pub async fn try_out(
    changeset: &mut Changeset<'_>,
    command: &Command,
    target: Option<Id>,
    clear: &[Name],
    scope: Scope<'_>,
) -> Result<Trial> {
    changeset.is_trial = true;
    match execute(changeset, command, target, clear, scope).await {
        Ok(executed) => Ok(Trial::Accepted(executed.conditions)),
        Err(error) if error.is_inconclusive() || error.code == Code::TooLarge => Err(error),
        Err(refusal) => Ok(Trial::Refused(refusal)),
    }
}

/// How the conditions of a call came out, apart from its preconditions.
pub struct Conditions {
    /// Each item for which a `when` did not hold, with the position of its effect.
    pub skipped: Vec<(usize, Value)>,
    /// The highest level of the `risk_when` that hold.
    pub risk: Risk,
}

struct Executed {
    /// `$record`: the record as the call found it or, in a create, as its inputs make it.
    found: Record,
    conditions: Conditions,
}

/// Tests the preconditions, and makes every edit but a delete's own.
async fn execute(
    changeset: &mut Changeset<'_>,
    command: &Command,
    target: Option<Id>,
    clear: &[Name],
    scope: Scope<'_>,
) -> Result<Executed> {
    let model = changeset.access.catalog().model(command.model)?;
    let before = match target {
        Some(id) => Some(
            changeset
                .pin(model.id, id)
                .ok_or_else(|| not_found(model, "id"))?,
        ),
        None => None,
    };
    let mut record = match &before {
        Some(before) => before.clone(),
        None => changeset.new_record(model, &scope)?,
    };
    for (name, slot) in &command.input_fields {
        let given = scope.input.get(name);
        if !given.is_empty() || clear.contains(name) {
            record.set(*slot, given.clone());
        }
    }

    let place: Place = (model.id, record.id());
    let found = before.unwrap_or_else(|| record.clone());
    let scope = Scope {
        record: Some(&found),
        before: Some(&found),
        ..scope
    };
    if !command.preconditions.is_empty() {
        changeset
            .test(scope, |scope| {
                check_preconditions(&command.preconditions, scope)
            })
            .await?;
    }
    changeset
        .assign(model, &command.set, scope, &mut record)
        .await?;
    if let Verb::Transition { slot, to, .. } = &command.verb {
        record.set(*slot, to.clone());
    }
    changeset.put(model.id, record);
    if command.verb == Verb::Delete {
        changeset.leaving = Some(place);
    }
    let mut skipped = Vec::new();
    for (position, effect) in command.effects.iter().enumerate() {
        for item in Box::pin(changeset.run_effect(effect, place, scope)).await? {
            skipped.push((position, item));
        }
    }
    let risk = rate(changeset, command, place, scope).await?;
    Ok(Executed {
        found,
        conditions: Conditions { skipped, risk },
    })
}

/// The risk of a call that has made its edits to the record at `place`.
async fn rate(
    changeset: &mut Changeset<'_>,
    command: &Command,
    place: Place,
    scope: Scope<'_>,
) -> Result<Risk> {
    if command.risk_when.is_empty() {
        return Ok(Risk::L1);
    }
    let record = own_record(changeset, place)?;
    // What the risk is taken from counts twice: a held call depends on it, and a call that runs relies on it.
    changeset
        .test(scope, |scope| risk(command, &record, scope))
        .await?;
    changeset
        .evaluate(scope, |scope| risk(command, &record, scope))
        .await
}

/// The call's target, and the records that its arguments refer to.
fn named_records(access: &Access<'_>, command: &Command, arguments: &Value) -> Vec<Named> {
    let mut named = Vec::new();
    if let Some(id) = access.options().target {
        named.push(Named {
            argument: Name::new_static("id"),
            place: (command.model, id),
        });
    }
    add_references(&access.tool().inputs, arguments, &mut named);
    named
}

fn add_references(params: &[Param], object: &Value, found: &mut Vec<Named>) {
    for param in params {
        let value = object.get(&param.code);
        let (kind, values) = match param.kind() {
            Kind::List(item) => (&item.kind, value.items()),
            kind => (kind, std::slice::from_ref(value)),
        };
        for value in values {
            match (kind, value) {
                (Kind::Reference(model), Value::Id(id)) => {
                    found.push(Named {
                        argument: param.code.clone(),
                        place: (*model, *id),
                    });
                }
                (Kind::Object(members), _) => add_references(members, value, found),
                _ => {}
            }
        }
    }
}

fn check_target(
    access: &Access<'_>,
    command: &Command,
    model: &Model,
    record: &Record,
) -> Result<()> {
    let found = record.version();
    if let Some(expected) = access.options().expected_version
        && expected != found
    {
        return Err(Code::Conflict.because(format!(
            "The record is at version {found}, not {expected}. Read it again first."
        )));
    }
    if let Verb::Transition { slot, from, .. } = &command.verb
        && !command.verb.can_start_from(record)
    {
        return refuse_state(access, model, record.get(*slot), *slot, from);
    }
    Ok(())
}

/// Refuses a transition of a record whose `state`, in `slot`, is none of `from`.
fn refuse_state(
    access: &Access<'_>,
    model: &Model,
    state: &Value,
    slot: Slot,
    from: &[Value],
) -> Result<()> {
    let Some(field) = model.field_at(slot) else {
        return Ok(());
    };
    let shown = |value: &Value| value.shown(field.kind()).json().to_string();
    let may_know = !field.param.sensitive
        && access
            .caller()
            .holds_all(field.needs.iter().chain([&model.read_permission]));
    let actual = if may_know {
        format!(", and it is {}", shown(state))
    } else {
        String::new()
    };
    let allowed = from.iter().map(shown).collect::<Vec<_>>().join(" or ");
    Err(Code::PreconditionFailed.because(format!("`{}` must be {allowed}{actual}.", field.code())))
}

fn check_inputs(access: &Access<'_>, command: &Command, arguments: &Value) -> Result<()> {
    let names = || command.input_fields.iter().map(|(name, _)| name.as_str());
    for name in &access.options().clear {
        if names().all(|input| input != name) {
            return Err(Error::invalid(suggest::unknown(
                "field to clear",
                name,
                names(),
            )));
        }
        if !arguments.get(name).is_empty() {
            return Err(Error::invalid(format!(
                "`{name}` is both given and cleared."
            )));
        }
    }
    let only_takes_inputs =
        command.verb == Verb::Update && command.set.is_empty() && command.effects.is_empty();
    let has_none =
        access.options().clear.is_empty() && names().all(|name| arguments.get(name).is_empty());
    if only_takes_inputs && has_none {
        let names: Vec<_> = access
            .tool()
            .inputs
            .iter()
            .map(|param| param.code.as_str())
            .collect();
        return Err(Error::invalid(format!(
            "Nothing to change. Give one of: {}. To empty a field, use `clear`.",
            names.join(", ")
        )));
    }
    Ok(())
}

pub fn check_preconditions<'p>(
    preconditions: impl IntoIterator<Item = &'p Precondition>,
    scope: &Scope<'_>,
) -> Result<()> {
    for precondition in preconditions {
        if !precondition.holds(scope)? {
            return Err(Code::PreconditionFailed.because(&precondition.message));
        }
    }
    Ok(())
}

/// The highest level of the command's `risk_when` that holds for a record.
pub fn risk(command: &Command, record: &Record, scope: &Scope<'_>) -> Result<Risk> {
    let mut risk = Risk::L1;
    for (condition, level) in &command.risk_when {
        let bound = condition.bind(scope)?;
        let value = scope.read(Some(record), condition.slot);
        if bound.holds(value, scope.zone) {
            risk = risk.max(*level);
        }
    }
    Ok(risk)
}
