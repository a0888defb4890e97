//! Values that a definition computes when it is called: `$user`, `$today+7d`, paths and arithmetic.

use super::condition::Condition;
use super::{EMPTY, Kind, Record, Value, number, parse};
use crate::{AccountId, Code, Error, Id, ModelId, Name, Result, Slot, limits};
use jiff::{Span, Timestamp, tz::TimeZone};
use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expression {
    Literal(Value),
    User,
    UserEmail,
    Now,
    Today {
        months: i32,
        days: i32,
    },
    /// The first moment of a date, in the tenant's zone.
    StartOf(Box<Expression>),
    /// A value of the call, then a field of each record that the value before it refers to.
    Path {
        root: Root,
        through: Vec<(ModelId, Slot)>,
    },
    Arithmetic(Operator, Vec<Expression>),
    /// `of` for each item of the list `over`, folded.
    Total {
        operator: Operator,
        of: Box<Expression>,
        over: Box<Expression>,
    },
    /// To this many places, halves away from zero.
    Round(Box<Expression>, u32),
    Referrers(Box<Referrers>),
    /// Values as one text.
    Join(Vec<(Expression, Kind)>),
}

/// The ids of the stored records of `model` whose field `by` refers to `parent`, and that meet the conditions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Referrers {
    pub model: ModelId,
    pub by: Slot,
    pub parent: Expression,
    pub conditions: Vec<Condition<Expression>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Root {
    Input(Name),
    Record(Slot),
    /// A field of the record as the call found it, even in an effect.
    Before(Slot),
    /// A field of the record that an effect updates.
    Target(Slot),
    /// The current item of a list, or one of its members.
    Item(Option<Name>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// To 28 digits, so a quotient that does not end can be stored only once it is rounded.
    Divide,
    Min,
    Max,
}

/// Gives records, as far as they have been read.
pub trait Lookup: Sync {
    fn record(&self, model: ModelId, id: Id) -> Option<&Record>;

    fn referring(&self, model: ModelId, by: Slot, parent: Id) -> Vec<&Record>;

    /// Hears of each field whose value an expression takes.
    fn note_read(&self, record: Id, slot: Slot);
}

/// What expressions can see.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub user: AccountId,
    pub email: &'a str,
    pub now: Timestamp,
    pub zone: &'a TimeZone,
    pub input: &'a Value,
    pub record: Option<&'a Record>,
    pub before: Option<&'a Record>,
    pub target: Option<&'a Record>,
    pub item: &'a Value,
    pub lookup: Option<&'a dyn Lookup>,
    /// The work done so far for the outermost expression.
    pub steps: Option<&'a AtomicUsize>,
}

impl<'a> Scope<'a> {
    pub fn new(user: AccountId, email: &'a str, now: Timestamp, zone: &'a TimeZone) -> Self {
        Self {
            user,
            email,
            now,
            zone,
            input: &EMPTY,
            record: None,
            before: None,
            target: None,
            item: &EMPTY,
            lookup: None,
            steps: None,
        }
    }

    fn root(&self, root: &Root) -> &'a Value {
        match root {
            Root::Input(name) => self.input.get(name),
            Root::Record(slot) => self.read(self.record, *slot),
            Root::Before(slot) => self.read(self.before, *slot),
            Root::Target(slot) => self.read(self.target, *slot),
            Root::Item(None) => self.item,
            Root::Item(Some(name)) => self.item.get(name),
        }
    }

    /// A field's value, which is empty if there is no record.
    pub fn read<'r>(&self, record: Option<&'r Record>, slot: Slot) -> &'r Value {
        let Some(record) = record else { return &EMPTY };
        if let Some(lookup) = self.lookup {
            lookup.note_read(record.id(), slot);
        }
        record.get(slot)
    }
}

impl Expression {
    /// Totals within totals multiply, and so does a join of long texts. So the work is counted.
    pub fn evaluate(&self, scope: &Scope<'_>) -> Result<Value> {
        const STEP_BYTES: usize = 16;
        let Some(steps) = scope.steps else {
            return self.evaluate(&Scope {
                steps: Some(&AtomicUsize::new(0)),
                ..*scope
            });
        };
        let value = self.compute(scope)?;
        let taken = 1 + value.weight() / STEP_BYTES;
        if steps.fetch_add(taken, Ordering::Relaxed) + taken > limits::EXPRESSION_STEPS {
            let most = limits::EXPRESSION_STEPS;
            return Err(Code::TooLarge.because(format!(
                "A computed value would take more than {most} steps."
            )));
        }
        Ok(value)
    }

