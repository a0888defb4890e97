//! Compiles values and conditions, checking their types.

use crate::compiler::Compiler;
use crate::node::{Node, Shape};
use crate::table::Table;
use aura_catalog::Model;
use aura_types::value::condition::{Condition, Op};
use aura_types::value::expression::{Expression, Root};
use aura_types::value::{Json, Kind, Param, Rule, Value};
use aura_types::{Slot, limits};

/// What the expressions at some place in a definition may refer to.
#[derive(Clone, Copy, Default)]
pub struct Context<'c> {
    pub inputs: Option<&'c [Param]>,
    pub record: Option<&'c Model>,
    pub target: Option<&'c Model>,
    pub item: Option<&'c Kind>,
    /// Whether a path may go on through a reference.
    pub follows: bool,
}

impl<'a> Compiler<'a> {
    pub(super) fn literal(&self, node: &Node, kind: &Kind) -> Option<Value> {
        let json = match (&node.shape, node.text()) {
            (Shape::Text(text), _) if *kind == Kind::Json => Json::from(text.as_str()),
            (_, Some(_)) if *kind == Kind::Boolean => self.problems.flag(node)?.into(),
            (_, Some(text)) if *kind != Kind::Json => text
                .strip_prefix('$')
                .filter(|rest| rest.starts_with('$'))
                .unwrap_or(text)
                .into(),
            _ => node.json(),
        };
        let value = kind
            .parse(&json, &self.settings.zone)
            .and_then(|value| match kind {
                Kind::Enum(_) => Rule::from(kind.clone()).check(&value).map(|()| value),
                _ => Ok(value),
            });
        self.problems
            .at(node, value.map_err(|fault| format!("the value {fault}")))
    }

    /// An expression whose value can stand where one of kind `wanted` is expected.
    pub(super) fn expression(
        &self,
        node: &'a Node,
        wanted: &Kind,
        context: Context<'_>,
    ) -> Option<Expression> {
        let (expression, kind) = match &node.shape {
            Shape::Null => return Some(Expression::Literal(Value::Empty)),
            Shape::Text(text) if is_variable(text) => self.variable(node, text, context)?,
            Shape::Map(_) if *wanted != Kind::Json => self.computed(node, context)?,
            _ => return self.literal(node, wanted).map(Expression::Literal),
        };
        if (wanted, &kind) == (&Kind::Datetime, &Kind::Date) {
            return Some(Expression::StartOf(Box::new(expression)));
        }
        let (needed, found) = (self.kind_name(wanted), self.kind_name(&kind));
        let fits = match (wanted, &kind) {
            (Kind::List(wanted), Kind::List(item)) => wanted.kind.accepts(&item.kind),
            _ => wanted.accepts(&kind),
        };
        self.problems.require(
            node,
            fits,
            format!("this is of type {found}, and {needed} is needed"),
        )?;
        Some(expression)
    }

    fn kind_name(&self, kind: &Kind) -> String {
        match kind {
            Kind::Reference(id) => {
                format!(
                    "reference to {}",
                    Model::among(&self.models, *id).map_or("a model", |m| &m.code)
                )
            }
            kind => kind.name().to_owned(),
        }
    }

    pub(super) fn variable(
        &self,
        node: &Node,
        text: &str,
        context: Context<'_>,
    ) -> Option<(Expression, Kind)> {
        if let Some(offset) = text.strip_prefix("$today") {
            let help = "write an offset as in $today+7d, $today-2w, $today+1M or $today+1y";
            return Some((
                self.problems.at(node, today(offset).ok_or(help))?,
                Kind::Date,
            ));
        }
        let mut steps = text.split('.');
        let (root, mut kind) = match (steps.next()?, context) {
            ("$user", _) if text == "$user" => return Some((Expression::User, Kind::User)),
            ("$user", _) if text == "$user.email" => {
                return Some((Expression::UserEmail, Kind::Email));
            }
            ("$now", _) if text == "$now" => return Some((Expression::Now, Kind::Datetime)),
            (
                "$input",
                Context {
                    inputs: Some(inputs),
                    ..
                },
            ) => {
                let param = self.member(node, "input", steps.next(), inputs)?;
                (Root::Input(param.code.clone()), param.kind().clone())
            }
            (
                "$record" | "$before",
                Context {
                    record: Some(model),
                    ..
                },
            )
            | (
                "$target",
                Context {
                    target: Some(model),
                    ..
                },
            ) => {
                let field = self.field_named(node, model, steps.next().unwrap_or_default())?;
                let kind = if field.slot == Slot::ID {
                    Kind::Reference(model.id)
                } else {
                    field.kind().clone()
                };
                let root = match text.split('.').next() {
                    Some("$record") => Root::Record,
                    Some("$before") => Root::Before,
                    _ => Root::Target,
                };
                (root(field.slot), kind)
            }
            (
                "$item",
                Context {
                    item: Some(Kind::Object(members)),
                    ..
                },
            ) => {
                let param = self.member(node, "member", steps.next(), members)?;
                (Root::Item(Some(param.code.clone())), param.kind().clone())
            }
            (
                "$item",
                Context {
                    item: Some(kind), ..
                },
            ) => (Root::Item(None), kind.clone()),
            _ => {
                let here = [
                    ("$input", context.inputs.is_some()),
                    ("$record", context.record.is_some()),
                    ("$item", context.item.is_some()),
                    ("$target", context.target.is_some()),
                ];
                let paths = here
                    .into_iter()
                    .filter(|(_, usable)| *usable)
                    .map(|(name, _)| name);
                self.problems.unknown(
                    node,
                    "value",
                    text,
                    ["$user", "$now", "$today"].into_iter().chain(paths),
                );
                return None;
            }
        };
        let mut through = Vec::new();
        for step in steps {
            self.problems.require(
                node,
                context.follows,
                "a value here cannot follow a reference",
            )?;
            let (model, field) = self.follow(node, &kind, step, through.len())?;
            through.push((model.id, field.slot));
            kind = if field.slot == Slot::ID {
                Kind::Reference(model.id)
            } else {
                field.kind().clone()
            };
        }
        Some((Expression::Path { root, through }, kind))
    }

