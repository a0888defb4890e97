//! Puts compiled values, conditions and field rules into words, with the names that their catalog gives them.

use aura_catalog::{Catalog, Join, Model, Parent, Precondition, Selection};
use aura_types::value::condition::{Condition, Op};
use aura_types::value::expression::{Expression, Operator, Root};
use aura_types::value::filter::Filter;
use aura_types::value::{Kind, Param, Value};
use aura_types::{ModelId, Slot};

/// A catalog has all that it refers to, so this never shows.
const UNKNOWN: &str = "unknown";

#[derive(Clone, Copy)]
pub struct Wording<'a> {
    catalog: &'a Catalog,
    /// The models of `$record` and of `$target`.
    record: Option<ModelId>,
    target: Option<ModelId>,
}

impl<'a> Wording<'a> {
    pub fn new(catalog: &'a Catalog, record: ModelId) -> Self {
        Self {
            record: Some(record),
            ..Self::without_record(catalog)
        }
    }

    pub fn without_record(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            record: None,
            target: None,
        }
    }

    pub fn in_effect(&self, target: ModelId) -> Self {
        Self {
            target: Some(target),
            ..*self
        }
    }

    pub fn model(&self, id: ModelId) -> &'a str {
        Model::among(&self.catalog.models, id).map_or(UNKNOWN, |model| &model.code)
    }

    pub fn field(&self, model: ModelId, slot: Slot) -> &'a str {
        let field =
            Model::among(&self.catalog.models, model).and_then(|model| model.field_at(slot));
        field.map_or(UNKNOWN, |field| field.code())
    }

    pub fn literal(value: &Value) -> String {
        match value {
            Value::Empty => "nothing".into(),
            Value::Number(number) => number.to_string(),
            other => other.shown(&Kind::String).json().to_string(),
        }
    }

    /// Such as "a required decimal (at least 0)".
    pub fn param(&self, param: &Param) -> String {
        let rule = &param.rule;
        let mut limits = Vec::new();
        match &rule.kind {
            Kind::Enum(choices) => limits.push(choices.join(" or ")),
            Kind::Reference(model) => limits.push(format!("to `{}`", self.model(*model))),
            Kind::Decimal { scale: Some(scale) } => limits.push(format!("{scale} places")),
            _ => {}
        }
        limits.extend(
            rule.min
                .as_ref()
                .map(|min| format!("at least {}", Self::literal(min))),
        );
        limits.extend(
            rule.max
                .as_ref()
                .map(|max| format!("at most {}", Self::literal(max))),
        );
        limits.extend(
            rule.min_length
                .map(|least| format!("at least {least} long")),
        );
        limits.extend(rule.max_length.map(|most| format!("at most {most} long")));
        limits.extend(
            rule.pattern
                .as_ref()
                .map(|pattern| format!("matching {}", pattern.source)),
        );
        limits.extend(
            param
                .default
                .as_ref()
                .map(|default| format!("{} by default", self.expression(default))),
        );
        let kind = format!(
            "{} {}",
            if param.required {
                "a required"
            } else {
                "an optional"
            },
            rule.kind.name()
        );
        if limits.is_empty() {
            kind
        } else {
            format!("{kind} ({})", limits.join(", "))
        }
    }

    pub fn precondition(&self, precondition: &Precondition) -> String {
        self.condition(
            &self.expression(&precondition.subject),
            &precondition.condition,
        )
    }

    pub fn field_condition(&self, model: ModelId, condition: &Condition<Expression>) -> String {
        self.condition(
            &format!("`{}`", self.field(model, condition.slot)),
            condition,
        )
    }

    pub fn filter(&self, selection: &Selection, filter: &Filter<Expression>) -> String {
        let name = |slot| format!("`{}`", self.field_or_path(selection, slot));
        let joined = |parts: &[Filter<Expression>], separator| {
            let parts: Vec<_> = parts
                .iter()
                .map(|part| self.filter(selection, part))
                .collect();
            format!("({})", parts.join(separator))
        };
        match filter {
            Filter::Field(condition) => self.condition(&name(condition.slot), condition),
            Filter::Fields(both) => {
                format!("{} {} {}", name(both.slot), verb(both.op), name(both.other))
            }
            Filter::Has(slot) => self.has(selection, *slot),
            Filter::All(parts) => joined(parts, " and "),
            Filter::Any(parts) => joined(parts, " or "),
            Filter::Not(parts) => format!("not {}", joined(parts, " and ")),
        }
    }

    fn has(&self, selection: &Selection, slot: Slot) -> String {
        let Some(has) = selection.has.iter().find(|has| has.into == slot) else {
            return UNKNOWN.into();
        };
        let referrers = &has.selection;
        let by = self.field(referrers.model, has.by);
        let parent = match &has.parent {
            Parent::Field(slot) => format!("`{}`", self.field_or_path(selection, *slot)),
            Parent::Given(value) => self.expression(value),
        };
        let mut tests = vec![format!("`{by}` is {parent}")];
        tests.extend(
            referrers
                .filter
                .iter()
                .map(|filter| self.filter(referrers, filter)),
        );
        let model = self.model(referrers.model);
        format!("there is a `{model}` (where {})", tests.join(" and "))
    }

    fn field_or_path(&self, selection: &Selection, slot: Slot) -> String {
        match Join::filling(&selection.joins, slot) {
            Some(join) => {
                let reference = self.field_or_path(selection, join.reference);
                match join.field() {
                    Some((model, field)) => format!("{reference}.{}", self.field(model, field)),
                    None => format!("{reference}_title"),
                }
            }
            None => self.field(selection.model, slot).to_owned(),
        }
    }

    fn condition(&self, subject: &str, condition: &Condition<Expression>) -> String {
        let verb = verb(condition.op);
        let separator = if condition.op == Op::Between {
            " and "
        } else {
            ", "
        };
        format!(
            "{subject} {verb} {}",
            self.list(&condition.operands, separator)
        )
        .trim_end()
        .to_owned()
    }

    pub fn expression(&self, expression: &Expression) -> String {
        match expression {
            Expression::Literal(value) => Self::literal(value),
            Expression::User => "the caller".into(),
            Expression::UserEmail => "the caller's email".into(),
            Expression::Now => "now".into(),
            Expression::Today { months: 0, days: 0 } => "today".into(),
            Expression::Today { months: 0, days } => format!("today {days:+} days"),
            Expression::Today { months, .. } => format!("today {months:+} months"),
            Expression::StartOf(day) => self.expression(day),
            Expression::Path { root, through } => self.path(root, through),
            Expression::Arithmetic(operator, operands) => {
                format!("({})", self.list(operands, sign(*operator)))
            }
            Expression::Total { operator, of, over } => {
                let over = self.expression(over);
                match operator {
                    Operator::Add if **of == Expression::Literal(1.into()) => {
                        format!("the count of {over}")
                    }
                    Operator::Min => format!("the least {} of {over}", self.expression(of)),
                    Operator::Max => format!("the greatest {} of {over}", self.expression(of)),
                    _ => format!("the sum of {} over {over}", self.expression(of)),
                }
            }
            Expression::Round(inner, places) => {
                format!("{} rounded to {places} places", self.expression(inner))
            }
            Expression::Referrers(referrers) => {
                let model = referrers.model;
                let by = self.field(model, referrers.by);
                let mut tests = vec![format!("`{by}` is {}", self.expression(&referrers.parent))];
                tests.extend(
                    referrers
                        .conditions
                        .iter()
                        .map(|condition| self.field_condition(model, condition)),
                );
                format!(
                    "each `{}` (where {})",
                    self.model(model),
                    tests.join(" and ")
                )
            }
            Expression::Join(parts) => {
                let parts: Vec<_> = parts
                    .iter()
                    .map(|(part, _)| self.expression(part))
                    .collect();
                format!("the text ({})", parts.join(", "))
            }
        }
    }

    fn list(&self, expressions: &[Expression], separator: &str) -> String {
        expressions
            .iter()
            .map(|expression| self.expression(expression))
            .collect::<Vec<_>>()
            .join(separator)
    }

    fn path(&self, root: &Root, through: &[(ModelId, Slot)]) -> String {
        let field = |model: Option<ModelId>, slot: &Slot| {
            model.map_or(UNKNOWN, |model| self.field(model, *slot))
        };
        let mut path = match root {
            Root::Input(name) => format!("$input.{name}"),
            Root::Record(slot) => field(self.record, slot).to_owned(),
            Root::Before(slot) => format!("$before.{}", field(self.record, slot)),
            Root::Target(slot) => format!("$target.{}", field(self.target, slot)),
            Root::Item(None) => "$item".to_owned(),
            Root::Item(Some(name)) => format!("$item.{name}"),
        };
        for (model, slot) in through {
            path = format!("{path}.{}", self.field(*model, *slot));
        }
        format!("`{path}`")
    }
}

fn sign(operator: Operator) -> &'static str {
    match operator {
        Operator::Add => " + ",
        Operator::Subtract => " - ",
        Operator::Multiply => " * ",
        Operator::Divide => " / ",
        Operator::Min | Operator::Max => ", ",
    }
}

fn verb(op: Op) -> &'static str {
    match op {
        Op::Eq => "is",
        Op::Ne => "is not",
        Op::Lt => "is below",
        Op::Lte => "is at most",
        Op::Gt => "is above",
        Op::Gte => "is at least",
        Op::In => "is one of",
        Op::NotIn => "is none of",
        Op::Between => "is between",
        Op::Contains => "contains",
        Op::StartsWith => "starts with",
        Op::IsNull => "is empty",
        Op::NotNull => "is not empty",
        Op::SameMonth => "is in the month of",
    }
}
