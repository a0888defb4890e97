//! What a command does beyond its own target, on the command's authority and in the same commit.

use super::changeset::Changeset;
use super::{Record, sequence};
use crate::catalog::{Assignment, Each, Effect, Model, Slot};
use crate::store::limits::COMMIT_ITEMS;
use crate::value::Value;
use crate::value::expression::Scope;
use crate::{Code, Error, Id, Result};

impl Changeset<'_> {
    /// `scope.record` is the command's target.
    pub(super) async fn run(&mut self, effect: &Effect, scope: Scope<'_>) -> Result<()> {
        let model = self.access.catalog().model(effect.model)?;
        let items = self.items(&effect.each, scope).await?;
        // All the targets are found first, so that they are read in one round trip.
        let find = |scope: &Scope<'_>| {
            let mut chosen: Vec<(&Value, Option<Id>)> = Vec::new();
            for item in &items {
                let scope = Scope { item, ..*scope };
                let target = effect.update.as_ref().map(|target| target.evaluate(&scope)).transpose()?;
                let applies =
                    effect.when.iter().try_fold(true, |all, test| test.holds(&scope).map(|holds| all && holds))?;
                chosen.extend(
                    (applies && target != Some(Value::Empty)).then(|| (item, target.and_then(|target| target.id()))),
                );
            }
            Ok(chosen)
        };
        let chosen = self.evaluate(scope, find).await?;
        self.load(chosen.iter().filter_map(|(_, id)| Some((model.id, (*id)?))).collect()).await?;

        for (item, id) in chosen {
            let gone = || {
                Code::Conflict.because(format!("The {} record that the command updates does not exist.", model.code))
            };
            let target = id.map(|id| self.pin(model.id, id).ok_or_else(gone)).transpose()?;
            let mut record = target.clone().map_or_else(|| self.new_record(model), Ok)?;
            self.assign(model, &effect.set, Scope { item, target: target.as_ref(), ..scope }, &mut record).await?;
            self.put(model.id, record);
        }
        Ok(())
    }

    async fn items(&mut self, each: &Each, scope: Scope<'_>) -> Result<Vec<Value>> {
        match each {
            Each::Once => Ok(vec![Value::Empty]),
            Each::Given(list) => Ok(list.evaluate(&scope)?.items().to_vec()),
            Each::Stored { model, by } => {
                let model = self.access.catalog().model(*model)?;
                let field =
                    model.field_at(*by).ok_or_else(|| Error::internal("an effect loops by a field that is gone"))?;
                let ids = self.referrers(model, field, scope.record.map(Record::id).unwrap_or_default()).await?;
                if ids.len() > COMMIT_ITEMS {
                    return Err(self.too_many());
                }
                Ok(ids
                    .into_iter()
                    .filter_map(|id| self.pin(model.id, id))
                    .map(|record| Value::Id(record.id()))
                    .collect())
            }
        }
    }

    pub(super) fn new_record(&self, model: &Model) -> Result<Record> {
        let mut record = Record::new(self.access.aura.ids.next(), self.access.caller.id());
        record.set(Slot::VAULT, self.access.caller.vault.filter(|_| model.in_vault()).map_or(Value::Empty, Value::Id));
        for field in model.declared() {
            if let Some(default) = &field.param.default {
                record.set(field.slot, default.evaluate(&self.access.scope())?);
            }
        }
        Ok(record)
    }

    /// Carries out a `set`. No value in it sees what another sets.
    pub(super) async fn assign(
        &mut self,
        model: &Model,
        set: &[(Slot, Assignment)],
        scope: Scope<'_>,
        record: &mut Record,
    ) -> Result<()> {
        for (slot, assignment) in set {
            let value = match (assignment, model.field_at(*slot)) {
                (Assignment::Value(expression), _) => self.evaluate(scope, |scope| expression.evaluate(scope)).await?,
                (Assignment::Sequence(pattern), Some(field)) => {
                    let (value, number) = sequence::next(self.access, model.id, field, pattern).await?;
                    self.numbers.push(number);
                    value
                }
                (Assignment::Sequence(_), None) => return Err(Error::internal("a command sets a field that is gone")),
            };
            record.set(*slot, value);
        }
        Ok(())
    }
}
