//! Reports a command that could never succeed, or that would ignore one of its inputs.

use crate::compiler::Compiler;
use crate::node::Node;
use aura_catalog::{Command, EffectVerb, Model, Tool, Verb};
use aura_types::value::expression::Source;
use aura_types::{ModelId, Slot};

impl Compiler<'_> {
    /// A command outside vaults has none to read or write in.
    pub(super) fn check_vault_reach(&self, at: &Node, tool: &Tool, command: &Command) {
        if self.is_in_vault(command.model) {
            return;
        }
        let mut reached = Vec::new();
        for param in &tool.inputs {
            reached.extend(param.kind().references());
        }
        reached.extend(command.effect_writes().map(|write| write.model));
        for source in command.all_sources() {
            if let Source::List(list) = source {
                reached.push(list.model);
            }
        }
        if reached.into_iter().any(|model| self.is_in_vault(model)) {
            self.problems.add(
                at,
                "a command on a model outside vaults cannot reach into one",
            );
        }
    }

    pub(super) fn check_writes(&self, at: &Node, command: &Command) {
        let mut own: Vec<_> = command.input_fields.iter().map(|(_, slot)| *slot).collect();
        own.extend(command.set.iter().map(|(slot, _)| *slot));
        if let Verb::Transition { slot, .. } = command.verb {
            own.push(slot);
        }
        if command.verb == Verb::Delete && !own.is_empty() {
            self.problems.add(at, "a delete takes no `input_fields`");
        }
        for effect in command.effect_writes() {
            let written: Vec<_> = effect.set.iter().map(|(slot, _)| *slot).collect();
            self.check_written_fields(
                at,
                effect.model,
                effect.verb == EffectVerb::Create,
                &written,
            );
        }
        self.check_written_fields(at, command.model, command.verb.may_create(), &own);
    }

    fn check_written_fields(&self, at: &Node, model: ModelId, creates: bool, written: &[Slot]) {
        let Some(model) = Model::among(&self.models, model) else {
            return;
        };
        for field in model.declared() {
            let code = field.code();
            let times = written.iter().filter(|slot| **slot == field.slot).count();
            if times > 1 {
                self.problems
                    .add(at, format!("the command gives `{code}` a value twice"));
            }
            if creates && times == 0 && field.param.required && field.param.default.is_none() {
                let message = format!("the command never sets `{code}`, which is required");
                self.problems
                    .advise(at, message, "add it to `input_fields` or `set`");
            }
        }
    }
}
