//! Compiles values that are worked out from others: arithmetic, totals over lists and stored records, and joined text.

use crate::compiler::Compiler;
use crate::expression::{Context, is_variable};
use crate::node::{Node, all};
use crate::table::Table;
use aura_catalog::{Field, Model};
use aura_types::value::expression::{Expression, Operator, Referrers, Root};
use aura_types::value::{Kind, Value};
use aura_types::{ModelId, Slot};

const NUMBER: Kind = Kind::Decimal { scale: None };
pub const ARITHMETIC: [(&str, Operator); 4] = [
    ("add", Operator::Add),
    ("subtract", Operator::Subtract),
    ("multiply", Operator::Multiply),
    ("divide", Operator::Divide),
];
const TOTALS: [(&str, Operator); 3] = [
    ("sum", Operator::Add),
    ("min", Operator::Min),
    ("max", Operator::Max),
];

#[derive(Clone, Copy)]
enum Operation {
    Arithmetic(Operator),
    Total(Operator),
    Count,
    Join,
    Round,
}

impl<'a> Compiler<'a> {
    pub(super) fn computed(
        &self,
        node: &'a Node,
        context: Context<'_>,
    ) -> Option<(Expression, Kind)> {
        let mut table = Table::of(node, self.problems)?;
        let (operation, operand) = match operations(&mut table).as_slice() {
            [one] => *one,
            [] => {
                // Any key that it has is reported as unknown.
                if node.members().is_empty() {
                    let known = "expected `add`, `subtract`, `multiply`, `divide`, `round`, `sum`, `min`, `max`, `count` or `join`";
                    self.problems.add(node, known);
                }
                table.finish();
                return None;
            }
            _ => {
                return self
                    .problems
                    .refuse(node, "give one operation here, and nest any other in it");
            }
        };
        let computed = match operation {
            Operation::Arithmetic(operator) => {
                (self.arithmetic(operator, operand, context)?, NUMBER)
            }
            Operation::Total(operator) => {
                let over = table.require("over")?;
                (self.total(operator, operand, over, context)?, NUMBER)
            }
            Operation::Count => (self.count(operand, context)?, Kind::Integer),
            Operation::Round => (self.round(operand, table.take("places"), context)?, NUMBER),
            Operation::Join => {
                let parts = all(operand.items(), |part| self.part(part, context))?;
                (Expression::Join(parts), Kind::String)
            }
        };
        table.finish();
        Some(computed)
    }

    fn arithmetic(
        &self,
        operator: Operator,
        operands: &'a Node,
        context: Context<'_>,
    ) -> Option<Expression> {
        if operands.items().len() < 2 {
            return self
                .problems
                .refuse(operands, "expected a list of two or more values");
        }
        let operands = all(operands.items(), |operand| {
            self.expression(operand, &NUMBER, context)
        })?;
        Some(Expression::Arithmetic(operator, operands))
    }

    fn total(
        &self,
        operator: Operator,
        of: &'a Node,
        over: &'a Node,
        context: Context<'_>,
    ) -> Option<Expression> {
        let (over, item) = self.over(over, context)?;
        let context = Context {
            item: Some(&item),
            ..context
        };
        let of = self.expression(of, &NUMBER, context)?;
        Some(Expression::Total {
            operator,
            of: Box::new(of),
            over: Box::new(over),
        })
    }

    /// A count is a sum of ones.
    fn count(&self, over: &'a Node, context: Context<'_>) -> Option<Expression> {
        let (over, _) = self.over(over, context)?;
        Some(Expression::Total {
            operator: Operator::Add,
            of: Box::new(Expression::Literal(1.into())),
            over: Box::new(over),
        })
    }

    fn round(
        &self,
        value: &'a Node,
        places: Option<&Node>,
        context: Context<'_>,
    ) -> Option<Expression> {
        let places = match places {
            Some(node) => self.problems.count(node),
            None => Some(0),
        };
        let value = self.expression(value, &NUMBER, context)?;
        Some(Expression::Round(Box::new(value), places?))
    }

    /// One part of a joined text.
    fn part(&self, node: &'a Node, context: Context<'_>) -> Option<(Expression, Kind)> {
        let Some(text) = node.text() else {
            return self.computed(node, context);
        };
        if is_variable(text) {
            return self.variable(node, text, context);
        }
        let value = self.literal(node, &Kind::String).unwrap_or(Value::Empty);
        Some((Expression::Literal(value), Kind::String))
    }

    /// A list, and the kind of its items.
    fn over(&self, node: &'a Node, context: Context<'_>) -> Option<(Expression, Kind)> {
        let Some(path) = node.text() else {
            return self.referrers(node, context);
        };
        match self.variable(node, path, context)? {
            (list, Kind::List(item)) => Some((list, item.kind)),
            _ => self
                .problems
                .refuse(node, "expected a list parameter, or { model, by }"),
        }
    }

    /// The stored records that refer to the command's record, or to the one that `of` names.
    fn referrers(&self, node: &'a Node, context: Context<'_>) -> Option<(Expression, Kind)> {
        self.problems.require(
            node,
            context.follows,
            "stored records can be counted only in a command that writes",
        )?;
        let mut table = Table::of(node, self.problems)?;
        let (parent, kind) = match table.take("of") {
            Some(path) => self.variable(path, self.problems.text(path)?, context)?,
            None => {
                let own_id = Expression::Path {
                    root: Root::Record(Slot::ID),
                    through: Vec::new(),
                };
                (own_id, Kind::Reference(context.record?.id))
            }
        };
        let (model, by) = self.referring(&mut table, kind.references().first().copied())?;
        let conditions = self.own_conditions(table.list("where"), model, context);
        table.finish();
        if model.in_vault() != by.target().is_some_and(|id| self.is_in_vault(id)) {
            return self.problems.refuse(node, "this would count across vaults");
        }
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
        let code = table.require("model");
        let by = table.require("by");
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

/// The operations that a mapping names, each with what is under its key.
fn operations<'a>(table: &mut Table<'a>) -> Vec<(Operation, &'a Node)> {
    let mut found = Vec::new();
    if let Some((operator, node)) = first_operator(table, &ARITHMETIC) {
        found.push((Operation::Arithmetic(operator), node));
    }
    if let Some((operator, node)) = first_operator(table, &TOTALS) {
        found.push((Operation::Total(operator), node));
    }
    for (key, operation) in [
        ("count", Operation::Count),
        ("join", Operation::Join),
        ("round", Operation::Round),
    ] {
        if let Some(node) = table.take(key) {
            found.push((operation, node));
        }
    }
    found
}

fn first_operator<'a>(
    table: &mut Table<'a>,
    operators: &[(&'static str, Operator)],
) -> Option<(Operator, &'a Node)> {
    for (key, operator) in operators {
        if let Some(node) = table.take(key) {
            return Some((*operator, node));
        }
    }
    None
}