    /// One step of a path: the field `step` of the model that a value of `kind` refers to.
    pub(super) fn follow(
        &self,
        node: &Node,
        kind: &Kind,
        step: &str,
        depth: usize,
    ) -> Option<(&Model, &aura_catalog::Field)> {
        let Kind::Reference(target) = kind else {
            self.problems.add(
                node,
                format!(
                    "`{step}` follows a value of type {}, which is no reference",
                    kind.name()
                ),
            );
            return None;
        };
        let most = limits::PATH_REFERENCES;
        self.problems.require(
            node,
            depth < most,
            format!("a path follows at most {most} references"),
        )?;
        let model = Model::among(&self.models, *target)?;
        Some((model, self.field_named(node, model, step)?))
    }

    fn member<'p>(
        &self,
        node: &Node,
        what: &str,
        name: Option<&str>,
        params: &'p [Param],
    ) -> Option<&'p Param> {
        let name = name.unwrap_or_default();
        let found = params.iter().find(|param| param.code == name);
        if found.is_none() {
            self.problems.unknown(
                node,
                what,
                name,
                params.iter().map(|param| param.code.as_str()),
            );
        }
        found
    }

    /// Reads `op` and its operands, for a condition on the value in `slot`.
    pub(super) fn condition(
        &self,
        table: &mut Table<'a>,
        subject: Option<(Slot, Kind)>,
        context: Context<'_>,
    ) -> Option<Condition<Expression>> {
        let (value, values) = (table.take("value"), table.take("values"));
        let op_node = table.require("op")?;
        let op = self.problems.choice(op_node, "operator", &Op::ALL)?;
        let (slot, kind) = subject?;
        self.problems.require(
            table.node,
            value.is_none() || values.is_none(),
            "give `value` or `values`, not both",
        )?;
        let given = value.or(values);
        let nodes = given.map_or(&[][..], Node::items);
        let operand_kind = self
            .problems
            .at(op_node, op.operand_kind(&kind, nodes.len()))?;
        let is_list = |node: &Node| {
            let input = node.text().and_then(|text| text.strip_prefix("$input."));
            let param = context
                .inputs
                .into_iter()
                .flatten()
                .find(|param| Some(param.code.as_str()) == input);
            op.takes_list() && param.is_some_and(|param| matches!(param.kind(), Kind::List(_)))
        };
        let list_kind = Kind::List(Box::new(operand_kind.clone().into()));
        let operand =
            |node: &'a Node| match operand_kind.parse_operand(&node.json(), &self.settings.zone) {
                Ok(day @ Value::Date(_)) => Some(Expression::Literal(day)),
                _ => match self.expression(
                    node,
                    if is_list(node) {
                        &list_kind
                    } else {
                        &operand_kind
                    },
                    context,
                )? {
                    Expression::StartOf(day) => Some(*day),
                    other => Some(other),
                },
            };
        let operands: Vec<_> = nodes.iter().map(operand).collect();
        Some(Condition::new(
            slot,
            &kind,
            op,
            operands.into_iter().collect::<Option<_>>()?,
        ))
    }

    /// A condition on one of `model`'s own fields. The caller finishes the table.
    pub(super) fn own_condition(
        &self,
        table: &mut Table<'a>,
        model: &Model,
        context: Context<'_>,
    ) -> Option<Condition<Expression>> {
        let field = table
            .require("field")
            .and_then(|node| self.field(node, model));
        self.condition(
            table,
            field.map(|field| (field.slot, field.kind().clone())),
            context,
        )
    }
}

/// `$5` is text, and so is `$$user`, which stands for the text `$user`.
pub fn is_variable(text: &str) -> bool {
    text.strip_prefix('$')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic()))
}

fn today(offset: &str) -> Option<Expression> {
    let offset = offset.replace(' ', "");
    if offset.is_empty() {
        return Some(Expression::Today { months: 0, days: 0 });
    }
    let (amount, unit) = offset
        .split_at_checked(offset.len() - 1)
        .filter(|(amount, _)| amount.starts_with(['+', '-']))?;
    let amount = i32::from(amount.parse::<i16>().ok()?);
    let (months, days) = match unit {
        "d" => (0, amount),
        "w" => (0, amount * 7),
        "M" => (amount, 0),
        "y" => (amount * 12, 0),
        _ => return None,
    };
    Some(Expression::Today { months, days })
}
