//! Which records a call asks for: a query's conditions, bound to the call's caller and arguments.

use super::keyword::Keyword;
use crate::access::{Access, KnownParents};
use crate::record::View;
use aura_catalog::{Join, Parent};
use aura_types::value::condition::{Condition, Op};
use aura_types::value::expression::{Expression, HasSources, Root, Scope};
use aura_types::value::filter::Filter;
use aura_types::value::{Record, Value};
use aura_types::{Code, Id, Result, Slot, limits};
use parking_lot::Mutex;
use std::sync::Arc;

pub type IdSet = foldhash::HashSet<Id>;

#[derive(Clone)]
pub struct Selection<'a> {
    pub view: View<'a>,
    pub joins: Vec<Join>,
    pub has: Vec<Has<'a>>,
    /// All must hold. None of them is an `All`, and each `Not` is as far inside as it can be.
    pub filter: Vec<Filter>,
    pub keyword: Option<Keyword<'a>>,
    /// A reference, and the records that it must name one of.
    pub parents: Option<(Slot, IdSet)>,
}

#[derive(Clone)]
pub struct Has<'a> {
    pub selection: Selection<'a>,
    pub by: Slot,
    pub parent: Parent<Option<Id>>,
    pub into: Slot,
    pub known: Arc<Mutex<KnownParents>>,
}

impl<'a> Selection<'a> {
    /// All that the caller sees.
    pub fn all(view: View<'a>) -> Self {
        Self {
            view,
            joins: Vec::new(),
            has: Vec::new(),
            filter: Vec::new(),
            keyword: None,
            parents: None,
        }
    }

    pub fn bind(
        view: View<'a>,
        declared: &aura_catalog::Selection,
        arguments: &Value,
    ) -> Result<Self> {
        let scope = scope_of(view.access, arguments);
        Self::bind_in(view, declared, scope)
    }

    pub fn bind_in(
        view: View<'a>,
        declared: &aura_catalog::Selection,
        scope: Scope<'_>,
    ) -> Result<Self> {
        let mut binder = Binder::new(scope);
        let mut bound = Vec::new();
        for has in &declared.has {
            let parent = match &has.parent {
                Parent::Field(slot) => Parent::Field(*slot),
                Parent::Given(value) if binder.is_given(value) => {
                    Parent::Given(value.evaluate(&binder.scope)?.id())
                }
                Parent::Given(_) => {
                    binder.left_out.push(has.into);
                    continue;
                }
            };
            bound.push(Has {
                selection: Self::bind_in(view.open(has.selection.model)?, &has.selection, scope)?,
                by: has.by,
                parent,
                into: has.into,
                known: Arc::default(),
            });
        }
        Ok(Self {
            joins: declared.joins.clone(),
            has: bound,
            filter: flattened(binder.filters(&declared.filter)?),
            ..Self::all(view)
        })
    }

    /// The same, of only those records whose reference `by` names one of `parents`.
    pub fn under(&self, by: Slot, parents: IdSet) -> Self {
        Self {
            parents: Some((by, parents)),
            ..self.clone()
        }
    }

    /// The conditions on single fields that every match meets.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        conditions_among(&self.filter)
    }
}

impl Has<'_> {
    /// What the records that it looks for must refer to, for it to hold for `record`.
    pub fn parent_of(&self, record: &Record) -> Option<Id> {
        match self.parent {
            Parent::Field(slot) => record.get(slot).id(),
            Parent::Given(id) => id,
        }
    }
}

pub fn conditions_among(filters: &[Filter]) -> impl Iterator<Item = &Condition> {
    filters.iter().filter_map(|filter| match filter {
        Filter::Field(condition) => Some(condition),
        _ => None,
    })
}

pub fn bind_filters(
    access: &Access<'_>,
    filters: &[Filter<Expression>],
    arguments: &Value,
) -> Result<Vec<Filter>> {
    Binder::new(scope_of(access, arguments)).filters(filters)
}

