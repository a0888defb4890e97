//! Keeps what goes into a sensitive field, or comes out of one, away from the audit trail.

use crate::compiler::Compiler;
use crate::node::Node;
use aura_catalog::{Command, Field, Model};
use aura_types::value::expression::{Expression, Root};
use aura_types::value::{Kind, Param};
use aura_types::{ModelId, Slot};

impl Compiler<'_> {
    /// Marks the inputs that feed a sensitive field, and reports a plain field that is set from a sensitive value.
    pub(super) fn guard_sensitive(&self, at: &Node, command: &Command, params: &mut [Param]) {
        let field =
            |model, slot| Model::among(&self.models, model).and_then(|model| model.field_at(slot));
        let is_sensitive =
            |model, slot| field(model, slot).is_some_and(|field| field.param.sensitive);
        let sets = command
            .effects
            .iter()
            .map(|effect| (effect.model, &effect.set))
            .chain([(command.model, &command.set)]);
        let values = sets.flat_map(|(model, set)| {
            set.iter()
                .filter_map(move |(slot, to)| Some((model, *slot, to.expression()?)))
        });
        let (guarded, plain): (Vec<_>, Vec<_>) =
            values.partition(|(model, slot, _)| is_sensitive(*model, *slot));
        guarded.iter().for_each(|(_, _, value)| mark(params, value));
        // An input that is compared with a sensitive field may well equal it.
        let is_secret_field = |root: &Root, through: &[(ModelId, Slot)]| match (
            through.last(),
            root,
        ) {
            (Some((model, slot)), _) => is_sensitive(*model, *slot),
            (None, root) => {
                matches!(root, Root::Record(slot) | Root::Before(slot) if is_sensitive(command.model, *slot))
            }
        };
        let tests = command
            .preconditions
            .iter()
            .chain(command.effects.iter().flat_map(|effect| &effect.when));
        let compared = tests
            .filter(|test| {
                test.expressions()
                    .any(|value| value.reads(&is_secret_field))
            })
            .flat_map(|test| test.expressions());
        let risks = command
            .risk_when
            .iter()
            .filter(|(condition, _)| is_sensitive(command.model, condition.slot));
        compared
            .chain(risks.flat_map(|(condition, _)| &condition.operands))
            .for_each(|value| mark(params, value));

        for (model, slot, value) in plain {
            let is_secret = |root: &Root, through: &[(ModelId, Slot)]| match (through.last(), root)
            {
                (None, Root::Target(slot)) => is_sensitive(model, *slot),
                (None, Root::Input(_) | Root::Item(_)) => params
                    .iter()
                    .any(|param| is_read(param, root, |param| param.sensitive)),
                _ => is_secret_field(root, through),
            };
            if value.reads(&is_secret) {
                let code = field(model, slot).map_or("", Field::code);
                self.problems.advise(
                    at,
                    format!("`{code}` is set from a sensitive value"),
                    "mark it `sensitive` too",
                );
            }
        }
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
