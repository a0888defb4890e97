//! Finds the model and the field by which the records of a `has` or an `include` refer to their parent.

use super::draft::QueryCompiler;
use crate::table::Table;
use aura_catalog::{Field, Model};
use aura_types::value::Kind;

impl<'c, 'a> QueryCompiler<'c, 'a> {
    /// Reads `model` and `by`. The field is of the kind `parent`, or else any reference or user that `by` names.
    pub fn referrers(
        &mut self,
        table: &mut Table<'a>,
        parent: Option<&Kind>,
    ) -> Option<(&'c Model, &'c Field)> {
        let by = table.take("by");
        let at = table.require("model")?;
        let model = self.compiler.model_named(at)?;
        self.reached.push(model.id);
        let field = self.compiler.referring_field(model, at, by, parent)?;
        self.need(field.code(), &field.needs);
        Some((model, field))
    }
}
