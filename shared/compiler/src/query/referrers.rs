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
        let fits = |field: &&Field| match parent {
            Some(kind) => field.kind() == kind,
            None => matches!(field.kind(), Kind::Reference(_) | Kind::User),
        };
        let choices: Vec<_> = model.fields.iter().filter(fits).collect();
        let codes = || choices.iter().map(|field| field.code());
        let field = match (by, choices.as_slice()) {
            (_, []) => {
                let message = format!("no field of {} refers to this record", model.code);
                let help = "put one `has` in another to go through a third model, or use a path such as `customer.name` for a record that this one refers to";
                self.problems.advise(at, message, help);
                return None;
            }
            (None, [only]) => *only,
            (None, _) => {
                let message = format!("{} refers to this record in several fields", model.code);
                let listed = codes().collect::<Vec<_>>().join(", ");
                self.problems
                    .advise(at, message, format!("give `by` as one of: {listed}"));
                return None;
            }
            (Some(by), _) => {
                let code = self.problems.text(by)?;
                let found = choices.iter().find(|field| field.code() == code);
                if found.is_none() {
                    self.problems.unknown(by, "reference", code, codes());
                }
                *found?
            }
        };
        self.need(field.code(), &field.needs);
        Some((model, field))
    }
}