    fn compute(&self, scope: &Scope<'_>) -> Result<Value> {
        Ok(match self {
            Self::Literal(value) => value.clone(),
            Self::User => Value::Id(*scope.user),
            Self::UserEmail => Value::Text(scope.email.into()),
            Self::Now => Value::Time(scope.now),
            Self::Today { months, days } => {
                let offset = Span::new()
                    .try_months(*months)
                    .and_then(|span| span.try_days(*days));
                let date = offset.and_then(|offset| {
                    scope.zone.to_datetime(scope.now).date().checked_add(offset)
                });
                Value::Date(date.map_err(|_| Error::invalid("A computed date is out of range."))?)
            }
            Self::StartOf(date) => match date.evaluate(scope)? {
                Value::Date(day) => {
                    parse::start_of(day, scope.zone).map_or(Value::Empty, Value::Time)
                }
                other => other,
            },
            Self::Path { root, through } => {
                let follow = |value: &Value, (model, slot): &(ModelId, Slot)| {
                    scope.read(
                        value.id().and_then(|id| scope.lookup?.record(*model, id)),
                        *slot,
                    )
                };
                through.iter().fold(scope.root(root), follow).clone()
            }
            Self::Arithmetic(operator, operands) => {
                operator.fold(operands.iter().map(|operand| operand.evaluate(scope)))?
            }
            Self::Total { operator, of, over } => {
                let list = over.evaluate(scope)?;
                operator.fold(
                    list.items()
                        .iter()
                        .map(|item| of.evaluate(&Scope { item, ..*scope })),
                )?
            }
            Self::Round(inner, places) => {
                inner
                    .evaluate(scope)?
                    .number()
                    .map_or(Value::Empty, |number| {
                        Value::Number(
                            number
                                .round_dp_with_strategy(
                                    *places,
                                    RoundingStrategy::MidpointAwayFromZero,
                                )
                                .normalize(),
                        )
                    })
            }
            Self::Referrers(referrers) => {
                let Referrers {
                    model,
                    by,
                    parent,
                    conditions,
                } = &**referrers;
                let conditions: Vec<_> = conditions
                    .iter()
                    .map(|condition| condition.bind(scope))
                    .collect::<Result<_>>()?;
                let found = scope
                    .lookup
                    .zip(parent.evaluate(scope)?.id())
                    .map(|(lookup, id)| lookup.referring(*model, *by, id));
                let meets = |record: &&Record| {
                    conditions
                        .iter()
                        .all(|test| test.holds(record.get(test.slot), scope.zone))
                };
                let matching = found.into_iter().flatten().filter(meets);
                Value::List(
                    matching
                        .map(|record| scope.read(Some(record), Slot::ID).clone())
                        .collect(),
                )
            }
            Self::Join(parts) => {
                let texts = parts
                    .iter()
                    .map(|(part, kind)| Ok(part.evaluate(scope)?.shown(kind).text()));
                Value::Text(texts.collect::<Result<String>>()?.into())
            }
        })
    }

    pub fn reads_input(&self, name: &str) -> bool {
        self.reads(&|root, _| matches!(root, Root::Input(input) if input == name))
    }

    /// Whether it has a path that `test` accepts.
    pub fn reads(&self, test: &impl Fn(&Root, &[(ModelId, Slot)]) -> bool) -> bool {
        let reads_itself = match self {
            Self::Path { root, through } => test(root, through),
            Self::Referrers(referrers) => {
                let compares = |condition: &Condition<Self>| {
                    test(&Root::Item(None), &[(referrers.model, condition.slot)])
                };
                referrers.conditions.iter().any(compares)
            }
            _ => false,
        };
        reads_itself || self.parts().into_iter().any(|part| part.reads(test))
    }

    /// The expressions directly inside it.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::StartOf(inner) | Self::Round(inner, _) => vec![inner],
            Self::Arithmetic(_, operands) => operands.iter().collect(),
            Self::Total { of, over, .. } => vec![of, over],
            Self::Referrers(referrers) => {
                let operands = referrers
                    .conditions
                    .iter()
                    .flat_map(|condition| &condition.operands);
                operands.chain([&referrers.parent]).collect()
            }
            Self::Join(parts) => parts.iter().map(|(part, _)| part).collect(),
            Self::Path { .. }
            | Self::Literal(_)
            | Self::User
            | Self::UserEmail
            | Self::Now
            | Self::Today { .. } => Vec::new(),
        }
    }
}

impl Operator {
    /// An empty operand counts as zero, but is neither the least nor the greatest.
    fn fold(self, operands: impl Iterator<Item = Result<Value>>) -> Result<Value> {
        let (mut total, empty) = (
            None,
            (!matches!(self, Self::Min | Self::Max)).then_some(Decimal::ZERO),
        );
        for operand in operands {
            let Some(next) = operand?.number().or(empty) else {
                continue;
            };
            let exact = match (total, self) {
                (None, _) => Some(next),
                (Some(total), Self::Add) => number::add(total, next),
                (Some(total), Self::Subtract) => number::add(total, -next),
                (Some(_), Self::Divide) if next.is_zero() => return Ok(Value::Empty),
                (Some(total), Self::Divide) => {
                    total.checked_div(next).map(|quotient| quotient.normalize())
                }
                (Some(total), Self::Min) => Some(next.min(total)),
                (Some(total), Self::Max) => Some(next.max(total)),
                (Some(total), Self::Multiply) => number::multiply(total, next),
            };
            total =
                Some(exact.ok_or_else(|| {
                    Error::invalid("A computed number needs more than 28 digits.")
                })?);
        }
        Ok(total.or(empty).map_or(Value::Empty, Value::Number))
    }
}
