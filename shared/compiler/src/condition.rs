//! What the conditions of queries and of commands share: their forms, their operators, and the operands that suit those.

use crate::compiler::Compiler;
use crate::expression::Context;
use crate::node::{Node, all};
use crate::table::Table;
use aura_catalog::Alias;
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

/// What other languages call a combination.
const COMBINATIONS_ELSEWHERE: [(&str, Combination); 2] =
    [("or", Combination::Any), ("and", Combination::All)];

#[derive(Clone, Copy)]
pub enum Form {
    /// It compares a field with values.
    Field,
    /// It compares a field with its `other_field`.
    Fields,
    Has,
    Combined(Combination),
}

#[derive(Clone, Copy)]
pub enum Combination {
    Any,
    All,
    Not,
}

impl Combination {
    pub fn key(self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::All => "all",
            Self::Not => "not",
        }
    }
}

impl<'a> Compiler<'a> {
    pub(super) fn form(&self, node: &Node, is_field: impl Fn(&str) -> bool) -> Option<Form> {
        let has = |key| node.member(key).is_some();
        let compares = if has("other_field") {
            Form::Fields
        } else {
            Form::Field
        };
        let mut forms = vec![("field", compares), ("has", Form::Has)];
        for combination in [Combination::Any, Combination::All, Combination::Not] {
            forms.push((combination.key(), Form::Combined(combination)));
        }
        forms.retain(|(key, _)| has(key));
        match forms.as_slice() {
            [(_, form)] => Some(*form),
            [] => self.refuse_other_forms(node, is_field).map(|()| compares),
            _ => {
                let message = "a condition has one of `field`, `any`, `all`, `not` and `has`";
                let help = "give each as an item of the list";
                self.problems.advise(node, message, help);
                None
            }
        }
    }

    /// Tells how to write what was meant, if the condition has a form that is usual elsewhere.
    fn refuse_other_forms(&self, node: &Node, is_field: impl Fn(&str) -> bool) -> Option<()> {
        if node.members().is_empty() {
            return self
                .problems
                .refuse(node, "the condition is empty; leave it out, or fill it in");
        }
        for (key, _) in node.members() {
            let name = key.text().unwrap_or_default();
            let bare = name.trim_start_matches(['$', '_']);
            let mut elsewhere = COMBINATIONS_ELSEWHERE.iter();
            let help = match elsewhere.find(|(other, _)| other.eq_ignore_ascii_case(bare)) {
                Some((_, ours)) => format!(r#"write {{"{}": [...]}}"#, ours.key()),
                None if is_field(name) => {
                    format!(r#"write {{"field": "{name}", "op": "eq", "value": ...}}"#)
                }
                None => continue,
            };
            self.problems
                .advise(key, format!("unknown key `{name}`"), help);
            return None;
        }
        Some(())
    }

    pub(super) fn some_conditions(&self, list: &'a Node) -> Option<&'a [Node]> {
        let has_items = !list.items().is_empty();
        self.problems
            .require(list, has_items, "expected one condition or more")?;
        Some(list.items())
    }

    /// The operator of a condition on two fields, each of which comes with its kind.
    pub(super) fn op_between(
        &self,
        node: &Node,
        (field, kind): (&Node, &Kind),
        (other, other_kind): (&Node, &Kind),
    ) -> Option<Op> {
        let op = self.op(node)?;
        if op.takes_list() || matches!(op, Op::IsNull | Op::NotNull) {
            let message = format!("`{}` cannot compare two fields", op.name());
            return self.problems.refuse(node, message);
        }
        self.problems.at(node, op.operand_kind(kind, 1))?;
        let are_times = kind.is_time() && other_kind.is_time();
        if !are_times && !kind.accepts(other_kind) {
            let message = format!(
                "`{}` is of type {}, and `{}` of type {}",
                field.label(),
                kind.name(),
                other.label(),
                other_kind.name()
            );
            return self.problems.refuse(other, message);
        }
        Some(op)
    }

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
            return Some(root.into());
        }
        if context.is_literal {
            return self.parsed(node, &json, kind).map(Expression::Literal);
        }
        let wanted = if op.takes_list() && is_list(node, context) {
            &Kind::List(Box::new(kind.clone().into()))
        } else {
            kind
        };
        match self.expression(node, wanted, context)? {
            Expression::StartOf(day) => Some(*day),
            other => Some(other),
        }
    }
}

fn is_list(node: &Node, context: Context<'_>) -> bool {
    if let Some(name) = node.text().and_then(|text| text.strip_prefix("$let.")) {
        let named = context.lets.iter().find(|named| named.name == name);
        return named.is_some_and(|named| matches!(named.kind, Some(Kind::List(_))));
    }
    let name = node.text().and_then(|text| text.strip_prefix("$input."));
    let (Some(name), Some(inputs)) = (name, context.inputs) else {
        return false;
    };
    let param = inputs.iter().find(|param| param.code == name);
    param.is_some_and(|param| matches!(param.kind(), Kind::List(_)))
}
