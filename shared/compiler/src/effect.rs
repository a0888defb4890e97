//! Compiles effects.

use crate::Compiler;
use crate::expression::Context;
use crate::list::Listing;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::{Effect, EffectVerb, EffectWrite, Let, Model};
use aura_types::Slot;
use aura_types::value::Kind;
use aura_types::value::expression::{Expression, Root};

const VERBS: [&str; 3] = ["create", "update", "delete"];
const ONE_VERB: &str = "an effect has one of `create`, `update` and `delete`, or only `require`";

impl<'a> Compiler<'a> {
    /// It adds its own `let` to `lets`.
    pub(super) fn effect(
        &self,
        node: &'a Node,
        lets: &mut Vec<Let>,
        context: Context<'_>,
    ) -> Option<Effect> {
        let mut table = Table::of(node, self.problems)?;
        let (each, item) = match table.take("for_each") {
            Some(list) => Some(self.list(list, Listing::Looped, context)?).unzip(),
            None => (None, None),
        };
        let context = Context {
            item: item.as_ref(),
            ..context
        };
        let first_let = lets.len();
        let in_reach = self.lets(&mut table, lets, context);
        let context = Context {
            lets: &in_reach,
            ..context
        };
        let when = table.each("when", |node| Some(self.precondition(node, context)?.check));

        let mut subject = None;
        let has_verb = VERBS.iter().any(|key| node.member(key).is_some());
        if has_verb || node.member("require").is_none() {
            subject = Some(self.effect_subject(&mut table, context)?);
        }
        let context = match &subject {
            Some((model, EffectVerb::Update(_) | EffectVerb::Delete(_))) => Context {
                target: Some(model),
                ..context
            },
            _ => context,
        };
        let require = table.each("require", |node| self.precondition(node, context));
        let mut write = None;
        if let Some((model, verb)) = subject {
            let mut set = Vec::new();
            if !matches!(verb, EffectVerb::Delete(_))
                && let Some(node) = table.require("set")
            {
                set = self.assignments(node, model, context);
            }
            let model = model.id;
            write = Some(EffectWrite { model, verb, set });
        }
        table.finish();
        Some(Effect {
            each,
            lets: first_let..lets.len(),
            when,
            require,
            write,
        })
    }

    /// What the effect does, and to a record of which model.
    fn effect_subject(
        &self,
        table: &mut Table<'a>,
        context: Context<'_>,
    ) -> Option<(&Model, EffectVerb)> {
        let subject = match VERBS.map(|key| table.take(key)) {
            [Some(code), None, None] => (self.model_named(code)?, EffectVerb::Create),
            [None, Some(node), None] => {
                let (model, reference) = self.reference(node, "update", context)?;
                (model, EffectVerb::Update(reference))
            }
            [None, None, Some(node)] => {
                let (model, reference) = self.reference(node, "delete", context)?;
                self.problems.require(
                    node,
                    reference != Root::Record(Slot::ID).into(),
                    "a command deletes its own record with `type: delete`",
                )?;
                (model, EffectVerb::Delete(reference))
            }
            _ => return self.problems.refuse(table.node, ONE_VERB),
        };
        Some(subject)
    }

    fn reference(
        &self,
        node: &'a Node,
        key: &str,
        context: Context<'_>,
    ) -> Option<(&Model, Expression)> {
        let (reference, Kind::Reference(model)) = self.inferred(node, context)? else {
            let message = format!("`{key}` needs a reference, such as $item.product");
            return self.problems.refuse(node, message);
        };
        Some((Model::among(&self.models, model)?, reference))
    }
}
