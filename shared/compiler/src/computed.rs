//! Compiles values that are worked out from others: arithmetic, totals over lists and stored records, and joined text.

use crate::compiler::Compiler;
use crate::expression::Context;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::{Field, Model};
use aura_types::value::expression::{Expression, Operator, Referrers, Root};
use aura_types::value::{Kind, Value};
use aura_types::{ModelId, Slot};

const NUMBER: Kind = Kind::Decimal { scale: None };

impl<'a> Compiler<'a> {
    pub(super) fn computed(
        &self,
        node: &'a Node,
        context: Context<'_>,
    ) -> Option<(Expression, Kind)> {
        let mut table = Table::of(node, self.problems)?;
        let mut first = |keys: &[(&'static str, Operator)]| {
            keys.iter()
                .find_map(|(key, op)| Some((table.take(key)?, *op)))
        };
        let arithmetic = first(&[
            ("add", Operator::Add),
            ("subtract", Operator::Subtract),
            ("multiply", Operator::Multiply),
            ("divide", Operator::Divide),
        ]);
        let total = first(&[
            ("sum", Operator::Add),
            ("min", Operator::Min),
            ("max", Operator::Max),
        ]);
        let (count, join, round) = (table.take("count"), table.take("join"), table.take("round"));
        let given = [
            arithmetic.map(|it| it.0),
            total.map(|it| it.0),
            count,
            join,
            round,
        ]
        .iter()
        .flatten()
        .count();
        self.problems.require(
            node,
            given <= 1,
            "give one operation here, and nest any other in it",
        )?;
        let computed = if let Some((operands, operator)) = arithmetic {
            self.problems.require(
                operands,
                operands.items().len() >= 2,
                "expected a list of two or more values",
            )?;
            let operands: Vec<_> = operands
                .items()
                .iter()
                .map(|operand| self.expression(operand, &NUMBER, context))
                .collect();
            Some((
                Expression::Arithmetic(operator, operands.into_iter().collect::<Option<_>>()?),
                NUMBER,
            ))
        } else if let Some((of, operator)) = total {
            let (over, item) = self.over(table.require("over")?, context)?;
            let of = self.expression(
                of,
                &NUMBER,
                Context {
                    item: Some(&item),
                    ..context
                },
            )?;
            Some((
                Expression::Total {
                    operator,
                    of: Box::new(of),
                    over: Box::new(over),
                },
                NUMBER,
            ))
        } else if let Some(over) = count {
            let (of, over) = (
                Box::new(Expression::Literal(1.into())),
                Box::new(self.over(over, context)?.0),
            );
            Some((
                Expression::Total {
                    operator: Operator::Add,
                    of,
                    over,
                },
                Kind::Integer,
            ))
        } else if let Some(inner) = round {
            let places = table
                .take("places")
                .map_or(Some(0), |places| self.problems.count(places));
            Some((
                Expression::Round(Box::new(self.expression(inner, &NUMBER, context)?), places?),
                NUMBER,
            ))
        } else if let Some(parts) = join {
            let parts: Vec<_> = parts
                .items()
                .iter()
                .map(|part| self.part(part, context))
                .collect();
            Some((
                Expression::Join(parts.into_iter().collect::<Option<_>>()?),
                Kind::String,
            ))
        } else {
            let known = "expected `add`, `subtract`, `multiply`, `divide`, `round`, `sum`, `min`, `max`, `count` or `join`";
            self.problems
                .require(node, !node.members().is_empty(), known);
            None
        };
        table.finish();
        computed
    }

    fn part(&self, node: &'a Node, context: Context<'_>) -> Option<(Expression, Kind)> {
        match node.text() {
            Some(text) if super::expression::is_variable(text) => {
                self.variable(node, text, context)
            }
            Some(_) => Some((
                Expression::Literal(self.literal(node, &Kind::String).unwrap_or(Value::Empty)),
                Kind::String,
            )),
            None => self.computed(node, context),
        }
    }

    /// A list, and the kind of its items.
    fn over(&self, node: &'a Node, context: Context<'_>) -> Option<(Expression, Kind)> {
        if let Some(path) = node.text() {
            return match self.variable(node, path, context)? {
                (list, Kind::List(item)) => Some((list, item.kind)),
                _ => self
                    .problems
                    .at(node, Err("expected a list parameter, or { model, by }")),
            };
        }
        self.problems.require(
            node,
            context.follows,
            "stored records can be counted only in a command that writes",
        )?;
        let mut table = Table::of(node, self.problems)?;
        let (parent, kind) = match table.take("of") {
            Some(path) => self.variable(path, self.problems.text(path)?, context)?,
            None => (
                Expression::Path {
                    root: Root::Record(Slot::ID),
                    through: Vec::new(),
                },
                Kind::Reference(context.record?.id),
            ),
        };
        let (model, by) = self.referring(&mut table, kind.references().first().copied())?;
        let condition = |node| {
            let mut table = Table::of(node, self.problems)?;
            let condition = self.own_condition(&mut table, model, context);
            table.finish();
            condition
        };
        let conditions = table.list("where").iter().filter_map(condition).collect();
        table.finish();
        self.problems.require(
            node,
            model.in_vault() == by.target().is_some_and(|id| self.is_in_vault(id)),
            "this would count across vaults",
        )?;
        self.counted.borrow_mut().insert((model.id, by.slot));
        let referrers = Referrers {
            model: model.id,
            by: by.slot,
            parent,
            conditions,
        };
        Some((
            Expression::Referrers(Box::new(referrers)),
            Kind::Reference(model.id),
        ))
    }

    /// Reads `model` and `by`, a field of it that refers to `target`.
    pub(super) fn referring(
        &self,
        table: &mut Table<'a>,
        target: Option<ModelId>,
    ) -> Option<(&Model, &Field)> {
        let (code, by) = (table.require("model"), table.require("by"));
        let model = self.model_named(code?)?;
        let field = self.field(by?, model)?;
        let owner = target
            .and_then(|id| Model::among(&self.models, id))
            .map_or("a record", |owner| &owner.code);
        self.problems.require(
            by?,
            target.is_some() && field.target() == target,
            format!("`{}` is no reference to {owner}", field.code()),
        )?;
        Some((model, field))
    }
}
