//! Estimates the most stored items that a call of a command could need.

use aura_catalog::commit::{Items, MOVED_ENTRY_ITEMS};
use aura_catalog::{
    Assignment, Command, Derivation, Each, Effect, Model, Precondition, UniquePart, Verb,
};
use aura_types::value::Param;
use aura_types::value::expression::{Expression, Root};
use aura_types::{ModelId, Slot};
use std::collections::{BTreeMap, BTreeSet};

/// The most items that a call writes or checks if no list is longer than `longest`.
pub(crate) fn worst_case(
    models: &[Model],
    command: &Command,
    inputs: &[Param],
    longest: usize,
) -> usize {
    let mut tally = Tally::new(models, inputs, longest);
    let mut items = tally.own_record(command);
    for effect in &command.effects {
        let each_time = tally.effect(effect);
        items.add(each_time, tally.times(list_of(effect)));
    }
    tally.follow_conditions(command);
    items.records += tally.read.values().sum::<usize>();

    // A record that a condition reads has its guard written, which a new reference to it has counted already.
    let mut tested = Tally::new(models, inputs, longest);
    tested.follow_conditions(command);
    for (path, times) in tested.read {
        if !tally.guarded.contains(&path) {
            items.guards += times;
        }
    }
    items.commit_size()
}

/// The write of one record.
struct Write {
    model: ModelId,
    /// Whether the record is created or deleted.
    is_whole: bool,
    fields: Vec<WrittenField>,
}

struct WrittenField {
    slot: Slot,
    /// A state or a sequence number has no expression.
    value: Option<Expression>,
}

impl Write {
    fn new(model: ModelId, is_whole: bool, set: &[(Slot, Assignment)]) -> Self {
        let mut fields = Vec::new();
        for (slot, assignment) in set {
            fields.push(WrittenField {
                slot: *slot,
                value: assignment.expression().cloned(),
            });
        }
        Self {
            model,
            is_whole,
            fields,
        }
    }

    fn touches(&self, slots: &[Slot]) -> bool {
        self.is_whole || self.fields.iter().any(|field| slots.contains(&field.slot))
    }

    /// The items for an entry whose key is made of `slots`.
    fn entry_items(&self, slots: &[Slot]) -> usize {
        if self.is_whole {
            1
        } else if self.touches(slots) {
            MOVED_ENTRY_ITEMS
        } else {
            0
        }
    }

    fn derived_items(&self, model: &Model) -> Items {
        let mut items = Items::default();
        for derived in &model.derived {
            match &derived.kind {
                kind if *kind == Derivation::LAST_CHANGE => {}
                Derivation::Index(slot) => items.entries += self.entry_items(&[*slot]),
                Derivation::Unique(parts) => {
                    items.entries += self.entry_items(&UniquePart::slots(parts))
                }
                // Any write of a child changes its parent's watch.
                Derivation::Watch(slot) => items.entries += self.entry_items(&[*slot]).max(1),
                Derivation::Rollup { by, sums } => {
                    items.entries += self.entry_items(&[by.as_slice(), sums].concat())
                }
                Derivation::Words(slots) => items.texts += usize::from(self.touches(slots)),
                Derivation::Initial(..) => {}
            }
        }
        items
    }
}

/// The stored records that a command reaches. Where a method takes a `list`, that is what `$item` runs over.
struct Tally<'t> {
    models: &'t [Model],
    inputs: &'t [Param],
    longest: usize,
    /// The stored records that are checked or updated, by the path to them, with how many that can be.
    read: BTreeMap<String, usize>,
    /// Those of them that get a new reference.
    guarded: BTreeSet<String>,
}

impl<'t> Tally<'t> {
    fn new(models: &'t [Model], inputs: &'t [Param], longest: usize) -> Self {
        Self {
            models,
            inputs,
            longest,
            read: BTreeMap::new(),
            guarded: BTreeSet::new(),
        }
    }

