//! Compiles the `match` of an upsert.

use crate::compiler::Compiler;
use crate::input::Inputs;
use crate::node::{Node, all};
use aura_catalog::{Assignment, Derivation, Field, Match, Model, UniquePart};
use aura_types::Slot;
use aura_types::value::expression::{Expression, HasSources, Root, Source};
use std::collections::BTreeSet;

impl Compiler<'_> {
    /// It makes the inputs that are matched by required.
    pub(super) fn unique_match(
        &self,
        node: &Node,
        model: &Model,
        set: &[(Slot, Assignment)],
        inputs: &mut Inputs,
    ) -> Option<Match> {
        let fields = all(node.items(), |item| self.writable(item, model))?;
        let slots: BTreeSet<_> = fields.iter().map(|field| field.slot).collect();
        let found = model.derived.iter().find_map(|rule| match &rule.kind {
            Derivation::Unique(parts) if BTreeSet::from_iter(UniquePart::slots(parts)) == slots => {
                Some((rule.id, parts.clone()))
            }
            _ => None,
        });
        let Some((rule, parts)) = found else {
            let message = "`match` needs the fields of one unique rule";
            let help = "give the field `unique: true`, or list them under the model's `unique`";
            self.problems.advise(node, message, help);
            return None;
        };
        let mut values = Vec::new();
        for field in fields {
            values.push((field.slot, self.matched_value(node, field, set, inputs)?));
        }
        Some(Match {
            rule,
            parts,
            values,
        })
    }

    /// The record is found before anything is read, so the value can come only from the call itself.
    fn matched_value(
        &self,
        node: &Node,
        field: &Field,
        set: &[(Slot, Assignment)],
        inputs: &mut Inputs,
    ) -> Option<Expression> {
        if inputs.fields.iter().any(|(_, slot)| *slot == field.slot) {
            let mut params = inputs.params.iter_mut();
            let param = params.find(|param| param.code == field.code())?;
            param.required = true;
            return Some(Root::Input(param.code.clone()).into());
        }
        let assigned = set.iter().find(|(slot, _)| *slot == field.slot);
        let is_argument = |source| matches!(source, Source::Path(Root::Input(_), []));
        match assigned.and_then(|(_, assignment)| assignment.expression()) {
            Some(value) if value.sources().into_iter().all(is_argument) => Some(value.clone()),
            _ => {
                let message = format!("the call has no value to match `{}` by", field.code());
                let help = "add it to `input_fields`, or `set` it to a value that reads no record";
                self.problems.advise(node, message, help);
                None
            }
        }
    }
}
