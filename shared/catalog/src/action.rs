//! What a tool does when it is called.

use crate::{Builtin, Http, Query, Risk};
use aura_types::value::condition::Condition;
use aura_types::value::expression::{Expression, Scope};
use aura_types::value::{Record, Value};
use aura_types::{ModelId, Name, Permission, Result, Slot};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    List(ModelId),
    Get(ModelId),
    /// A named query, or a command of type `query`.
    Query(Box<Query>),
    Write(Box<Command>),
    Http(Box<Http>),
    Builtin(Builtin),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub model: ModelId,
    pub verb: Verb,
    /// The arguments that go straight into fields.
    pub input_fields: Vec<(Name, Slot)>,
    pub preconditions: Vec<Precondition>,
    pub set: Vec<(Slot, Assignment)>,
    pub effects: Vec<Effect>,
    pub risk_when: Vec<(Condition<Expression>, Risk)>,
    pub approver_permission: Option<Permission>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verb {
    Create,
    Update,
    Delete,
    Transition {
        slot: Slot,
        from: Vec<Value>,
        to: Value,
    },
}

impl Verb {
    /// Whether the record is in a state that a transition starts from. Other verbs take a record in any state.
    pub fn can_start_from(&self, record: &Record) -> bool {
        match self {
            Self::Transition { slot, from, .. } => from.contains(record.get(*slot)),
            Self::Create | Self::Update | Self::Delete => true,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Precondition {
    pub subject: Expression,
    pub condition: Condition<Expression>,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Assignment {
    Value(Expression),
    /// A pattern such as `D-{yyyy}-{seq}`.
    Sequence(Name),
}

impl Command {
    /// Those of its conditions, its assignments, its risk and its effects.
    pub fn all_expressions(&self) -> Vec<&Expression> {
        let mut all = Vec::new();
        all.extend(
            self.preconditions
                .iter()
                .flat_map(Precondition::expressions),
        );
        all.extend(Assignment::expressions(&self.set));
        for (condition, _) in &self.risk_when {
            all.extend(&condition.operands);
        }
        for effect in &self.effects {
            if let Each::Given(list) = &effect.each {
                all.push(list);
            }
            all.extend(effect.when.iter().flat_map(Precondition::expressions));
            if let Some(target) = &effect.update {
                all.push(target);
            }
            all.extend(Assignment::expressions(&effect.set));
        }
        all
    }

    /// Each `set` with the model that it writes to: those of its effects, then its own.
    pub fn sets(&self) -> Vec<(ModelId, &[(Slot, Assignment)])> {
        let mut sets = Vec::new();
        for effect in &self.effects {
            sets.push((effect.model, effect.set.as_slice()));
        }
        sets.push((self.model, &self.set));
        sets
    }
}

impl Assignment {
    /// Those of a `set`. A sequence has none.
    pub fn expressions(set: &[(Slot, Self)]) -> impl Iterator<Item = &Expression> {
        set.iter()
            .filter_map(|(_, assignment)| assignment.expression())
    }

    pub fn expression(&self) -> Option<&Expression> {
        if let Self::Value(expression) = self {
            Some(expression)
        } else {
            None
        }
    }
}

impl Precondition {
    pub fn holds(&self, scope: &Scope<'_>) -> Result<bool> {
        let condition = self.condition.bind(scope)?;
        let subject = self.subject.evaluate(scope)?;
        Ok(condition.holds(&subject, scope.zone))
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.condition.operands.iter().chain([&self.subject])
    }
}

/// Creates or updates a record of `model`, for each item that meets `when`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Effect {
    pub each: Each,
    pub when: Vec<Precondition>,
    pub model: ModelId,
    /// The reference to the record to update; `None` to create one.
    pub update: Option<Expression>,
    pub set: Vec<(Slot, Assignment)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Each {
    Once,
    /// The items of a list parameter.
    Given(Expression),
    /// The records of `model` whose field `by` refers to the command's target.
    Stored {
        model: ModelId,
        by: Slot,
    },
}
