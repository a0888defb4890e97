//! Compiles `let`: values with names, each of which can use those before it.

use crate::compiler::Compiler;
use crate::expression::{Context, LetInReach};
use crate::list::Listing;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::Let;
use aura_types::value::Kind;
use aura_types::value::expression::Expression;

impl<'a> Compiler<'a> {
    /// Adds those in `table` to `all` of the command's, and gives the ones that are then in reach.
    pub(super) fn lets(
        &self,
        table: &mut Table<'a>,
        all: &mut Vec<Let>,
        context: Context<'_>,
    ) -> Vec<LetInReach> {
        let mut in_reach = context.lets.to_vec();
        for (key, node) in table.members("let") {
            let Some(name) = self.problems.identifier(key) else {
                continue;
            };
            if in_reach.iter().any(|other| other.name == name) {
                self.problems
                    .add(key, format!("there is a `let` named `{name}` already"));
            }
            let context = Context {
                lets: &in_reach,
                ..context
            };
            let (value, kind) = self.let_value(node, context).unzip();
            in_reach.push(LetInReach {
                name: name.clone(),
                position: all.len(),
                kind,
            });
            if let Some(value) = value {
                all.push(Let { name, value });
            }
        }
        in_reach
    }

    fn let_value(&self, node: &'a Node, context: Context<'_>) -> Option<(Expression, Kind)> {
        if node.member("model").is_none() {
            return self.inferred(node, context);
        }
        let (list, item) = self.list(node, Listing::Counted, context)?;
        Some((list, Kind::List(Box::new(item.into()))))
    }
}
