//! Which fields a command reads and writes, as its definition tells.

use crate::{Assignment, Command, Effect, Precondition, Verb};
use aura_types::value::expression::{Expression, Operator, Root};
use aura_types::{ModelId, Slot};
use std::collections::BTreeSet;

/// One field of a model, by what outlives a rename.
pub type FieldId = (ModelId, Slot);

impl Command {
    /// The fields that its preconditions, its `risk_when` and its effects' `when` read.
    pub fn tested_fields(&self) -> BTreeSet<FieldId> {
        let mut fields = Vec::new();
        for expression in self
            .preconditions
            .iter()
            .flat_map(Precondition::expressions)
        {
            self.add_fields_read(expression, None, &mut fields);
        }
        for (condition, _) in &self.risk_when {
            fields.push((self.model, condition.slot));
            for operand in &condition.operands {
                self.add_fields_read(operand, None, &mut fields);
            }
        }
        for effect in &self.effects {
            for expression in effect.when.iter().flat_map(Precondition::expressions) {
                self.add_fields_read(expression, Some(effect), &mut fields);
            }
        }
        fields.into_iter().collect()
    }

    /// The fields that it can change in records that exist.
    pub fn updated_fields(&self) -> BTreeSet<FieldId> {
        let assigned = self.updates().into_iter().map(|update| update.field);
        assigned.chain(self.overwritten_fields()).collect()
    }

    /// The fields that it only adds to or subtracts from, so that it does the same whatever they held.
    ///
    /// A field that it also copies elsewhere, such as a counter that numbers a document, is no amount.
    pub fn amounts(&self) -> BTreeSet<FieldId> {
        let updates = self.updates();
        let read = self.fields_read_by_values();
        let mut amounts = BTreeSet::new();
        for update in &updates {
            let mut to_same_field = updates.iter().filter(|other| other.field == update.field);
            let times_read = read.iter().filter(|field| **field == update.field).count();
            if times_read == to_same_field.clone().count() && to_same_field.all(Update::adds) {
                amounts.insert(update.field);
            }
        }
        for field in self.overwritten_fields() {
            amounts.remove(&field);
        }
        amounts
    }

    /// The fields that it fills with the next number of a sequence.
    pub fn numbered_fields(&self) -> BTreeSet<FieldId> {
        let mut fields = BTreeSet::new();
        for (model, set) in self.sets() {
            for (slot, assignment) in set {
                if matches!(assignment, Assignment::Sequence(_)) {
                    fields.insert((model, *slot));
                }
            }
        }
        fields
    }

    /// Whether a call is about its whole record, as a state transition is, and not about the fields that it is given.
    pub fn acts_on_whole_record(&self, takes_inputs: bool) -> bool {
        self.verb != Verb::Update || !takes_inputs
    }

    /// The fields of its own record that it replaces with an argument or a state.
    fn overwritten_fields(&self) -> Vec<FieldId> {
        let mut slots = Vec::new();
        if self.verb != Verb::Create {
            slots.extend(self.input_fields.iter().map(|(_, slot)| *slot));
        }
        if let Verb::Transition { slot, .. } = self.verb {
            slots.push(slot);
        }
        slots.into_iter().map(|slot| (self.model, slot)).collect()
    }

    fn updates(&self) -> Vec<Update<'_>> {
        let mut updates = Vec::new();
        if self.verb != Verb::Create {
            for (slot, assignment) in &self.set {
                updates.push(Update {
                    field: (self.model, *slot),
                    assignment,
                    target: None,
                });
            }
        }
        for effect in &self.effects {
            let Some(target) = &effect.update else {
                continue;
            };
            for (slot, assignment) in &effect.set {
                updates.push(Update {
                    field: (effect.model, *slot),
                    assignment,
                    target: Some(target),
                });
            }
        }
        updates
    }

    /// A field is listed once for each time that a `set` reads it.
    fn fields_read_by_values(&self) -> Vec<FieldId> {
        let mut fields = Vec::new();
        for expression in Assignment::expressions(&self.set) {
            self.add_fields_read(expression, None, &mut fields);
        }
        for effect in &self.effects {
            for expression in Assignment::expressions(&effect.set) {
                self.add_fields_read(expression, Some(effect), &mut fields);
            }
        }
        fields
    }

    fn add_fields_read(
        &self,
        expression: &Expression,
        effect: Option<&Effect>,
        fields: &mut Vec<FieldId>,
    ) {
        match expression {
            Expression::Path { root, through } => {
                match (root, effect) {
                    (Root::Record(slot) | Root::Before(slot), _) => {
                        fields.push((self.model, *slot))
                    }
                    (Root::Target(slot), Some(effect)) => fields.push((effect.model, *slot)),
                    _ => {}
                }
                fields.extend(through);
            }
            Expression::Referrers(referrers) => {
                fields.push((referrers.model, referrers.by));
                for condition in &referrers.conditions {
                    fields.push((referrers.model, condition.slot));
                }
            }
            _ => {}
        }
        for part in expression.parts() {
            self.add_fields_read(part, effect, fields);
        }
    }
}

/// One assignment to a field of a record that exists.
struct Update<'a> {
    field: FieldId,
    assignment: &'a Assignment,
    /// The path to the record that an effect updates. The command's own `set` has none.
    target: Option<&'a Expression>,
}

impl Update<'_> {
    fn adds(&self) -> bool {
        self.assignment
            .expression()
            .is_some_and(|value| self.adds_to_old_value(value))
    }

    fn adds_to_old_value(&self, value: &Expression) -> bool {
        let is_base =
            |operand: &Expression| self.is_old_value(operand) || self.adds_to_old_value(operand);
        match value {
            Expression::Arithmetic(Operator::Add, operands) => operands.iter().any(is_base),
            Expression::Arithmetic(Operator::Subtract, operands) => {
                operands.first().is_some_and(is_base)
            }
            _ => false,
        }
    }

    fn is_old_value(&self, value: &Expression) -> bool {
        let Expression::Path { root, through } = value else {
            return false;
        };
        let (_, slot) = self.field;
        match self.target {
            None => {
                through.is_empty() && (*root == Root::Record(slot) || *root == Root::Before(slot))
            }
            Some(_) if through.is_empty() => *root == Root::Target(slot),
            // As `$item.product.stock` is, in an effect that updates `$item.product`.
            Some(Expression::Path {
                root: target_root,
                through: to_target,
            }) => {
                root == target_root
                    && through.split_last() == Some((&self.field, to_target.as_slice()))
            }
            Some(_) => false,
        }
    }
}
