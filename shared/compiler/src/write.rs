//! Compiles a command that writes a record: its verb, its assignments, its preconditions and its risk rules.

use crate::compiler::Compiler;
use crate::expression::Context;
use crate::input::Inputs;
use crate::node::{Node, all};
use crate::table::Table;
use aura_catalog::{Assignment, Command, Field, Model, Precondition, Risk, Verb, sequence};
use aura_types::Slot;
use aura_types::value::Kind;
use aura_types::value::condition::{Condition, Op};
use aura_types::value::expression::Expression;
use jiff::civil::Date;

pub const LEVELS: [(&str, Risk); 5] = [
    ("L0", Risk::L0),
    ("L1", Risk::L1),
    ("L2", Risk::L2),
    ("L3", Risk::L3),
    ("L4", Risk::L4),
];

#[derive(Clone, Copy, PartialEq)]
pub enum WriteType {
    Create,
    Update,
    Delete,
    Transition,
}

impl<'a> Compiler<'a> {
    pub(super) fn write(
        &mut self,
        kind: WriteType,
        table: &mut Table<'a>,
        config: &mut Table<'a>,
        model: &Model,
        inputs: &mut Inputs,
    ) -> Option<Command> {
        let approver_permission =
            self.permission_under(table, "approver_permission", model.in_vault());
        let context = Context {
            inputs: Some(&inputs.params),
            record: Some(model),
            follows: true,
            ..Context::default()
        };
        let risk_when = table.each("risk_when", |node| self.risk_rule(node, model, context));
        let preconditions = config.each("preconditions", |node| self.precondition(node, context));
        let effects = config.each("effects", |node| self.effect(node, model, context));
        let mut set = Vec::new();
        if kind != WriteType::Delete
            && let Some(node) = config.take("set")
        {
            set = self.assignments(node, model, context);
        }
        let verb = match kind {
            WriteType::Create => Verb::Create,
            WriteType::Update => Verb::Update,
            WriteType::Delete => Verb::Delete,
            WriteType::Transition => self.transition(config, model)?,
        };
        let command = Command {
            model: model.id,
            verb,
            input_fields: inputs.fields.clone(),
            preconditions,
            set,
            effects,
            risk_when,
            approver_permission,
        };
        let at = table.node.member("code").unwrap_or(table.node);
        self.guard_sensitive(at, &command, &mut inputs.params);
        Some(command)
    }

    fn transition(&self, config: &mut Table<'a>, model: &Model) -> Option<Verb> {
        let field = config.require("state_field");
        let from = config.require("from_states");
        let to = config.require("to_state");
        let field = self.writable(field?, model)?;
        let to = self.literal(to?, field.kind());
        let from = from?;
        if from.items().is_empty() {
            self.problems.add(from, "name at least one state");
        }
        let from = all(from.items(), |node| self.literal(node, field.kind()))?;
        Some(Verb::Transition {
            slot: field.slot,
            from,
            to: to?,
        })
    }

    pub(super) fn assignments(
        &self,
        node: &'a Node,
        model: &Model,
        context: Context<'_>,
    ) -> Vec<(Slot, Assignment)> {
        let mut set = Vec::new();
        for (name, value) in Table::members_of(node, self.problems) {
            if let Some(field) = self.writable(name, model)
                && let Some(assignment) = self.assignment(value, field, context)
            {
                set.push((field.slot, assignment));
            }
        }
        set
    }

    fn assignment(
        &self,
        node: &'a Node,
        field: &Field,
        context: Context<'_>,
    ) -> Option<Assignment> {
        if node.member("sequence").is_none() {
            let value = self.assignable(node, &field.param.rule, context)?;
            return Some(Assignment::Value(value));
        }
        let mut table = Table::of(node, self.problems)?;
        let pattern = table.text("sequence")?;
        table.finish();
        let example = self
            .problems
            .at(node, sequence::format(&pattern, 1, Date::ZERO))?;
        if let Err(fault) = field.kind().parse(&example.into(), &self.settings.zone) {
            return self
                .problems
                .refuse(node, format!("`{}` {fault}", field.code()));
        }
        Some(Assignment::Sequence(pattern))
    }

    pub(super) fn precondition(
        &self,
        node: &'a Node,
        context: Context<'_>,
    ) -> Option<Precondition> {
        let mut table = Table::of(node, self.problems)?;
        let field = table.require("field");
        let subject = field.and_then(|field| self.subject(field, context));
        // The subject is an expression and no field, so the condition's slot is never read.
        let tested = subject.as_ref().map(|(_, kind)| (Slot::ID, kind.clone()));
        let condition = self.condition(&mut table, tested, context);
        let message = table.text("message");
        table.finish();

        let (subject, _) = subject?;
        let condition = condition?;
        let message = match message {
            Some(message) => message.into(),
            None => usual_message(node, field?, condition.op),
        };
        Some(Precondition {
            subject,
            condition,
            message,
        })
    }

    /// What a precondition tests: a computed value, a variable, or a path from the record.
    fn subject(&self, node: &'a Node, context: Context<'_>) -> Option<(Expression, Kind)> {
        if !node.members().is_empty() {
            return self.computed(node, context);
        }
        let path = self.problems.text(node)?;
        if path.starts_with('$') {
            self.variable(node, path, context)
        } else {
            self.variable(node, &format!("$record.{path}"), context)
        }
    }

    fn risk_rule(
        &self,
        node: &'a Node,
        model: &Model,
        context: Context<'_>,
    ) -> Option<(Condition<Expression>, Risk)> {
        let mut table = Table::of(node, self.problems)?;
        let condition = self.own_condition(&mut table, model, context);
        let level = table.required_choice("level", &LEVELS);
        table.finish();
        Some((condition?, level?))
    }
}

/// What a precondition that has no `message` tells the caller.
fn usual_message(precondition: &Node, field: &Node, op: Op) -> String {
    let subject = match field.text() {
        Some(path) => path.to_owned(),
        None => field.json().to_string(),
    };
    let op = op.name();
    match precondition
        .member("value")
        .or(precondition.member("values"))
    {
        Some(operands) => format!("This needs `{subject}` {op} {}.", operands.json()),
        None => format!("This needs `{subject}` {op}."),
    }
}
