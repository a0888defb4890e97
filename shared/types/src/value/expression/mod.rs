//! Values that a definition computes when it is called: `$user`, `$today+7d`, paths, arithmetic and choices.

mod arithmetic;
mod check;
mod referrers;
mod scope;
mod shift;
mod walk;

pub use arithmetic::Operator;
pub use check::Check;
pub use referrers::{Referrers, SortBy};
pub use scope::{Binding, Lookup, Reads, Root, Scope};
pub use shift::Unit;
pub use walk::{HasSources, Source};

use super::condition::Condition;
use super::{Kind, Value, parse};
use crate::{Code, ModelId, Result, Slot, limits};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicUsize, Ordering};

/// A value counts one more step for each so many of its bytes.
const STEP_BYTES: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expression {
    Literal(Value),
    User,
    UserEmail,
    Now,
    Today,
    /// The first moment of a date, in the tenant's zone.
    StartOf(Box<Self>),
    /// A date or a time, moved `by` so many of `unit`.
    Shift {
        start: Box<Self>,
        by: Box<Self>,
        unit: Unit,
    },
    /// A value of the call, then a field of each record that the value before it refers to.
    Path {
        root: Root,
        through: Vec<(ModelId, Slot)>,
    },
    Arithmetic(Operator, Vec<Self>),
    /// `of` for each item of the list `over`, folded.
    Total {
        operator: Operator,
        of: Box<Self>,
        over: Box<Self>,
    },
    /// To this many places, halves away from zero.
    Round(Box<Self>, u32),
    /// A list of references.
    Referrers(Box<Referrers>),
    /// A reference to the first of them, if there is one.
    First(Box<Referrers>),
    /// Values as one text.
    Join(Vec<(Self, Kind)>),
    If {
        checks: Vec<Check>,
        then: Box<Self>,
        otherwise: Box<Self>,
    },
    /// The first that is not empty.
    Coalesce(Vec<Self>),
}

impl From<Root> for Expression {
    fn from(root: Root) -> Self {
        let through = Vec::new();
        Self::Path { root, through }
    }
}

impl Expression {
    /// Totals within totals multiply, and so does a join of long texts. So the work is counted.
    pub fn evaluate(&self, scope: &Scope<'_>) -> Result<Value> {
        if scope.steps.is_none() {
            return self.evaluate(&Scope {
                steps: Some(&AtomicUsize::new(0)),
                ..*scope
            });
        }
        let value = self.compute(scope)?;
        scope.count_steps(1 + value.weight() / STEP_BYTES)?;
        Ok(value)
    }

    fn compute(&self, scope: &Scope<'_>) -> Result<Value> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::User => Ok(Value::Id(*scope.user)),
            Self::UserEmail => Ok(Value::Text(scope.email.into())),
            Self::Now => Ok(Value::Time(scope.now)),
            Self::Today => Ok(Value::Date(scope.zone.to_datetime(scope.now).date())),
            Self::StartOf(date) => Ok(start_of(date.evaluate(scope)?, scope.zone)),
            Self::Shift { start, by, unit } => {
                unit.shift(start.evaluate(scope)?, &by.evaluate(scope)?, scope.zone)
            }
            Self::Path { root, through } => Ok(scope.follow(root, through).clone()),
            Self::Arithmetic(operator, operands) => {
                operator.fold(operands.iter().map(|operand| operand.evaluate(scope)))
            }
            Self::Total { operator, of, over } => {
                let list = over.evaluate(scope)?;
                let evaluate_for = |item| of.evaluate(&Scope { item, ..*scope });
                operator.fold(list.items().iter().map(evaluate_for))
            }
            Self::Round(inner, places) => Ok(arithmetic::round(&inner.evaluate(scope)?, *places)),
            Self::Referrers(list) => list.ids(scope).map(Value::List),
            Self::First(list) => Ok(list.ids(scope)?.into_iter().next().unwrap_or(Value::Empty)),
            Self::Join(parts) => join(parts, scope),
            Self::If {
                checks,
                then,
                otherwise,
            } => {
                if Check::all_hold(checks, scope)? {
                    then.evaluate(scope)
                } else {
                    otherwise.evaluate(scope)
                }
            }
            Self::Coalesce(choices) => coalesce(choices, scope),
        }
    }
}

impl Condition<Expression> {
    pub fn bind(&self, scope: &Scope<'_>) -> Result<Condition> {
        Ok(Condition {
            slot: self.slot,
            op: self.op,
            operands: operand_values(&self.operands, scope)?,
            caseless: self.caseless,
        })
    }
}

impl Scope<'_> {
    fn count_steps(&self, taken: usize) -> Result<()> {
        let most = limits::EXPRESSION_STEPS;
        match self.steps {
            Some(steps) if steps.fetch_add(taken, Ordering::Relaxed) + taken > most => {
                Err(Code::TooLarge.because(format!(
                    "A computed value would take more than {most} steps."
                )))
            }
            _ => Ok(()),
        }
    }
}

/// A list among them stands for its items.
fn operand_values(operands: &[Expression], scope: &Scope<'_>) -> Result<Vec<Value>> {
    let mut values = Vec::with_capacity(operands.len());
    for operand in operands {
        match operand.evaluate(scope)? {
            Value::List(items) => values.extend(items),
            value => values.push(value),
        }
    }
    Ok(values)
}

fn start_of(value: Value, zone: &TimeZone) -> Value {
    let Value::Date(day) = value else {
        return value;
    };
    match parse::start_of(day, zone) {
        Some(time) => Value::Time(time),
        None => Value::Empty,
    }
}

fn join(parts: &[(Expression, Kind)], scope: &Scope<'_>) -> Result<Value> {
    let mut text = String::new();
    for (part, kind) in parts {
        let value = part.evaluate(scope)?;
        text.push_str(&value.shown(kind).text());
    }
    Ok(Value::Text(text.into()))
}

fn coalesce(choices: &[Expression], scope: &Scope<'_>) -> Result<Value> {
    for choice in choices {
        let value = choice.evaluate(scope)?;
        if !value.is_empty() {
            return Ok(value);
        }
    }
    Ok(Value::Empty)
}
