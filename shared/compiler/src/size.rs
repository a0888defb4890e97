//! Refuses an app that is small as text, and would be huge or slow once it is compiled.

use crate::compiler::Compiler;
use crate::node::{Node, Shape};
use aura_types::limits;

const MEGABYTE: usize = 1 << 20;

impl Compiler<'_> {
    /// Several checks compare each item of a list with the others. A schema has limits of its own.
    pub(super) fn check_lengths(&self, node: &Node) -> Option<()> {
        let most = limits::DEFINITION_ITEMS;
        let items = if let Shape::List(items) = &node.shape {
            items.as_slice()
        } else {
            &[]
        };
        let is_short = items.len().max(node.members().len()) <= most;
        if !is_short {
            self.problems.add(
                node,
                format!("a list or a mapping in a definition has at most {most} items"),
            );
            return None;
        }
        for item in items {
            self.check_lengths(item)?;
        }
        for (key, member) in node.members() {
            if key.text() != Some("input_schema") {
                self.check_lengths(member)?;
            }
        }
        Some(())
    }

    /// Counts memory that the compiled app needs beyond its text. Ask before it is taken.
    pub(super) fn reserve(&self, at: &Node, bytes: usize) -> Option<()> {
        if !self.is_new_apply {
            return Some(());
        }
        let before = self.reserved.get();
        self.reserved.set(before.saturating_add(bytes));
        if self.reserved.get() <= limits::COMPILED_BYTES {
            return Some(());
        }
        if before <= limits::COMPILED_BYTES {
            let most = limits::COMPILED_BYTES / MEGABYTE;
            let message =
                format!("with this, the app's patterns and inputs would take more than {most} MB");
            self.problems.advise(
                at,
                message,
                "use `max_length` in place of a long repetition such as {1,500}",
            );
        }
        None
    }
}
