//! Compiles conditions: an operator, and the operands that suit it.

use crate::compiler::Compiler;
use crate::expression::Context;
use crate::node::{Node, all};
use crate::table::Table;
use aura_catalog::{Alias, Model};
use aura_types::Slot;
use aura_types::value::condition::{Condition, Op};
use aura_types::value::expression::{Expression, Root};
use aura_types::value::{Kind, Value};

/// What other languages call an operator, where no likeness of spelling would find ours.
const OPERATORS_ELSEWHERE: [(&str, Op); 12] = [
    ("=", Op::Eq),
    ("==", Op::Eq),
    ("equals", Op::Eq),
    ("!=", Op::Ne),
    ("<>", Op::Ne),
    ("neq", Op::Ne),
    ("<", Op::Lt),
    ("<=", Op::Lte),
    (">", Op::Gt),
    (">=", Op::Gte),
    ("like", Op::Contains),
    ("ilike", Op::Contains),
];

impl<'a> Compiler<'a> {
    /// Reads `op` and its operands, for a condition on `subject`. With none, it still reads the keys and checks `op`.
    pub(super) fn condition(
        &self,
        table: &mut Table<'a>,
        subject: Option<(Slot, Kind)>,
        context: Context<'_>,
    ) -> Option<Condition<Expression>> {
        let value = table.take("value");
        let values = table.take("values");
        let op_node = table.require("op")?;
        let op = self.op(op_node)?;
        let (slot, kind) = subject?;
        if value.is_some() && values.is_some() {
            return self
                .problems
                .refuse(table.node, "give `value` or `values`, not both");
        }
        let nodes = value.or(values).map_or(&[][..], Node::items);
        if nodes.is_empty() && matches!(op, Op::Eq | Op::Ne) {
            let message = format!("`{}` takes one `value`", op.name());
            let help = "`is_null` and `not_null` tell whether a field is empty";
            self.problems.advise(op_node, message, help);
            return None;
        }
        let operand_kind = self
            .problems
            .at(op_node, op.operand_kind(&kind, nodes.len()))?;
        let operands = all(nodes, |node| self.operand(node, op, &operand_kind, context))?;
        Some(Condition::new(slot, &kind, op, operands))
    }

    pub(super) fn op(&self, node: &Node) -> Option<Op> {
        let given = node.text().unwrap_or_default();
        let mut known = OPERATORS_ELSEWHERE.iter();
        if let Some((_, op)) = known.find(|(other, _)| other.eq_ignore_ascii_case(given)) {
            let help = format!("write `{}`", op.name());
            self.problems
                .advise(node, format!("unknown operator `{given}`"), help);
            return None;
        }
        self.problems.choice(node, "operator", &Op::ALL)
    }

    /// A day stays a day even where a time is compared with it, and does not become its first instant.
    fn operand(
        &self,
        node: &'a Node,
        op: Op,
        kind: &Kind,
        context: Context<'_>,
    ) -> Option<Expression> {
        let json = node.json();
        if kind.is_time()
            && let Ok(day @ Value::Date(_)) = kind.parse_operand(&json, &self.settings.zone)
        {
            return Some(Expression::Literal(day));
        }
        if let Some(aliases) = context.aliases
            && let Some(alias) = Alias::read(&self.models, kind, &json)
        {
            let mut aliases = aliases.borrow_mut();
            let root = Root::Input(aliases.len().to_string().into());
            aliases.push(alias);
            let through = Vec::new();
            return Some(Expression::Path { root, through });
        }
        if context.is_literal {
            return self.parsed(node, &json, kind).map(Expression::Literal);
        }
        let wanted = if op.takes_list() && is_list_input(node, context) {
            &Kind::List(Box::new(kind.clone().into()))
        } else {
            kind
        };
        match self.expression(node, wanted, context)? {
            Expression::StartOf(day) => Some(*day),
            other => Some(other),
        }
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

    /// The conditions of a `where` on `model`'s own fields.
    pub(super) fn own_conditions(
        &self,
        nodes: &'a [Node],
        model: &Model,
        context: Context<'_>,
    ) -> Vec<Condition<Expression>> {
        let mut conditions = Vec::new();
        for node in nodes {
            let Some(mut table) = Table::of(node, self.problems) else {
                continue;
            };
            if let Some(condition) = self.own_condition(&mut table, model, context) {
                conditions.push(condition);
            }
            table.finish();
        }
        conditions
    }
}

fn is_list_input(node: &Node, context: Context<'_>) -> bool {
    let name = node.text().and_then(|text| text.strip_prefix("$input."));
    let (Some(name), Some(inputs)) = (name, context.inputs) else {
        return false;
    };
    let param = inputs.iter().find(|param| param.code == name);
    param.is_some_and(|param| matches!(param.kind(), Kind::List(_)))
}
