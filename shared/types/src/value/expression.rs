//! Values that a definition computes when it is called: `$user`, `$today+7d`, paths and arithmetic.

use super::condition::Condition;
use super::{EMPTY, Kind, Record, Value, number, parse};
use crate::{AccountId, Code, Error, Id, ModelId, Name, Result, Slot, limits};
use jiff::{Span, Timestamp, tz::TimeZone};
use rust_decimal::{Decimal, RoundingStrategy};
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

    /// Those that refer to `parent` in their field `by`, and meet the conditions.
    fn referring(
        &self,
        model: ModelId,
        by: Slot,
        parent: Id,
        conditions: &[Condition],
    ) -> Vec<&Record>;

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

    /// The value at the end of a path. It is empty if a reference on the way is.
    fn follow(&self, root: &Root, through: &[(ModelId, Slot)]) -> &'a Value {
        let mut value = self.root(root);
        for (model, slot) in through {
            let (Some(lookup), Some(id)) = (self.lookup, value.id()) else {
                return &EMPTY;
            };
            value = self.read(lookup.record(*model, id), *slot);
        }
        value
    }

    fn today_plus(&self, months: i32, days: i32) -> Result<Value> {
        let out_of_range = |_| Error::invalid("A computed date is out of range.");
        let offset = Span::new().try_months(months).map_err(out_of_range)?;
        let offset = offset.try_days(days).map_err(out_of_range)?;
        let today = self.zone.to_datetime(self.now).date();
        let date = today.checked_add(offset).map_err(out_of_range)?;
        Ok(Value::Date(date))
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
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::User => Ok(Value::Id(*scope.user)),
            Self::UserEmail => Ok(Value::Text(scope.email.into())),
            Self::Now => Ok(Value::Time(scope.now)),
            Self::Today { months, days } => scope.today_plus(*months, *days),
            Self::StartOf(date) => Ok(start_of(date.evaluate(scope)?, scope.zone)),
            Self::Path { root, through } => Ok(scope.follow(root, through).clone()),
            Self::Arithmetic(operator, operands) => {
                operator.fold(operands.iter().map(|operand| operand.evaluate(scope)))
            }
            Self::Total { operator, of, over } => {
                let list = over.evaluate(scope)?;
                let evaluate_for = |item| of.evaluate(&Scope { item, ..*scope });
                operator.fold(list.items().iter().map(evaluate_for))
            }
            Self::Round(inner, places) => Ok(round(&inner.evaluate(scope)?, *places)),
            Self::Referrers(referrers) => referrers.ids(scope),
            Self::Join(parts) => join(parts, scope),
        }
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

fn start_of(value: Value, zone: &TimeZone) -> Value {
    let Value::Date(day) = value else {
        return value;
    };
    match parse::start_of(day, zone) {
        Some(time) => Value::Time(time),
        None => Value::Empty,
    }
}

fn round(value: &Value, places: u32) -> Value {
    let Some(number) = value.number() else {
        return Value::Empty;
    };
    let rounded = number.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero);
    Value::Number(rounded.normalize())
}

fn join(parts: &[(Expression, Kind)], scope: &Scope<'_>) -> Result<Value> {
    let mut text = String::new();
    for (part, kind) in parts {
        let value = part.evaluate(scope)?;
        text.push_str(&value.shown(kind).text());
    }
    Ok(Value::Text(text.into()))
}

impl Referrers {
    fn ids(&self, scope: &Scope<'_>) -> Result<Value> {
        let mut conditions = Vec::with_capacity(self.conditions.len());
        for condition in &self.conditions {
            conditions.push(condition.bind(scope)?);
        }
        let parent = self.parent.evaluate(scope)?;
        let (Some(lookup), Some(parent)) = (scope.lookup, parent.id()) else {
            return Ok(Value::List(Vec::new()));
        };
        let mut ids = Vec::new();
        for record in lookup.referring(self.model, self.by, parent, &conditions) {
            ids.push(scope.read(Some(record), Slot::ID).clone());
        }
        Ok(Value::List(ids))
    }
}

impl Operator {
    pub fn fold(self, operands: impl Iterator<Item = Result<Value>>) -> Result<Value> {
        let mut total = None;
        for operand in operands {
            let Some(next) = operand?.number().or(self.empty_operand()) else {
                continue;
            };
            total = match total {
                None => Some(next),
                Some(_) if self == Self::Divide && next.is_zero() => return Ok(Value::Empty),
                Some(so_far) => Some(self.apply(so_far, next)?),
            };
        }
        match total.or(self.empty_operand()) {
            Some(total) => Ok(Value::Number(total)),
            None => Ok(Value::Empty),
        }
    }

    /// An empty operand counts as zero, but is neither the least nor the greatest.
    fn empty_operand(self) -> Option<Decimal> {
        match self {
            Self::Min | Self::Max => None,
            _ => Some(Decimal::ZERO),
        }
    }

    fn apply(self, left: Decimal, right: Decimal) -> Result<Decimal> {
        let result = match self {
            Self::Add => number::add(left, right),
            Self::Subtract => number::add(left, -right),
            Self::Multiply => number::multiply(left, right),
            Self::Divide => left.checked_div(right).map(|quotient| quotient.normalize()),
            Self::Min => Some(right.min(left)),
            Self::Max => Some(right.max(left)),
        };
        result.ok_or_else(|| Error::invalid("A computed number needs more than 28 digits."))
    }
}
