//! What a command does beyond its own target, on the command's authority and in the same commit.

use super::changeset::{Changeset, Place};
use super::refusal::Refusal;
use aura_catalog::{Assignment, Command, Effect, EffectVerb, EffectWrite, Model};
use aura_types::value::expression::{Binding, Check, Expression, Root, Scope};
use aura_types::value::{Record, Value};
use aura_types::{Code, Error, Result, Slot};
use std::ops::Range;

/// A command that is under way.
pub(super) struct Running<'r> {
    pub command: &'r Command,
    pub own: Place,
    /// The values of its `let`, by position.
    pub lets: Vec<Binding>,
}

/// Whether an effect's `when` held for an item.
#[derive(PartialEq)]
enum Applied {
    Yes,
    No,
}

impl Changeset<'_> {
    /// Gives the items that `when` left out.
    pub(super) fn run_effect(
        &mut self,
        running: &mut Running<'_>,
        effect: &Effect,
        scope: Scope<'_>,
    ) -> Result<Vec<Value>, Refusal> {
        let mut skipped = Vec::new();
        let list = effect
            .each
            .as_ref()
            .map(|list| running.command.resolved(list));
        for (position, item) in self.items(running, effect, scope)?.iter().enumerate() {
            if let Some(Expression::Path {
                root: Root::Input(list),
                ..
            }) = list
            {
                self.cause.item = Some((list.clone(), position));
            }
            let outcome = match self.run_for_item(running, effect, Scope { item, ..scope }) {
                Ok(Applied::Yes) => Ok(()),
                Ok(Applied::No) => {
                    skipped.push(item.clone());
                    Ok(())
                }
                Err(refusal) => Err(self.at_item(refusal, list, item)?),
            };
            self.cause.item = None;
            self.unless_guessing(outcome)?;
            self.check_count()?;
        }
        Ok(skipped)
    }

    /// The values that `$item` takes.
    fn items(
        &self,
        running: &Running<'_>,
        effect: &Effect,
        scope: Scope<'_>,
    ) -> Result<Vec<Value>> {
        let Some(list) = &effect.each else {
            return Ok(vec![Value::Empty]);
        };
        let scope = Scope {
            record: self.current(running.own),
            lets: &running.lets,
            ..scope
        };
        let Value::List(items) = self.compute(scope, |scope| list.evaluate(scope))? else {
            return Ok(Vec::new());
        };
        if let Expression::Referrers(list) = list {
            for id in items.iter().filter_map(Value::id) {
                self.pin(list.model, id);
            }
        }
        Ok(items)
    }

    fn at_item(
        &self,
        mut refusal: Refusal,
        list: Option<&Expression>,
        item: &Value,
    ) -> Result<Refusal> {
        refusal.error = self.cause.name_item(refusal.error);
        if let (Some(Expression::Referrers(list)), Some(id)) = (list, item.id()) {
            let model = self.access.catalog().model(list.model)?;
            return Ok(refusal.at_record(model, id, self.current((model.id, id))));
        }
        Ok(refusal)
    }

    fn run_for_item(
        &mut self,
        running: &mut Running<'_>,
        effect: &Effect,
        scope: Scope<'_>,
    ) -> Result<Applied, Refusal> {
        // Each item sees what the earlier ones did, to the command's own record too.
        let own = self.current(running.own).cloned();
        let scope = Scope {
            record: own.as_ref(),
            ..scope
        };
        self.bind(
            running.command,
            effect.lets.clone(),
            &mut running.lets,
            scope,
        )?;
        let scope = Scope {
            lets: &running.lets,
            ..scope
        };
        if !self.test(scope, |scope| Check::all_hold(&effect.when, scope))? {
            return Ok(Applied::No);
        }
        let target = match &effect.write {
            Some(write) => self.target(write, scope)?,
            None => None,
        };
        let scope = Scope {
            target: target.as_ref(),
            ..scope
        };
        self.require(running.command, &effect.require, scope)?;
        if let Some(write) = &effect.write {
            self.write_effect(write, scope)?;
        }
        Ok(Applied::Yes)
    }

    /// The record that an effect updates or deletes. An empty reference has none, and nor has a second delete.
    fn target(&self, write: &EffectWrite, scope: Scope<'_>) -> Result<Option<Record>> {
        let (EffectVerb::Update(reference) | EffectVerb::Delete(reference)) = &write.verb else {
            return Ok(None);
        };
        let Some(id) = self.compute(scope, |scope| reference.evaluate(scope))?.id() else {
            return Ok(None);
        };
        let target = self.pin(write.model, id).cloned();
        if target.is_none() && matches!(write.verb, EffectVerb::Update(_)) {
            return Err(Code::Conflict.because(format!(
                "The {} record that the command updates does not exist.",
                self.access.catalog().model(write.model)?.code
            )));
        }
        Ok(target)
    }

    fn write_effect(&mut self, write: &EffectWrite, scope: Scope<'_>) -> Result<()> {
        let model = self.access.catalog().model(write.model)?;
        let mut record = match (&write.verb, scope.target) {
            (EffectVerb::Create, _) => self.new_record(model, &scope)?,
            (EffectVerb::Update(_), Some(target)) => target.clone(),
            (EffectVerb::Delete(_), Some(target)) => {
                return self.delete_cascading((model.id, target.id()));
            }
            (_, None) => return Ok(()),
        };
        self.assign(model, &write.set, scope, &mut record)?;
        self.put(model.id, record);
        Ok(())
    }

    /// Works out some of a command's `let`, in order, and puts them at their positions in `lets`.
    pub(super) fn bind(
        &self,
        command: &Command,
        positions: Range<usize>,
        lets: &mut Vec<Binding>,
        scope: Scope<'_>,
    ) -> Result<()> {
        lets.resize(positions.start, Binding::default());
        for named in command.lets.get(positions).into_iter().flatten() {
            let scope = Scope { lets, ..scope };
            let (value, reads) = self.compute_apart(scope, |scope| named.value.evaluate(scope));
            let value = value?;
            lets.push(Binding { value, reads });
        }
        Ok(())
    }

    /// Carries out a `set`. No value in it sees what another sets.
    pub(super) fn assign<'s>(
        &mut self,
        model: &Model,
        set: impl IntoIterator<Item = &'s (Slot, Assignment)>,
        scope: Scope<'_>,
        record: &mut Record,
    ) -> Result<()> {
        let is_new = self.current((model.id, record.id())).is_none();
        for (slot, assignment) in set {
            match assignment {
                Assignment::Value(expression) => {
                    let value = self.compute(scope, |scope| expression.evaluate(scope))?;
                    // A new record keeps its default where there is no value, unless the definition says `null`.
                    let keeps_default =
                        is_new && value.is_empty() && !matches!(expression, Expression::Literal(_));
                    if !keeps_default {
                        record.set(*slot, value);
                    }
                }
                Assignment::Sequence(_) if self.is_trial => {}
                // To replace a gapless number would leave a gap.
                Assignment::Sequence(sequence)
                    if sequence.is_gapless && !is_new && !record.get(*slot).is_empty() => {}
                Assignment::Sequence(sequence) => {
                    let field = model
                        .field_at(*slot)
                        .ok_or_else(|| Error::internal("a command sets a field that is gone"))?;
                    record.set(*slot, self.next_number(model, field, sequence)?);
                }
            }
        }
        Ok(())
    }
}
