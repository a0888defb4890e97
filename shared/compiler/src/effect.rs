//! Compiles effects, and refuses a command that could need more than one commit holds.

use crate::Compiler;
use crate::expression::Context;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::commit::COMMIT_ITEMS;
use aura_catalog::commit::PIPELINE_ITEMS;
use aura_catalog::{
    Action, Assignment, Command, Derivation, Each, Effect, Model, Tool, UniquePart, Verb,
};
use aura_types::value::expression::{Expression, Root};
use aura_types::value::{Kind, Param};
use aura_types::{ModelId, Slot};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

/// No request can hold a longer list, whatever its `max` says. This keeps the count from overflowing.
const LONGEST_LIST: usize = aura_types::limits::BODY_BYTES;

impl<'a> Compiler<'a> {
    pub(super) fn effect(
        &self,
        node: &'a Node,
        owner: &Model,
        context: Context<'_>,
    ) -> Option<Effect> {
        let mut table = Table::of(node, self.problems)?;
        let (each, item) = table
            .take("for_each")
            .map_or(Some((Each::Once, None)), |node| {
                self.each(node, owner, context)
            })?;
        let context = Context {
            item: item.as_ref(),
            ..context
        };
        let when = table
            .list("when")
            .iter()
            .filter_map(|node| self.precondition(node, context))
            .collect();
        let (model, update) = match (table.take("create"), table.take("update")) {
            (Some(code), None) => (self.model_named(code)?, None),
            (None, Some(path)) => match self.variable(path, self.problems.text(path)?, context)? {
                (target, Kind::Reference(model)) => {
                    (Model::among(&self.models, model)?, Some(target))
                }
                _ => {
                    return self.problems.at(
                        path,
                        Err("`update` needs a reference, such as $item.product"),
                    );
                }
            },
            _ => {
                return self
                    .problems
                    .at(node, Err("an effect has either `create` or `update`"));
            }
        };
        let context = Context {
            target: update.as_ref().map(|_| model),
            ..context
        };
        let set = table
            .require("set")
            .map(|node| self.assignments(node, model, context));
        table.finish();
        Some(Effect {
            each,
            when,
            model: model.id,
            update,
            set: set?,
        })
    }

    /// What `for_each` runs over, and the kind of `$item`.
    fn each(
        &self,
        node: &'a Node,
        owner: &Model,
        context: Context<'_>,
    ) -> Option<(Each, Option<Kind>)> {
        if let Some(path) = node.text() {
            return match self.variable(node, path, context)? {
                (list, Kind::List(item)) => Some((Each::Given(list), Some(item.kind))),
                _ => self.problems.at(
                    node,
                    Err("`for_each` needs a list parameter, or { model, by }"),
                ),
            };
        }
        let mut table = Table::of(node, self.problems)?;
        let referring = self.referring(&mut table, Some(owner.id));
        table.finish();
        let (model, field) = referring?;
        Some((
            Each::Stored {
                model: model.id,
                by: field.slot,
            },
            Some(Kind::Reference(model.id)),
        ))
    }

    /// Run once all derived data is known. Cascades and loops over stored records are counted when they are called.
    pub(super) fn check_fit(&self, at: &Node, tool: &Tool) {
        let Action::Write(command) = &tool.action else {
            return;
        };
        let items = |longest: usize| self.worst_case(command, &tool.inputs, longest);
        if items(LONGEST_LIST) > COMMIT_ITEMS {
            let help = match (1..COMMIT_ITEMS)
                .take_while(|longest| items(*longest) <= COMMIT_ITEMS)
                .last()
            {
                Some(longest) => format!("give its lists `max: {longest}`"),
                None => "split it, or index fewer fields".into(),
            };
            self.problems.advise(
                at,
                format!(
                    "a call could need {} stored items, and a commit holds {COMMIT_ITEMS}",
                    items(LONGEST_LIST)
                ),
                help,
            );
        }
    }

    /// The most items that a call writes or checks if no list is longer than `longest`.
    fn worst_case(&self, command: &Command, inputs: &[Param], longest: usize) -> usize {
        let tally = Tally {
            models: &self.models,
            inputs,
            longest,
            read: RefCell::default(),
            guarded: RefCell::default(),
        };
        let state = if let Verb::Transition { slot, .. } = command.verb {
            Some(slot)
        } else {
            None
        };
        let given = command.input_fields.iter().map(|(name, slot)| {
            (
                *slot,
                Some(Expression::Path {
                    root: Root::Input(name.clone()),
                    through: vec![],
                }),
            )
        });
        let own = given.chain(state.map(|slot| (slot, None))).collect();
        let is_whole = matches!(command.verb, Verb::Create | Verb::Delete);
        let mut items = 1 + tally.write(command.model, is_whole, own, &command.set, None);
        command
            .preconditions
            .iter()
            .flat_map(|test| test.expressions())
            .for_each(|value| tally.follow(value, None));

        for effect in &command.effects {
            let list = if let Each::Given(list) = &effect.each {
                Some(list)
            } else {
                None
            };
            effect
                .when
                .iter()
                .flat_map(|test| test.expressions())
                .chain(&effect.update)
                .for_each(|value| tally.follow(value, list));
            if let Some(target) = &effect.update {
                tally.note(target, list);
            }
            let is_new = effect.update.is_none();
            items += tally.times(list)
                * (usize::from(is_new)
                    + tally.write(effect.model, is_new, Vec::new(), &effect.set, list));
        }
        // A record that a condition reads has its guard written, which a new reference to it has counted already.
        let tested = Tally {
            read: RefCell::default(),
            guarded: RefCell::default(),
            ..tally
        };
        for value in command
            .preconditions
            .iter()
            .flat_map(|test| test.expressions())
        {
            tested.follow(value, None);
        }
        for effect in &command.effects {
            let list = if let Each::Given(list) = &effect.each {
                Some(list)
            } else {
                None
            };
            for value in effect.when.iter().flat_map(|test| test.expressions()) {
                tested.follow(value, list);
            }
        }
        for (path, times) in tested.read.take() {
            if !tally.guarded.borrow().contains(&path) {
                items += times;
            }
        }
        // Three more: the epoch's marker, and the two with which an undo marks calls as undone or not.
        items + tally.read.borrow().values().sum::<usize>() + PIPELINE_ITEMS + 3
    }
}

