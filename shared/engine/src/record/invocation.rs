//! What a call of a command names, and the checks of its arguments that need its record.

use super::changeset::Place;
use crate::access::{Access, Invocation};
use aura_catalog::{Model, Verb};
use aura_types::value::{Kind, Param, Record, Value};
use aura_types::{Code, Error, Id, Name, Result, Slot, suggest};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A record that the caller named in an argument.
pub(super) struct Named {
    pub argument: Name,
    pub place: Place,
}

impl Invocation<'_> {
    /// The same call, with the ids of earlier calls' records in place of their stand-ins.
    pub(super) fn with_ids(&self, ids: &BTreeMap<Id, Id>) -> Self {
        let real = |id| ids.get(&id).copied().unwrap_or(id);
        let mut invocation = self.clone();
        if !ids.is_empty() {
            invocation.target = self.target.map(real);
            Arc::make_mut(&mut invocation.arguments).replace_ids(&real);
        }
        invocation
    }

    pub(super) fn given_fields(&self) -> Vec<Slot> {
        let is_given =
            |name: &Name| !self.arguments.get(name).is_empty() || self.clear.contains(name);
        let inputs = self.command.input_fields.iter();
        inputs
            .filter(|(name, _)| is_given(name))
            .map(|(_, slot)| *slot)
            .collect()
    }

    /// Its target, and the records that its arguments refer to.
    pub(super) fn named_records(&self) -> Vec<Named> {
        let mut named = Vec::new();
        if let Some(id) = self.target {
            named.push(Named {
                argument: Name::new_static("id"),
                place: (self.command.model, id),
            });
        }
        add_references(&self.tool.inputs, &self.arguments, "", &mut named);
        named
    }

    /// `stored` is the target before the call's batch, and `current` as the calls before this one leave it.
    pub(super) fn check_target(
        &self,
        access: &Access<'_>,
        stored: Option<&Record>,
        current: &Record,
    ) -> Result<()> {
        let stored = stored.map(Record::version);
        if self.matched_version.is_some() && self.matched_version != stored {
            return Err(access.reader().went_stale());
        }
        let found = stored.unwrap_or(current.version());
        if let Some(expected) = self.expected_version
            && expected != found
            && expected != current.version()
        {
            return Err(Code::Conflict.because(format!(
                "The record is at version {found}, not {expected}. Read it again first."
            )));
        }
        if let Verb::Transition { slot, from, .. } = &self.command.verb
            && !self.command.verb.can_start_from(current)
        {
            let model = access.catalog().model(self.command.model)?;
            return refuse_state(access, model, current.get(*slot), *slot, from);
        }
        Ok(())
    }

    pub(super) fn check_inputs(&self) -> Result<()> {
        let Self {
            command, arguments, ..
        } = self;
        let names = || command.input_fields.iter().map(|(name, _)| name.as_str());
        for name in &self.clear {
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
        let has_none = self.clear.is_empty() && names().all(|name| arguments.get(name).is_empty());
        if only_takes_inputs && has_none {
            let names: Vec<_> = self
                .tool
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
}

/// `within` is the place of `object` among the arguments, such as `lines[3].`.
fn add_references(params: &[Param], object: &Value, within: &str, found: &mut Vec<Named>) {
    for param in params {
        let value = object.get(&param.code);
        let Kind::List(item) = param.kind() else {
            add_reference(
                param.kind(),
                value,
                || format!("{within}{}", param.code),
                found,
            );
            continue;
        };
        for (position, value) in value.items().iter().enumerate() {
            let place = || format!("{within}{}[{position}]", param.code);
            add_reference(&item.kind, value, place, found);
        }
    }
}

fn add_reference(kind: &Kind, value: &Value, place: impl Fn() -> String, found: &mut Vec<Named>) {
    match (kind, value) {
        (Kind::Reference(model), Value::Id(id)) => found.push(Named {
            argument: place().into(),
            place: (*model, *id),
        }),
        (Kind::Object(members), _) => add_references(members, value, &(place() + "."), found),
        _ => {}
    }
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