fn scope_of<'s>(access: &Access<'s>, arguments: &'s Value) -> Scope<'s> {
    Scope {
        input: arguments,
        ..access.scope()
    }
}

struct Binder<'b> {
    scope: Scope<'b>,
    /// The slots of each `has` whose parent is an argument that was not given.
    left_out: Vec<Slot>,
}

impl<'b> Binder<'b> {
    fn new(scope: Scope<'b>) -> Self {
        Self {
            scope,
            left_out: Vec::new(),
        }
    }

    fn filters(&self, filters: &[Filter<Expression>]) -> Result<Vec<Filter>> {
        let mut bound = Vec::with_capacity(filters.len());
        for filter in filters {
            if let Some(filter) = self.filter(filter)? {
                bound.push(filter);
            }
        }
        Ok(bound)
    }

    /// `None` if it is left out.
    fn filter(&self, filter: &Filter<Expression>) -> Result<Option<Filter>> {
        let (parts, combine): (_, fn(Vec<Filter>) -> Filter) = match filter {
            Filter::Field(condition) => return self.condition(condition),
            Filter::Fields(comparison) => return Ok(Some(Filter::Fields(*comparison))),
            Filter::Has(slot) if self.left_out.contains(slot) => return Ok(None),
            Filter::Has(slot) => return Ok(Some(Filter::Has(*slot))),
            Filter::All(parts) => (parts, all),
            Filter::Any(parts) => (parts, Filter::Any),
            Filter::Not(parts) => (parts, |parts| all(parts).negated()),
        };
        let parts = self.filters(parts)?;
        if parts.is_empty() {
            return Ok(None);
        }
        Ok(Some(combine(parts)))
    }

    /// It goes without the operands whose optional parameters were not given, and is left out if none remains.
    fn condition(&self, condition: &Condition<Expression>) -> Result<Option<Filter>> {
        let mut given = condition.clone();
        given.operands.retain(|operand| self.is_given(operand));
        if let Some(first) = condition.operands.first() {
            if given.operands.is_empty() {
                return Ok(None);
            }
            if given.op == Op::Between && given.operands.len() == 1 {
                given.op = if self.is_given(first) {
                    Op::Gte
                } else {
                    Op::Lte
                };
            }
        }
        let bound = given.bind(&self.scope)?;
        check_length(&bound)?;
        Ok(Some(Filter::Field(bound)))
    }

    fn is_given(&self, operand: &Expression) -> bool {
        // These say themselves what stands in for an argument that is not given.
        match operand {
            Expression::Coalesce(choices) => {
                return choices.iter().any(|choice| self.is_given(choice));
            }
            Expression::If { .. } => return true,
            _ => {}
        }
        let is_missing = |root: &Root| matches!(root, Root::Input(name) if self.scope.input.get(name).is_empty());
        !operand.reads(&|root, _| is_missing(root))
    }
}

fn check_length(condition: &Condition) -> Result<()> {
    let most = limits::SOUGHT_CHARS;
    let is_exact = matches!(condition.op, Op::Eq | Op::Ne | Op::In | Op::NotIn);
    let mut texts = condition.operands.iter().filter_map(Value::text);
    if is_exact || texts.all(|text| text.chars().count() <= most) {
        return Ok(());
    }
    let op = condition.op.name();
    Err(Code::TooLarge.because(format!(
        "A text for `{op}` can have at most {most} characters."
    )))
}

fn all(parts: Vec<Filter>) -> Filter {
    Filter::All(flattened(parts))
}

/// Opens each `All`, and each `Any` of one, so that an index can be found for what is in it.
fn flattened(filters: Vec<Filter>) -> Vec<Filter> {
    let mut flat = Vec::with_capacity(filters.len());
    for filter in filters {
        match filter {
            Filter::All(parts) => flat.extend(flattened(parts)),
            Filter::Any(parts) if parts.len() == 1 => flat.extend(flattened(parts)),
            other => flat.push(other),
        }
    }
    flat
}
