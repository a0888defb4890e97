//! Compiles the conditions of a command: its preconditions, `when`, `require`, `risk_when`, `if` and `where`.

use crate::compiler::Compiler;
use crate::condition::{Combination, Form};
use crate::expression::{Context, is_literal};
use crate::list::Listing;
use crate::node::{Node, all};
use crate::table::Table;
use aura_catalog::{Compared, Precondition};
use aura_types::Slot;
use aura_types::value::Kind;
use aura_types::value::expression::{Check, Expression};

/// What a refusal calls the result of an operation.
const RESULTS: [(&str, &str); 8] = [
    ("add", "sum"),
    ("subtract", "difference"),
    ("multiply", "product"),
    ("divide", "quotient"),
    ("sum", "sum"),
    ("min", "least"),
    ("max", "greatest"),
    ("count", "count"),
];

/// A check, with the values that it compares and that are not written out.
struct Compiled {
    check: Check,
    compared: Vec<Compared>,
}

impl<'a> Compiler<'a> {
    pub(super) fn precondition(
        &self,
        node: &'a Node,
        context: Context<'_>,
    ) -> Option<Precondition> {
        let mut table = Table::of(node, self.problems)?;
        let compiled = self.any_form(&mut table, context);
        let message = table.text("message");
        table.finish();
        let Compiled { check, compared } = compiled?;
        let message = match message {
            Some(message) => message.into(),
            None => format!("This needs {}.", in_words(node)),
        };
        Some(Precondition {
            check,
            message,
            compared,
        })
    }

    /// The caller finishes the table, which may have further keys.
    pub(super) fn check(&self, table: &mut Table<'a>, context: Context<'_>) -> Option<Check> {
        Some(self.any_form(table, context)?.check)
    }

    pub(super) fn checks(&self, nodes: &'a [Node], context: Context<'_>) -> Option<Vec<Check>> {
        all(nodes, |node| Some(self.whole(node, context)?.check))
    }

    /// One or more.
    pub(super) fn some_checks(&self, list: &'a Node, context: Context<'_>) -> Option<Vec<Check>> {
        self.checks(self.some_conditions(list)?, context)
    }

    /// What a condition tests: a computed value, a variable, or a path from the record that it is about.
    pub(super) fn subject(
        &self,
        node: &'a Node,
        context: Context<'_>,
    ) -> Option<(Expression, Kind)> {
        if is_literal(node) {
            self.field_path(node, self.problems.text(node)?, context)
        } else {
            self.inferred(node, context)
        }
    }

    fn whole(&self, node: &'a Node, context: Context<'_>) -> Option<Compiled> {
        let mut table = Table::of(node, self.problems)?;
        let compiled = self.any_form(&mut table, context);
        table.finish();
        compiled
    }

    fn any_form(&self, table: &mut Table<'a>, context: Context<'_>) -> Option<Compiled> {
        let model = context.tested.or(context.record);
        let is_field = |name: &str| model.is_some_and(|model| model.field(name).is_ok());
        let Some(form) = self.form(table.node, is_field) else {
            table.skip_rest();
            return None;
        };
        match form {
            Form::Field => self.with_values(table, context),
            Form::Fields => self.with_other_field(table, context),
            Form::Has => {
                let list = self.referrers(table.take("has")?, Listing::Has, context)?;
                Some(Compiled {
                    check: Check::Has(Box::new(list)),
                    compared: Vec::new(),
                })
            }
            Form::Combined(combination) => {
                self.combined(combination, table.take(combination.key())?, context)
            }
        }
    }

    fn combined(
        &self,
        combination: Combination,
        list: &'a Node,
        context: Context<'_>,
    ) -> Option<Compiled> {
        let mut checks = Vec::new();
        let mut compared = Vec::new();
        for part in all(self.some_conditions(list)?, |node| {
            self.whole(node, context)
        })? {
            checks.push(part.check);
            compared.extend(part.compared);
        }
        let check = match combination {
            Combination::Any => Check::Any(checks),
            Combination::All => Check::All(checks),
            Combination::Not => Check::Not(checks),
        };
        Some(Compiled { check, compared })
    }

    fn with_values(&self, table: &mut Table<'a>, context: Context<'_>) -> Option<Compiled> {
        let field = table.require("field");
        let subject = field.and_then(|field| self.subject(field, context));
        // The subject is an expression and no field, so the condition's slot is never read.
        let tested = subject.as_ref().map(|(_, kind)| (Slot::ID, kind.clone()));
        let condition = self.condition(table, tested, context)?;
        let (subject, kind) = subject?;
        let mut all_compared = vec![compared(field?, &subject, &kind)];
        let nodes = operands_of(table.node).map_or(&[][..], Node::items);
        for (node, operand) in nodes.iter().zip(&condition.operands) {
            if !is_literal(node) {
                all_compared.push(compared(node, operand, &kind));
            }
        }
        Some(Compiled {
            check: Check::Compare {
                subject,
                op: condition.op,
                operands: condition.operands,
                caseless: condition.caseless,
            },
            compared: all_compared,
        })
    }

    fn with_other_field(&self, table: &mut Table<'a>, context: Context<'_>) -> Option<Compiled> {
        let field = table.require("field");
        let op = table.require("op");
        let other_field = table.require("other_field")?;
        let (subject, kind) = self.subject(field?, context)?;
        let (other, other_kind) = self.subject(other_field, context)?;
        let op = self.op_between(op?, (field?, &kind), (other_field, &other_kind))?;
        Some(Compiled {
            compared: vec![
                compared(field?, &subject, &kind),
                compared(other_field, &other, &other_kind),
            ],
            check: Check::Compare {
                subject,
                op,
                operands: vec![other],
                caseless: kind == Kind::Email || other_kind == Kind::Email,
            },
        })
    }
}

fn compared(node: &Node, value: &Expression, kind: &Kind) -> Compared {
    let is_it = |(operation, _): &&(&str, &str)| node.member(operation).is_some();
    let label = match (node.text(), RESULTS.iter().find(is_it)) {
        (Some(path), _) => format!("`{path}`"),
        (None, Some((_, result))) => format!("the {result}"),
        (None, None) => "the computed value".into(),
    };
    Compared {
        label,
        value: value.clone(),
        kind: kind.clone(),
    }
}

fn operands_of(condition: &Node) -> Option<&Node> {
    condition.member("value").or(condition.member("values"))
}

/// For a precondition that has no `message`.
fn in_words(condition: &Node) -> String {
    let (Some(field), Some(op)) = (condition.member("field"), condition.member("op")) else {
        return condition.json().to_string();
    };
    let start = format!("`{}` {}", field.label(), op.label().to_lowercase());
    if let Some(other) = condition.member("other_field") {
        return format!("{start} `{}`", other.label());
    }
    match operands_of(condition) {
        Some(operands) => format!("{start} {}", operands.json()),
        None => start,
    }
}
