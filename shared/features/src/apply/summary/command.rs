//! Describes what a command does to records, as facts.

use super::part::{Bearing, Part};
use super::wording::Wording;
use aura_catalog::{Assignment, Command, Effect, EffectVerb, Precondition, Verb};
use aura_types::value::Period;
use aura_types::value::expression::Check;
use aura_types::{ModelId, Result, Slot};

pub fn describe(part: &mut Part, wording: &Wording<'_>, command: &Command) -> Result<()> {
    let own = command.model;
    let wording = &wording.with_lets(&command.lets);
    let identity = ("verb", own, &command.verb);
    part.add(Bearing::Grant, identity, verb_text(wording, command))?;
    for (_, slot) in &command.input_fields {
        let text = format!("lets its caller set `{}`", wording.field(own, *slot));
        part.add(Bearing::Grant, ("field", own, slot), text)?;
    }
    for (position, named) in command.lets.iter().enumerate() {
        let value = wording.expression(&named.value);
        let text = format!("takes `$let.{}` to be {value}", named.name);
        // A guard may rest on it, and so may what it writes.
        part.add(Bearing::Grant, ("let", position, &named.value), text)?;
    }
    for (slot, value) in &command.set {
        let text = format!("sets {}", assignment(wording, own, *slot, value));
        part.add(Bearing::Grant, ("set", own, slot, value), text)?;
    }
    for effect in &command.effects {
        describe_effect(part, wording, effect)?;
    }
    describe_guards(part, wording, command)
}

fn verb_text(wording: &Wording<'_>, command: &Command) -> String {
    let model = wording.model(command.model);
    let field = |slot| format!("`{}`", wording.field(command.model, slot));
    match &command.verb {
        Verb::Create => format!("creates a `{model}`"),
        Verb::Update => format!("updates a `{model}`"),
        Verb::Delete => format!("deletes a `{model}`"),
        Verb::Upsert(by) => {
            let fields: Vec<_> = by.values.iter().map(|(slot, _)| field(*slot)).collect();
            format!(
                "updates the `{model}` with the same {}, or creates one",
                fields.join(" and ")
            )
        }
        Verb::Transition { slot, from, to } => {
            let from: Vec<_> = from.iter().map(Wording::literal).collect();
            format!(
                "moves the {} of a `{model}` from {} to {}",
                field(*slot),
                from.join(" or "),
                Wording::literal(to)
            )
        }
    }
}

fn describe_guards(part: &mut Part, wording: &Wording<'_>, command: &Command) -> Result<()> {
    // A condition's message may name a field, and so change with a rename.
    for Precondition { check, .. } in &command.preconditions {
        let text = format!("requires that {}", wording.check(check));
        part.add(Bearing::Guard, ("precondition", check), text)?;
    }
    for (check, level) in &command.risk_when {
        let text = format!("is {level:?} when {}", wording.check(check));
        part.add(Bearing::Guard, ("risk_when", check, level), text)?;
    }
    if let Some(person) = &command.approver {
        let text = format!("is decided by {}", wording.expression(person));
        part.add(Bearing::Guard, ("approver", person), text)?;
    }
    match (&command.approver_permission, &command.approver) {
        (Some(permission), Some(_)) => {
            let text = format!("lets holders of `{permission}` stand in for its approver");
            part.add_text(Bearing::Grant, text)?;
        }
        (Some(permission), None) => {
            let text = format!("needs an approver with `{permission}`");
            part.add_text(Bearing::Guard, text)?;
        }
        (None, _) => {}
    }
    if !command.is_undoable {
        part.add_text(Bearing::Guard, "cannot be undone".into())?;
    }
    Ok(())
}

fn describe_effect(part: &mut Part, wording: &Wording<'_>, effect: &Effect) -> Result<()> {
    let mut when = String::new();
    if let Some(list) = &effect.each {
        when += &format!(" for each item of {}", wording.expression(list));
    }
    for check in &effect.when {
        when += &format!(", if {}", wording.check(check));
    }
    let checks: &[Check] = &effect.when;
    for Precondition { check, .. } in &effect.require {
        let text = format!("requires that {}{when}", wording.check(check));
        let target = effect.write.as_ref().map(|write| &write.verb);
        part.add(
            Bearing::Guard,
            ("require", &effect.each, checks, target, check),
            text,
        )?;
    }
    let Some(write) = &effect.write else {
        return Ok(());
    };
    let model = wording.model(write.model);
    let set = write.set.iter();
    let set: Vec<_> = set
        .map(|(slot, value)| assignment(wording, write.model, *slot, value))
        .collect();
    let set = set.join(", ");
    let (bearing, text) = match &write.verb {
        EffectVerb::Create => (
            Bearing::Grant,
            format!("also creates a `{model}`{when}, setting {set}"),
        ),
        EffectVerb::Update(target) => {
            let target = wording.expression(target);
            (
                Bearing::Grant,
                format!("also updates the `{model}` at {target}{when}, setting {set}"),
            )
        }
        EffectVerb::Delete(target) => {
            let target = wording.expression(target);
            (
                Bearing::Deletion,
                format!("also deletes the `{model}` at {target}{when}"),
            )
        }
    };
    part.add(bearing, ("effect", &effect.each, checks, write), text)
}

fn assignment(wording: &Wording<'_>, model: ModelId, slot: Slot, value: &Assignment) -> String {
    let field = wording.field(model, slot);
    let sequence = match value {
        Assignment::Value(value) => return format!("`{field}` to {}", wording.expression(value)),
        Assignment::Sequence(sequence) => sequence,
    };
    let mut text = format!("`{field}` to the next number in {}", sequence.pattern);
    if sequence.is_gapless {
        text += ", with no gaps";
    }
    if let Some((name, _)) = Period::ALL
        .iter()
        .find(|(_, period)| Some(*period) == sequence.restart)
    {
        text += &format!(", from one each {name}");
    }
    text
}
