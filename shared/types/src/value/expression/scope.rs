//! What an expression can see while it is worked out.

use crate::value::condition::Condition;
use crate::value::{EMPTY, Record, Value};
use crate::{AccountId, Id, ModelId, Name, Slot};
use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;

/// Fields of records, by the records' ids.
pub type Reads = BTreeSet<(Id, Slot)>;

/// Where a path starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Root {
    Input(Name),
    Record(Slot),
    /// A field of the record as the call found it, even in an effect.
    Before(Slot),
    /// A field of the record that an effect updates.
    Target(ModelId, Slot),
    /// A field of the record that a `where`, a `sort` or a `risk_when` is looking at.
    Tested(ModelId, Slot),
    /// The current item of a list, or one of its members.
    Item(Option<Name>),
    /// A `let`, by its position among all those of its command.
    Let(usize),
}

/// Gives records, as far as they have been read.
pub trait Lookup: Sync {
    fn record(&self, model: ModelId, id: Id) -> Option<&Record>;

    /// Those that name `parent` in their field `by`, and meet the conditions, oldest first.
    fn referring(
        &self,
        model: ModelId,
        by: Slot,
        parent: Id,
        conditions: &[Condition],
    ) -> Vec<&Record>;

    /// Hears of each field whose value an expression takes.
    fn note_read(&self, record: Id, slot: Slot);
}

/// The value of a `let`. Whatever uses it has read all that it was worked out from.
#[derive(Clone, Default)]
pub struct Binding {
    pub value: Value,
    pub reads: Reads,
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub user: AccountId,
    pub email: &'a str,
    pub now: Timestamp,
    pub zone: &'a TimeZone,
    pub input: &'a Value,
    pub record: Option<&'a Record>,
    pub before: Option<&'a Record>,
    pub target: Option<&'a Record>,
    pub tested: Option<&'a Record>,
    pub item: &'a Value,
    pub lets: &'a [Binding],
    pub lookup: Option<&'a dyn Lookup>,
    /// The work done so far for the outermost expression.
    pub steps: Option<&'a AtomicUsize>,
}

impl<'a> Scope<'a> {
    pub fn new(user: AccountId, email: &'a str, now: Timestamp, zone: &'a TimeZone) -> Self {
        Self {
            user,
            email,
            now,
            zone,
            input: &EMPTY,
            record: None,
            before: None,
            target: None,
            tested: None,
            item: &EMPTY,
            lets: &[],
            lookup: None,
            steps: None,
        }
    }

    /// The value at the end of a path. It is empty if a reference on the way is.
    pub(super) fn follow(&self, root: &Root, through: &[(ModelId, Slot)]) -> &'a Value {
        let mut value = self.root(root);
        for (model, slot) in through {
            let (Some(lookup), Some(id)) = (self.lookup, value.id()) else {
                return &EMPTY;
            };
            value = self.read(lookup.record(*model, id), *slot);
        }
        value
    }

    /// A field's value, which is empty if there is no record.
    pub(super) fn read<'r>(&self, record: Option<&'r Record>, slot: Slot) -> &'r Value {
        let Some(record) = record else { return &EMPTY };
        self.note_read(record.id(), slot);
        record.get(slot)
    }

    fn root(&self, root: &Root) -> &'a Value {
        match root {
            Root::Input(name) => self.input.get(name),
            Root::Record(slot) => self.read(self.record, *slot),
            Root::Before(slot) => self.read(self.before, *slot),
            Root::Target(_, slot) => self.read(self.target, *slot),
            Root::Tested(_, slot) => self.read(self.tested, *slot),
            Root::Item(None) => self.item,
            Root::Item(Some(name)) => self.item.get(name),
            Root::Let(position) => self.bound(*position),
        }
    }

    fn bound(&self, position: usize) -> &'a Value {
        let Some(binding) = self.lets.get(position) else {
            return &EMPTY;
        };
        for (record, slot) in &binding.reads {
            self.note_read(*record, *slot);
        }
        &binding.value
    }

    fn note_read(&self, record: Id, slot: Slot) {
        if let Some(lookup) = self.lookup {
            lookup.note_read(record, slot);
        }
    }
}
