//! Finds the model or the field that a definition names, and reports a name that is unknown.

use crate::compiler::Compiler;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::{Field, Model};
use aura_types::{ModelId, Name};

impl<'a> Compiler<'a> {
    pub(super) fn model_codes(&self) -> Vec<(Name, ModelId)> {
        self.models
            .iter()
            .map(|model| (model.code.clone(), model.id))
            .collect()
    }

    /// The model that a definition's `model_code` names.
    pub(super) fn model_of(&self, table: &mut Table<'a>) -> Option<Model> {
        self.model_named(table.require("model_code")?).cloned()
    }

    pub(super) fn model_named(&self, node: &Node) -> Option<&Model> {
        let code = self.problems.text(node)?;
        let found = self.models.iter().find(|model| model.code == code);
        if found.is_none() {
            self.problems.unknown(
                node,
                "model",
                code,
                self.models.iter().map(|model| model.code.as_str()),
            );
        }
        found
    }

    pub(super) fn field<'m>(&self, node: &Node, model: &'m Model) -> Option<&'m Field> {
        self.field_named(node, model, self.problems.text(node)?)
    }

    pub(super) fn field_named<'m>(
        &self,
        at: &Node,
        model: &'m Model,
        code: &str,
    ) -> Option<&'m Field> {
        let found = model.fields.iter().find(|field| field.code() == code);
        if found.is_none() && !self.broken.contains(&format!("{}.{code}", model.code)) {
            self.problems
                .unknown(at, "field", code, model.fields.iter().map(Field::code));
        }
        found
    }

    /// A field that a command may write.
    pub(super) fn writable<'m>(&self, node: &Node, model: &'m Model) -> Option<&'m Field> {
        let field = self.field(node, model)?;
        self.problems.require(
            node,
            field.slot.is_declared(),
            format!("Aura sets `{}` itself", field.code()),
        )?;
        Some(field)
    }
}
