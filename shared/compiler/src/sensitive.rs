//! Keeps what goes into a sensitive field, or comes out of one, away from the audit trail.

use crate::compiler::Compiler;
use crate::node::Node;
use aura_catalog::{Command, Field, Model};
use aura_types::value::expression::{Expression, Root};
use aura_types::value::{Kind, Param};
use aura_types::{ModelId, Slot};

/// The fields that a path goes through after its root.
type Steps = [(ModelId, Slot)];

impl Compiler<'_> {
    /// Marks the inputs that feed a sensitive field, and reports a plain field that is set from a sensitive value.
    pub(super) fn guard_sensitive(&self, at: &Node, command: &Command, params: &mut [Param]) {
        for (model, set) in command.sets() {
            for (slot, assignment) in set {
                if self.is_sensitive(model, *slot)
                    && let Some(value) = assignment.expression()
                {
                    mark(params, value);
                }
            }
        }
        self.mark_compared(command, params);
        self.report_leaks(at, command, params);
    }

    /// An input that is compared with a sensitive field may well equal it.
    fn mark_compared(&self, command: &Command, params: &mut [Param]) {
        let is_sensitive =
            |root: &Root, through: &Steps| self.is_sensitive_path(command, root, through);
        let of_effects = command.effects.iter().flat_map(|effect| &effect.when);
        for test in command.preconditions.iter().chain(of_effects) {
            if test.expressions().any(|value| value.reads(&is_sensitive)) {
                for value in test.expressions() {
                    mark(params, value);
                }
            }
        }
        for (condition, _) in &command.risk_when {
            if self.is_sensitive(command.model, condition.slot) {
                for value in &condition.operands {
                    mark(params, value);
                }
            }
        }
    }

    fn report_leaks(&self, at: &Node, command: &Command, params: &[Param]) {
        for (model, set) in command.sets() {
            let is_sensitive = |root: &Root, through: &Steps| match (root, through) {
                (Root::Target(slot), []) => self.is_sensitive(model, *slot),
                (Root::Input(_) | Root::Item(_), []) => params
                    .iter()
                    .any(|param| is_read(param, root, |param| param.sensitive)),
                _ => self.is_sensitive_path(command, root, through),
            };
            for (slot, assignment) in set {
                if let Some(field) = self.field_at(model, *slot)
                    && !field.param.sensitive
                    && let Some(value) = assignment.expression()
                    && value.reads(&is_sensitive)
                {
                    let message = format!("`{}` is set from a sensitive value", field.code());
                    self.problems.advise(at, message, "mark it `sensitive` too");
                }
            }
        }
    }

    /// Whether a path ends in a sensitive field of the command's record, or of one that a reference leads to.
    fn is_sensitive_path(&self, command: &Command, root: &Root, through: &Steps) -> bool {
        if let Some((model, slot)) = through.last() {
            return self.is_sensitive(*model, *slot);
        }
        match root {
            Root::Record(slot) | Root::Before(slot) => self.is_sensitive(command.model, *slot),
            _ => false,
        }
    }

    fn is_sensitive(&self, model: ModelId, slot: Slot) -> bool {
        self.field_at(model, slot)
            .is_some_and(|field| field.param.sensitive)
    }

    fn field_at(&self, model: ModelId, slot: Slot) -> Option<&Field> {
        Model::among(&self.models, model)?.field_at(slot)
    }
}

/// Whether `root` may be `param`, one of its items or a member of one, and `test` accepts that or the list it is in.
fn is_read(param: &Param, root: &Root, test: impl Fn(&Param) -> bool) -> bool {
    match root {
        Root::Input(name) => param.code == *name && test(param),
        Root::Item(None) => matches!(param.kind(), Kind::List(_)) && test(param),
        Root::Item(Some(name)) => param
            .with_members()
            .skip(1)
            .any(|member| member.code == *name && (test(member) || test(param))),
        Root::Record(_) | Root::Before(_) | Root::Target(_) => false,
    }
}

/// Marks the inputs that `value` reads as sensitive. Of a list of objects, it marks only the members that are read.
fn mark(params: &mut [Param], value: &Expression) {
    for param in params {
        if let Kind::List(item) = &mut param.rule.kind
            && let Kind::Object(members) = &mut item.kind
        {
            for member in members {
                member.sensitive |= value.reads(&|root, through| {
                    through.is_empty() && *root == Root::Item(Some(member.code.clone()))
                });
            }
        } else if value.reads(&|root, through| through.is_empty() && is_read(param, root, |_| true))
        {
            param.sensitive = true;
        }
    }
}
