//! What a command does beyond its own target, on the command's authority and in the same commit.

use super::changeset::{Changeset, Place};
use super::sequence;
use aura_catalog::{Assignment, Each, Effect, Model};
use aura_types::value::expression::{Expression, Scope};
use aura_types::value::{Record, Value};
use aura_types::{Code, Error, Id, Result, Slot};

impl Changeset<'_> {
    /// Runs an effect of the command whose record is at `own`, and gives the items that `when` left out.
    pub(super) async fn run_effect(
        &mut self,
        effect: &Effect,
        own: Place,
        scope: Scope<'_>,
    ) -> Result<Vec<Value>> {
        let model = self.access.catalog().model(effect.model)?;
        let own_record = self.pin(own.0, own.1);
        let at_start = Scope {
            record: own_record.as_ref(),
            ..scope
        };
        let items = self.items(&effect.each, own.1, at_start).await?;
        if items.len() > 1 {
            self.read_ahead(effect, &items, at_start).await?;
        }

        let mut skipped = Vec::new();
        for item in &items {
            // Each item sees what the earlier ones did, to the command's own record too.
            let own_record = self.pin(own.0, own.1);
            let scope = Scope {
                item,
                record: own_record.as_ref(),
                ..scope
            };
            if !effect.when.is_empty() && !self.test(scope, |scope| applies(effect, scope)).await? {
                skipped.push(item.clone());
                continue;
            }
            self.write_effect(effect, model, scope).await?;
            self.check_count()?;
        }
        Ok(skipped)
    }

    /// Creates or updates the effect's record for one item.
    async fn write_effect(
        &mut self,
        effect: &Effect,
        model: &Model,
        scope: Scope<'_>,
    ) -> Result<()> {
        let mut target = None;
        if let Some(path) = &effect.update {
            let reference = self.evaluate(scope, |scope| path.evaluate(scope)).await?;
            // An empty reference has nothing to update.
            let Some(id) = reference.id() else {
                return Ok(());
            };
            target = Some(self.target(model, id).await?);
        }
        let mut record = match &target {
            Some(target) => target.clone(),
            None => self.new_record(model, &scope)?,
        };
        let scope = Scope {
            target: target.as_ref(),
            ..scope
        };
        self.assign(model, &effect.set, scope, &mut record).await?;
        self.put(model.id, record);
        Ok(())
    }

    /// Reads what the items will need in one round trip, and not in one for each.
    async fn read_ahead(
        &mut self,
        effect: &Effect,
        items: &[Value],
        scope: Scope<'_>,
    ) -> Result<()> {
        if !effect.when.is_empty() {
            let try_all = |scope: &Scope<'_>| {
                for item in items {
                    // The outcome is dropped here, and worked out again when the effect runs for the item.
                    _ = applies(effect, &Scope { item, ..*scope });
                }
                Ok(())
            };
            self.test(scope, try_all).await?;
        }
        let Some(path) = &effect.update else {
            return Ok(());
        };
        let find_all = |scope: &Scope<'_>| -> Result<Vec<Value>> {
            items
                .iter()
                .map(|item| path.evaluate(&Scope { item, ..*scope }))
                .collect()
        };
        let targets = self.evaluate(scope, find_all).await?;
        let places = targets
            .iter()
            .filter_map(Value::id)
            .map(|id| (effect.model, id));
        self.load(places.collect()).await?;
        Ok(())
    }

    async fn target(&mut self, model: &Model, id: Id) -> Result<Record> {
        self.load([(model.id, id)].into()).await?;
        self.pin(model.id, id).ok_or_else(|| {
            Code::Conflict.because(format!(
                "The {} record that the command updates does not exist.",
                model.code
            ))
        })
    }

    /// The values that `$item` takes, in a command whose record has the id `own`.
    async fn items(&mut self, each: &Each, own: Id, scope: Scope<'_>) -> Result<Vec<Value>> {
        match each {
            Each::Once => Ok(vec![Value::Empty]),
            Each::Given(list) => Ok(list.evaluate(&scope)?.items().to_vec()),
            Each::Stored { model, by } => {
                let model = self.access.catalog().model(*model)?;
                let field = model
                    .field_at(*by)
                    .ok_or_else(|| Error::internal("an effect loops by a field that is gone"))?;
                let ids = self.referrers(model, field, own).await?;
                Ok(ids
                    .into_iter()
                    .filter_map(|id| self.pin(model.id, id))
                    .map(|record| Value::Id(record.id()))
                    .collect())
            }
        }
    }

    pub(super) fn new_record(&self, model: &Model, scope: &Scope<'_>) -> Result<Record> {
        let mut record = Record::new(self.access.instance().next_id(), scope.user);
        let vault = match self.access.caller().vault {
            Some(vault) if model.in_vault() => Value::Id(*vault),
            _ => Value::Empty,
        };
        record.set(Slot::VAULT, vault);
        for field in model.declared() {
            if let Some(default) = &field.param.default {
                record.set(field.slot, default.evaluate(scope)?);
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
        let is_new = self.current((model.id, record.id())).is_none();
        for (slot, assignment) in set {
            match assignment {
                Assignment::Value(expression) => {
                    let value = self
                        .evaluate(scope, |scope| expression.evaluate(scope))
                        .await?;
                    // A new record keeps its default where there is no value, unless the definition says `null`.
                    let keeps_default =
                        is_new && value.is_empty() && !matches!(expression, Expression::Literal(_));
                    if !keeps_default {
                        record.set(*slot, value);
                    }
                }
                Assignment::Sequence(_) if self.is_trial => {}
                Assignment::Sequence(pattern) => {
                    let field = model
                        .field_at(*slot)
                        .ok_or_else(|| Error::internal("a command sets a field that is gone"))?;
                    let (value, number) =
                        sequence::next(self.access, model.id, field, pattern).await?;
                    self.numbers.push(number);
                    record.set(*slot, value);
                }
            }
        }
        Ok(())
    }
}

fn applies(effect: &Effect, scope: &Scope<'_>) -> Result<bool> {
    for condition in &effect.when {
        if !condition.holds(scope)? {
            return Ok(false);
        }
    }
    Ok(true)
}