struct Tally<'t> {
    models: &'t [Model],
    inputs: &'t [Param],
    longest: usize,
    /// The stored records that are checked or updated, by the path to them, with how many that can be.
    read: RefCell<BTreeMap<String, usize>>,
    /// Those of them that get a new reference.
    guarded: RefCell<BTreeSet<String>>,
}

impl Tally<'_> {
    fn times(&self, list: Option<&Expression>) -> usize {
        let param = self
            .inputs
            .iter()
            .find(|param| list.is_some_and(|list| list.reads_input(&param.code)));
        param
            .and_then(|param| param.rule.max_length)
            .unwrap_or(1)
            .min(self.longest)
    }

    /// Counts the record that `path` leads to, once however often it is named.
    fn note(&self, path: &Expression, list: Option<&Expression>) -> String {
        let list =
            list.filter(|_| path.reads(&|root, _| matches!(root, Root::Item(_) | Root::Target(_))));
        let name = format!("{list:?} {path:?}");
        self.read
            .borrow_mut()
            .insert(name.clone(), self.times(list));
        name
    }

    /// Counts the records that `value` reads fields of.
    fn follow(&self, value: &Expression, list: Option<&Expression>) {
        match value {
            Expression::Path { root, through } => {
                for steps in 0..through.len() {
                    let through = through.iter().take(steps).copied().collect();
                    self.note(
                        &Expression::Path {
                            root: root.clone(),
                            through,
                        },
                        list,
                    );
                }
            }
            Expression::StartOf(inner) | Expression::Round(inner, _) => self.follow(inner, list),
            Expression::Arithmetic(_, operands) => operands
                .iter()
                .for_each(|operand| self.follow(operand, list)),
            Expression::Join(parts) => parts.iter().for_each(|(part, _)| self.follow(part, list)),
            // One check stands for all the stored records that are counted.
            Expression::Total { over, .. } if matches!(**over, Expression::Referrers(_)) => {
                self.note(over, list);
            }
            Expression::Total { of, over, .. } => self.follow(of, Some(over)),
            Expression::Literal(_)
            | Expression::Referrers(_)
            | Expression::User
            | Expression::UserEmail
            | Expression::Now
            | Expression::Today { .. } => {}
        }
    }

    /// The items that go with one record's write. `is_whole` if it is created or deleted.
    fn write(
        &self,
        model: ModelId,
        is_whole: bool,
        mut written: Vec<(Slot, Option<Expression>)>,
        set: &[(Slot, Assignment)],
        list: Option<&Expression>,
    ) -> usize {
        let Some(model) = Model::among(self.models, model) else {
            return 0;
        };
        written.extend(
            set.iter()
                .map(|(slot, assignment)| (*slot, assignment.expression().cloned())),
        );
        let mut guards = 0;
        for (slot, value) in written
            .iter()
            .filter_map(|(slot, value)| Some((slot, value.as_ref()?)))
        {
            self.follow(value, list);
            let is_target = *value
                == Expression::Path {
                    root: Root::Record(Slot::ID),
                    through: Vec::new(),
                };
            if model
                .field_at(*slot)
                .is_some_and(|field| field.target().is_some())
                && !is_target
            {
                self.guarded.borrow_mut().insert(self.note(value, list));
                guards += 1;
            }
        }
        let touches =
            |slots: &[Slot]| is_whole || written.iter().any(|(slot, _)| slots.contains(slot));
        let entries = |slots: &[Slot]| usize::from(touches(slots)) * if is_whole { 1 } else { 2 };
        let derived = model.derived.iter().map(|derived| match &derived.kind {
            Derivation::Index(slot) => entries(&[*slot]),
            Derivation::Unique(parts) => entries(&UniquePart::slots(parts)),
            Derivation::Watch(slot) => entries(&[*slot]).max(1),
            Derivation::Rollup { by, sums } => entries(&[by.as_slice(), sums].concat()),
            // Words that do not fit follow later, behind a mark and a job.
            Derivation::Words(slots) => 2 * usize::from(touches(slots)),
            Derivation::Initial(..) => 0,
        });
        // Undoing a create takes a guard too.
        guards.max(usize::from(is_whole)) + derived.sum::<usize>()
    }
}
