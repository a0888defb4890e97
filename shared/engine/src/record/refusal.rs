//! A refusal by a command's rules, with the values behind it. A command reads on its own authority, so each of those
//! is shown only if its caller could have read it.

use super::changeset::{Changeset, Place};
use aura_catalog::{Command, Compared, FieldId, Model, Precondition};
use aura_types::value::expression::Scope;
use aura_types::value::{Kind, Record, Value};
use aura_types::{Code, Error, Id, Result, Slot};
use std::collections::BTreeSet;

/// A longer value is left out.
const SHOWN_BYTES: usize = 200;

pub(super) struct Refusal {
    pub error: Error,
    evidence: Vec<Evidence>,
}

/// A part of a sentence, and what it tells of.
struct Evidence {
    text: String,
    fields: Vec<FieldId>,
    records: BTreeSet<Id>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let evidence = Vec::new();
        Self { error, evidence }
    }
}

impl Refusal {
    /// Says which stored record an effect had come to. `record` is `None` if the effect has deleted it.
    pub fn at_record(mut self, model: &Model, id: Id, record: Option<&Record>) -> Self {
        let name = match (model.key_field(), record) {
            (Some(key), Some(record)) => {
                format!("{} ({id})", record.get(key.slot).shown(key.kind()).json())
            }
            _ => id.to_string(),
        };
        let evidence = Evidence {
            text: format!("`$item` is the {} {name}", model.code),
            fields: vec![(model.id, Slot::ID)],
            records: BTreeSet::from([id]),
        };
        self.evidence.insert(0, evidence);
        self
    }
}

impl Changeset<'_> {
    /// Refuses for the first of `rules` that does not hold.
    pub(super) fn require<'r>(
        &mut self,
        command: &Command,
        rules: impl IntoIterator<Item = &'r Precondition>,
        scope: Scope<'_>,
    ) -> Result<(), Refusal> {
        for rule in rules {
            if self.test(scope, |scope| rule.check.holds(scope))? || self.is_guessing() {
                continue;
            }
            let compared = rule.compared.iter();
            let evidence = compared.filter_map(|value| self.evidence(command, value, scope));
            return Err(Refusal {
                error: Code::PreconditionFailed.because(&rule.message),
                evidence: evidence.collect(),
            });
        }
        Ok(())
    }

    fn evidence(
        &self,
        command: &Command,
        compared: &Compared,
        scope: Scope<'_>,
    ) -> Option<Evidence> {
        let (value, reads) = self.compute_apart(scope, |scope| compared.value.evaluate(scope));
        let value = value.ok().filter(|value| value.weight() <= SHOWN_BYTES)?;
        let mut fields = command.fields_read(&command.sources_of([&compared.value]));
        let mut records: BTreeSet<_> = reads.into_iter().map(|(record, _)| record).collect();
        if let Kind::Reference(model) = compared.kind {
            // Even the id of a record is hidden with it.
            for id in value.items().iter().chain([&value]).filter_map(Value::id) {
                records.insert(self.pin(model, id)?.id());
            }
            fields.push((model, Slot::ID));
        }
        let shown = match value {
            Value::Empty => "empty".to_owned(),
            Value::Number(_) => value.shown(&compared.kind).text(),
            _ => value.shown(&compared.kind).json().to_string(),
        };
        Some(Evidence {
            text: format!("{} is {shown}", compared.label),
            fields,
            records,
        })
    }

    /// The error, with those of its values that the caller may see.
    pub(super) async fn explain(&self, refusal: Refusal) -> Result<Error> {
        let mut shown = Vec::new();
        for evidence in refusal.evidence {
            if !shown.contains(&evidence.text) && self.may_see(&evidence).await? {
                shown.push(evidence.text);
            }
        }
        if shown.is_empty() {
            return Ok(refusal.error);
        }
        Ok(refusal
            .error
            .showing(&format!("Here {}.", shown.join(", and "))))
    }

    async fn may_see(&self, evidence: &Evidence) -> Result<bool> {
        let access = self.access;
        let mut models = BTreeSet::new();
        for (model, slot) in &evidence.fields {
            let model = access.catalog().model(*model)?;
            let may_read = model.field_at(*slot).is_some_and(|field| {
                !field.param.sensitive && access.caller().holds_all(&field.needs)
            });
            if !may_read || access.permit_reading(model).is_err() {
                return Ok(false);
            }
            if access.caller().is_restricted(model) {
                models.insert(model.id);
            }
        }
        let mut places = Vec::new();
        for model in models {
            places.extend(evidence.records.iter().map(|id| (model, *id)));
        }
        // A row rule cannot be tested on a record that was read in part, or that was made and is gone again.
        let is_unknown = |place: &Place| {
            let is_whole = self.before(*place).or(self.current(*place)).is_some();
            !is_whole
                && (self.abridged.contains_key(place) || self.edits.causes.contains_key(place))
        };
        if places.iter().any(is_unknown) {
            return Ok(false);
        }
        Ok(self.hidden_now_or_then(places).await?.is_empty())
    }
}
