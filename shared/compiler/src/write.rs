//! Compiles a command that writes a record: its verb, its assignments, its preconditions and its risk rules.

use crate::compiler::Compiler;
use crate::expression::Context;
use crate::input::Inputs;
use crate::node::{Node, all};
use crate::table::Table;
use aura_catalog::{Assignment, Command, Field, Model, Risk, Verb};
use aura_types::Slot;
use aura_types::value::Kind;
use aura_types::value::expression::{Check, Expression};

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
    Upsert,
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
        let mut lets = Vec::new();
        let in_reach = self.lets(config, &mut lets, context);
        let own_lets = lets.len();
        let context = Context {
            lets: &in_reach,
            ..context
        };
        let risk_when = table.each("risk_when", |node| self.risk_rule(node, model, context));
        let approver = table
            .take("approver")
            .and_then(|node| self.expression(node, &Kind::User, context));
        let is_always_l4 = table.node.member("cmd_risk_level").and_then(Node::text) == Some("L4");
        if approver == Some(Expression::User) && approver_permission.is_none() && is_always_l4 {
            let at = table.node.member("approver").unwrap_or(table.node);
            self.problems
                .add(at, "at L4, the approver must be someone other than `$user`");
        }
        let undoable = table.take("undoable");
        let preconditions = config.each("preconditions", |node| self.precondition(node, context));
        let effects = config.each("effects", |node| self.effect(node, &mut lets, context));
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
            WriteType::Upsert => {
                Verb::Upsert(self.unique_match(config.require("match")?, model, &set, inputs)?)
            }
        };
        let mut command = Command {
            model: model.id,
            verb,
            input_fields: inputs.fields.clone(),
            lets,
            own_lets,
            preconditions,
            set,
            effects,
            risk_when,
            approver,
            approver_permission,
            is_undoable: true,
        };
        command.is_undoable = self.is_undoable(undoable, &command)?;
        let at = table.node.member("code").unwrap_or(table.node);
        self.guard_sensitive(at, &mut command, &mut inputs.params);
        Some(command)
    }

    /// To take back a gapless number would leave a gap.
    fn is_undoable(&self, declared: Option<&Node>, command: &Command) -> Option<bool> {
        let sequences = command.sequences();
        let is_gapless = sequences.iter().any(|(_, sequence)| sequence.is_gapless);
        let Some(node) = declared else {
            return Some(!is_gapless);
        };
        let is_undoable = self.problems.flag(node)?;
        if is_undoable && is_gapless {
            self.problems.add(
                node,
                "a command that takes a gapless number cannot be undone",
            );
        }
        Some(is_undoable)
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
        if node.member("sequence").is_some() {
            return self.sequence(node, field).map(Assignment::Sequence);
        }
        self.assignable(node, &field.param.rule, context)
            .map(Assignment::Value)
    }

    fn risk_rule(
        &self,
        node: &'a Node,
        model: &Model,
        context: Context<'_>,
    ) -> Option<(Check, Risk)> {
        let mut table = Table::of(node, self.problems)?;
        let context = Context {
            tested: Some(model),
            ..context
        };
        let check = self.check(&mut table, context);
        let level = table.required_choice("level", &LEVELS);
        table.finish();
        Some((check?, level?))
    }
}
