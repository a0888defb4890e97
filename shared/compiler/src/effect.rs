//! Compiles effects.

use crate::Compiler;
use crate::expression::Context;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::{Each, Effect, Model};
use aura_types::value::Kind;
use aura_types::value::expression::Expression;

/// What an effect runs over.
struct Loop {
    each: Each,
    /// The kind of `$item`, if there is one.
    item: Option<Kind>,
}

/// The record that an effect writes.
struct Subject<'m> {
    model: &'m Model,
    /// The reference that leads to it, unless the effect creates it.
    update: Option<Expression>,
}

impl<'a> Compiler<'a> {
    pub(super) fn effect(
        &self,
        node: &'a Node,
        owner: &Model,
        context: Context<'_>,
    ) -> Option<Effect> {
        let mut table = Table::of(node, self.problems)?;
        let Loop { each, item } = match table.take("for_each") {
            Some(node) => self.each(node, owner, context)?,
            None => Loop {
                each: Each::Once,
                item: None,
            },
        };
        let context = Context {
            item: item.as_ref(),
            ..context
        };
        let when = table
            .list("when")
            .iter()
            .filter_map(|node| self.precondition(node, context))
            .collect();
        let Subject { model, update } = match (table.take("create"), table.take("update")) {
            (Some(code), None) => Subject {
                model: self.model_named(code)?,
                update: None,
            },
            (None, Some(path)) => self.updated_record(path, context)?,
            _ => {
                return self
                    .problems
                    .at(node, Err("an effect has either `create` or `update`"));
            }
        };
        let context = Context {
            target: if update.is_some() { Some(model) } else { None },
            ..context
        };
        let set = table
            .require("set")
            .map(|node| self.assignments(node, model, context));
        table.finish();
        Some(Effect {
            each,
            when,
            model: model.id,
            update,
            set: set?,
        })
    }

    fn updated_record(&self, path: &'a Node, context: Context<'_>) -> Option<Subject<'_>> {
        let (target, kind) = self.variable(path, self.problems.text(path)?, context)?;
        let Kind::Reference(model) = kind else {
            return self.problems.at(
                path,
                Err("`update` needs a reference, such as $item.product"),
            );
        };
        Some(Subject {
            model: Model::among(&self.models, model)?,
            update: Some(target),
        })
    }

    fn each(&self, node: &'a Node, owner: &Model, context: Context<'_>) -> Option<Loop> {
        if let Some(path) = node.text() {
            return match self.variable(node, path, context)? {
                (list, Kind::List(item)) => Some(Loop {
                    each: Each::Given(list),
                    item: Some(item.kind),
                }),
                _ => self.problems.at(
                    node,
                    Err("`for_each` needs a list parameter, or { model, by }"),
                ),
            };
        }
        let mut table = Table::of(node, self.problems)?;
        let referring = self.referring(&mut table, Some(owner.id));
        table.finish();
        let (model, field) = referring?;
        Some(Loop {
            each: Each::Stored {
                model: model.id,
                by: field.slot,
            },
            item: Some(Kind::Reference(model.id)),
        })
    }
}
