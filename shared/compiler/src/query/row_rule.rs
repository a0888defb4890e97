//! Compiles a model's `visible`, whose conditions are those of a query.

use super::draft::{Draft, QueryCompiler};
use super::filter::Names;
use crate::compiler::Compiler;
use crate::expression::Context;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::{CompoundRule, Model, Parent, RowRule, Selection};
use aura_types::value::condition::Condition;
use aura_types::value::expression::{Expression, HasSources, Root};
use aura_types::value::filter::Filter;
use aura_types::{ModelId, Slot, limits};
use std::{iter, mem};

impl<'a> Compiler<'a> {
    pub(crate) fn add_row_rule(&mut self, id: ModelId, node: &'a Node) {
        let rule = self.row_rule(id, node);
        let mut models = self.models.to_mut().iter_mut();
        if let Some(model) = models.find(|model| model.id == id) {
            model.visible = rule;
        }
    }

    fn row_rule(&mut self, id: ModelId, node: &'a Node) -> Option<RowRule> {
        let mut table = Table::of(node, self.problems)?;
        let unless = self.permission_under(&mut table, "unless_permission", self.is_in_vault(id));
        let model = Model::among(&self.models, id)?;
        let via = table.take("via").and_then(|node| self.via(node, model));
        let nodes = if node.member("via").is_some() {
            table.list("where")
        } else {
            table.required_list("where")
        };
        if nodes.is_empty() && node.member("where").is_some() {
            self.problems
                .add(node, "a row rule with no condition would hide nothing");
        }
        let mut selection = self.rule_selection(node, nodes, model);
        table.finish();
        Some(RowRule {
            conditions: take_simple_conditions(&mut selection, model),
            compound: compound_rule(selection, model),
            via,
            unless,
        })
    }

    /// It reads on its own authority, so it asks nothing of a caller for the fields and models that it names.
    fn rule_selection(&self, at: &Node, nodes: &'a [Node], model: &Model) -> Selection {
        let context = Context {
            record: Some(model),
            ..Context::default()
        };
        let mut draft = Draft::of(model);
        let mut compiler = QueryCompiler::new(self, context);
        draft.selection.filter = compiler.filters(nodes, &mut Names::Record(&mut draft));
        let selection = draft.selection;

        let mut reached = selection.models().into_iter();
        if !model.in_vault() && reached.any(|id| self.is_in_vault(id)) {
            self.problems.add(
                at,
                "the row rule of a model outside vaults cannot reach into one",
            );
        }
        if reads(&selection.operands(), |root| {
            matches!(root, Root::Before(_))
        }) {
            self.problems
                .advise(at, "a row rule has no `$before`", "use `$record`");
        }
        selection
    }

    fn via(&self, node: &Node, model: &Model) -> Option<Slot> {
        let field = self.field(node, model)?;
        self.problems.require(
            node,
            field.target().is_some(),
            "`via` needs a reference field",
        )?;
        Some(field.slot)
    }

    pub(crate) fn check_via(&self, at: &Node, model: &Model) {
        let most = limits::PATH_REFERENCES;
        let mut parents = iter::successors(self.via_parent(model), |child| self.via_parent(child));
        if parents.nth(most).is_some() {
            self.problems.add(
                at,
                format!("`via` goes in a circle, or through more than {most} references"),
            );
        }
    }

    /// The model whose records decide, through `via`, which of `child`'s are visible.
    fn via_parent(&self, child: &Model) -> Option<&Model> {
        let via = child.visible.as_ref()?.via?;
        self.target_of(child.field_at(via)?)
    }
}

/// Takes out the conditions that compare one of the record's own fields with values that need no record.
fn take_simple_conditions(selection: &mut Selection, model: &Model) -> Vec<Condition<Expression>> {
    let mut simple = Vec::new();
    for filter in mem::take(&mut selection.filter) {
        let takes_record = reads(&filter.operands(), |_| true);
        match filter {
            Filter::Field(condition) if condition.slot < model.next_slot && !takes_record => {
                simple.push(condition);
            }
            other => selection.filter.push(other),
        }
    }
    simple
}

/// `None` if the selection has no conditions.
fn compound_rule(selection: Selection, model: &Model) -> Option<CompoundRule> {
    if selection.filter.is_empty() {
        return None;
    }
    let values = selection.operands();
    let slots = model.fields.iter().map(|field| field.slot);
    let operands: Vec<_> = slots
        .filter(|slot| reads(&values, |root| *root == Root::Record(*slot)))
        .collect();

    let mut read = [operands.clone(), Filter::slots_of(&selection.filter)].concat();
    read.extend(selection.joins.iter().map(|join| join.reference));
    for has in &selection.has {
        if let Parent::Field(slot) = has.parent {
            read.push(slot);
        }
    }
    read.retain(|slot| *slot < model.next_slot);
    Some(CompoundRule {
        selection,
        reads: read,
        operands,
    })
}

/// Whether any of `values` has a path that starts from such a root.
fn reads(values: &[&Expression], is_root: impl Fn(&Root) -> bool) -> bool {
    values
        .iter()
        .any(|value| value.reads(&|root, _| is_root(root)))
}
