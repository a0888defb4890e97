//! What has been gathered so far of one query, and of each selection in it.

use crate::compiler::Compiler;
use crate::expression::Context;
use crate::node::Node;
use crate::problem::Problems;
use aura_catalog::{Join, Joined, Model, Selection};
use aura_types::value::expression::Expression;
use aura_types::{ModelId, Name, Permission, Slot};

/// Its methods are spread over this folder. One that gives `None` has reported why.
pub struct QueryCompiler<'c, 'a> {
    pub compiler: &'c Compiler<'a>,
    pub problems: &'a Problems<'a>,
    pub context: Context<'c>,
    /// Each field that a caller must be able to see, with a permission that this takes.
    pub needs: Vec<(Name, Permission)>,
    /// The models that it has looked into, even if it then found a fault.
    pub reached: Vec<ModelId>,
    /// The operands that are compared with a sensitive field, and so may well equal it.
    pub sensitive_operands: Vec<Expression>,
    pub aggregate_names: Vec<Name>,
    pub conditions: usize,
    /// How many lists of conditions are around the one at hand.
    pub depth: usize,
    pub has: usize,
    /// How many `has` are around the condition at hand.
    pub has_depth: usize,
    pub joins: usize,
}

impl<'c, 'a> QueryCompiler<'c, 'a> {
    pub fn new(compiler: &'c Compiler<'a>, context: Context<'c>) -> Self {
        Self {
            compiler,
            problems: compiler.problems,
            context,
            needs: Vec::new(),
            reached: Vec::new(),
            sensitive_operands: Vec::new(),
            aggregate_names: Vec::new(),
            conditions: 0,
            depth: 0,
            has: 0,
            has_depth: 0,
            joins: 0,
        }
    }

    /// Whether a caller has sent the query. An app's own is bounded by the size of its files.
    pub fn is_asked(&self) -> bool {
        self.context.is_literal
    }

    /// Whether the conditions are a row rule's. Only those have a record before any is found.
    pub fn is_row_rule(&self) -> bool {
        self.context.record.is_some()
    }

    /// Reports the `count`th of something, if it is the first past `most`.
    pub fn within(&self, at: &Node, count: usize, most: usize, what: &str) -> Option<()> {
        if count == most + 1 {
            let whole = if self.is_row_rule() {
                "row rule"
            } else {
                "query"
            };
            self.problems
                .add(at, format!("a {whole} has at most {most} {what}"));
        }
        if count > most { None } else { Some(()) }
    }

    pub fn need(&mut self, field: &str, permissions: &[Permission]) {
        for permission in permissions {
            self.needs.push((field.into(), permission.clone()));
        }
    }
}

pub struct Draft<'m> {
    pub model: &'m Model,
    pub selection: Selection,
    next_spare: Slot,
}

impl<'m> Draft<'m> {
    pub fn of(model: &'m Model) -> Self {
        Self {
            model,
            selection: Selection::of(model.id),
            next_spare: model.next_slot,
        }
    }

    pub fn spare_slot(&mut self) -> Slot {
        let slot = self.next_spare;
        self.next_spare = Slot(slot.0.saturating_add(1));
        slot
    }

    /// The spare slot that already gets `value` of what `reference` names.
    pub fn joined(&self, reference: Slot, value: Joined) -> Option<Slot> {
        let mut joins = self.selection.joins.iter();
        let join = joins.find(|join| join.reference == reference && join.value == value)?;
        Some(join.into)
    }

    pub fn join(&mut self, reference: Slot, value: Joined) -> Slot {
        let into = self.spare_slot();
        self.selection.joins.push(Join {
            reference,
            value,
            into,
        });
        into
    }
}