    /// The items for the command's own record.
    fn own_record(&mut self, command: &Command) -> Items {
        let is_whole = matches!(command.verb, Verb::Create | Verb::Delete);
        let mut write = Write::new(command.model, is_whole, &command.set);
        for (name, slot) in &command.input_fields {
            let input = Expression::Path {
                root: Root::Input(name.clone()),
                through: Vec::new(),
            };
            write.fields.push(WrittenField {
                slot: *slot,
                value: Some(input),
            });
        }
        if let Verb::Transition { slot, .. } = command.verb {
            write.fields.push(WrittenField { slot, value: None });
        }
        Items {
            records: 1,
            ..self.write(&write, None)
        }
    }

    /// The items for one run of an effect. A record that it updates is counted among those that are read.
    fn effect(&mut self, effect: &Effect) -> Items {
        let list = list_of(effect);
        if let Some(target) = &effect.update {
            self.follow(target, list);
            self.note(target, list);
        }
        let is_new = effect.update.is_none();
        let write = Write::new(effect.model, is_new, &effect.set);
        Items {
            records: usize::from(is_new),
            ..self.write(&write, list)
        }
    }

    /// The items that go with a record's write, apart from the record itself.
    fn write(&mut self, write: &Write, list: Option<&Expression>) -> Items {
        let Some(model) = Model::among(self.models, write.model) else {
            return Items::default();
        };
        let own_id = Expression::Path {
            root: Root::Record(Slot::ID),
            through: Vec::new(),
        };
        let mut items = write.derived_items(model);
        for written in &write.fields {
            let Some(value) = &written.value else {
                continue;
            };
            self.follow(value, list);
            let is_reference = model
                .field_at(written.slot)
                .is_some_and(|field| field.target().is_some());
            if is_reference && *value != own_id {
                let path = self.note(value, list);
                self.guarded.insert(path);
                items.guards += 1;
            }
        }
        if write.is_whole {
            // Undoing a create takes a guard too.
            items.guards = items.guards.max(1);
        }
        items
    }

    /// How many items `list` can have. Without a list, an effect runs once.
    fn times(&self, list: Option<&Expression>) -> usize {
        let Some(list) = list else { return 1 };
        let param = self
            .inputs
            .iter()
            .find(|param| list.reads_input(&param.code));
        match param.and_then(|param| param.rule.max_length) {
            Some(max) => max.min(self.longest),
            None => 1,
        }
    }

    /// Counts the record that `path` leads to, once however often it is named, and gives its key in `read`.
    fn note(&mut self, path: &Expression, list: Option<&Expression>) -> String {
        let differs_by_item =
            path.reads(&|root, _| matches!(root, Root::Item(_) | Root::Target(_)));
        let list = if differs_by_item { list } else { None };
        let name = format!("{list:?} {path:?}");
        self.read.insert(name.clone(), self.times(list));
        name
    }

    /// Counts the records that the preconditions and each `when` read.
    fn follow_conditions(&mut self, command: &Command) {
        for value in command
            .preconditions
            .iter()
            .flat_map(Precondition::expressions)
        {
            self.follow(value, None);
        }
        for effect in &command.effects {
            for value in effect.when.iter().flat_map(Precondition::expressions) {
                self.follow(value, list_of(effect));
            }
        }
    }

    /// Counts the records that `value` reads fields of.
    fn follow(&mut self, value: &Expression, list: Option<&Expression>) {
        match value {
            Expression::Path { root, through } => {
                for steps in 0..through.len() {
                    let prefix = Expression::Path {
                        root: root.clone(),
                        through: through.iter().take(steps).copied().collect(),
                    };
                    self.note(&prefix, list);
                }
            }
            Expression::StartOf(inner) | Expression::Round(inner, _) => self.follow(inner, list),
            Expression::Arithmetic(_, operands) => {
                for operand in operands {
                    self.follow(operand, list);
                }
            }
            Expression::Join(parts) => {
                for (part, _) in parts {
                    self.follow(part, list);
                }
            }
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
}

/// The list parameter that an effect runs over.
fn list_of(effect: &Effect) -> Option<&Expression> {
    match &effect.each {
        Each::Given(list) => Some(list),
        Each::Once | Each::Stored { .. } => None,
    }
}
