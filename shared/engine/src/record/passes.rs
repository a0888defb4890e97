//! Lets rules be worked out with no waiting in between.
//!
//! A pass takes whatever is unread as empty, and notes that it is wanted. All of that is then read side by side, and
//! the pass is made again, until it wants nothing more. So round trips follow how deep a command's paths go, and not
//! how many items or calls there are.

use super::changeset::{Changeset, Children, Place};
use super::counted::{Where, meets, watch_of};
use aura_catalog::Model;
use aura_store::Key;
use aura_types::value::Record;
use aura_types::value::condition::Condition;
use aura_types::value::expression::{Lookup, Reads, Scope};
use aura_types::{Error, Id, ModelId, Result, Slot, limits};
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

/// What a pass has found unread.
#[derive(Default)]
pub(super) struct Wanted {
    pub records: BTreeSet<Place>,
    /// Unique values that upserts match by.
    pub claims: BTreeSet<Key>,
    /// Of sequences that are counted in the commit.
    pub counters: BTreeSet<Key>,
    /// Children to read under their watch, each with the conditions that it is asked for.
    pub counted: BTreeMap<Children, Vec<Where>>,
    /// Children to read under their parent's guard.
    pub guarded: BTreeSet<Children>,
}

impl Wanted {
    fn has_items(&self) -> bool {
        !(self.records.is_empty() && self.claims.is_empty() && self.counters.is_empty())
    }

    fn is_empty(&self) -> bool {
        !self.has_items() && self.counted.is_empty() && self.guarded.is_empty()
    }
}

impl Lookup for Changeset<'_> {
    fn record(&self, model: ModelId, id: Id) -> Option<&Record> {
        match self.as_read((model, id)) {
            Some(record) if self.is_watched(model, record) => Some(record),
            _ => self.pin(model, id),
        }
    }

    fn referring(
        &self,
        model: ModelId,
        by: Slot,
        parent: Id,
        conditions: &[Condition],
    ) -> Vec<&Record> {
        let children = Children { model, by, parent };
        self.note_read(parent, Slot::ID);
        let has_watch = Model::among(&self.access.catalog().models, model)
            .is_some_and(|model| watch_of(model, by).is_some());
        let mut found = if has_watch {
            self.counted_children(children, conditions)
        } else {
            self.guarded_children(children)
        };
        // A person's records can lie in any vault.
        let vault = self.access.caller().vault;
        found.retain(|record| {
            Some((model, record.id())) != self.leaving
                && record.vault().is_none_or(|own| Some(own) == vault)
                && meets(record, conditions, self.access.zone())
        });
        found
    }

    fn note_read(&self, record: Id, slot: Slot) {
        self.reads.lock().insert((record, slot));
    }
}

impl Changeset<'_> {
    /// Makes passes until one has all that it needs. The edits and the outcome are that one's.
    pub(super) async fn settle<T, E: From<Error>>(
        &mut self,
        pass: impl Fn(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let reads = mem::take(self.reads.get_mut());
        let tested = mem::take(&mut self.tested);
        let outcome = loop {
            self.begin();
            let outcome = pass(self);
            // A lease is a write, so a call that is refused whatever its numbers are takes none.
            let mut unleased = Vec::new();
            if (outcome.is_ok() || self.numbers.may_have_refused) && !self.is_guessing() {
                unleased = self.numbers.unleased();
            }
            if !self.is_guessing() && unleased.is_empty() {
                self.keep();
                break outcome;
            }
            self.forget_pass();
            Box::pin(self.load_wanted()).await?;
            self.numbers.lease(self.access, unleased).await?;
        };
        let new_reads = mem::replace(self.reads.get_mut(), reads);
        self.reads.get_mut().extend(new_reads);
        let newly_tested = mem::replace(&mut self.tested, tested);
        self.tested.extend(newly_tested);
        outcome
    }

    /// Reads all that a pass over `steps` needs, and keeps none of its edits. It must come before anything else is
    /// worked out. Each pass has a state `S` of its own.
    pub async fn read_ahead<T, S: Default>(
        &mut self,
        steps: &[T],
        guess: impl Fn(&mut Self, &mut S, &T),
    ) -> Result<()> {
        loop {
            self.begin();
            let mut state = S::default();
            for step in steps {
                guess(self, &mut state, step);
                if self.check_count().is_err() {
                    break;
                }
                give_way().await;
            }
            self.forget_pass();
            if !self.is_guessing() {
                return Ok(());
            }
            self.load_wanted().await?;
        }
    }

    /// Whether the pass has met something unread, so that it may be wrong.
    pub(super) fn is_guessing(&self) -> bool {
        !self.wanted.lock().is_empty()
    }

    /// A pass that guesses goes on after a refusal, to find out what else it wants.
    pub(super) fn unless_guessing<E>(&self, outcome: Result<(), E>) -> Result<(), E> {
        if self.is_guessing() { Ok(()) } else { outcome }
    }

    /// Works out values.
    pub(super) fn compute<T>(&self, scope: Scope<'_>, compute: impl FnOnce(&Scope<'_>) -> T) -> T {
        compute(&Scope {
            lookup: Some(self),
            ..scope
        })
    }

    /// The same, with what it reads kept apart.
    pub(super) fn compute_apart<T>(
        &self,
        scope: Scope<'_>,
        compute: impl FnOnce(&Scope<'_>) -> T,
    ) -> (T, Reads) {
        let others = mem::take(&mut *self.reads.lock());
        let computed = self.compute(scope, compute);
        (computed, mem::replace(&mut *self.reads.lock(), others))
    }

    /// Works out conditions. The call relies on what they read, and takes no value from it.
    pub(super) fn test<T>(&mut self, scope: Scope<'_>, test: impl FnOnce(&Scope<'_>) -> T) -> T {
        let (outcome, reads) = self.compute_apart(scope, test);
        self.tested
            .extend(reads.into_iter().map(|(record, _)| record));
        outcome
    }

    /// All of `children`, each of which the commit checks.
    pub(super) fn guarded_children(&self, children: Children) -> Vec<&Record> {
        if !self.guarded.contains(&children) && !self.edits.made.contains_key(&children.parent) {
            self.wanted.lock().guarded.insert(children);
            return Vec::new();
        }
        let known = self.known_children(children).into_iter();
        known
            .filter_map(|record| self.pin(children.model, record.id()))
            .collect()
    }

    fn forget_pass(&mut self) {
        self.roll_back();
        self.reads.get_mut().clear();
        self.tested.clear();
    }

    /// Single items come first, since the lists that were asked for may have followed from taking those as empty.
    async fn load_wanted(&mut self) -> Result<()> {
        tokio::task::coop::consume_budget().await;
        let wanted = mem::take(self.wanted.get_mut());
        if !wanted.has_items() {
            self.load_counted(wanted.counted).await?;
            if !wanted.guarded.is_empty() {
                self.load_referrers(&wanted.guarded, limits::CHANGED_RECORDS)
                    .await?;
            }
            return Ok(());
        }
        let keys = wanted.claims.iter().chain(&wanted.counters).cloned();
        let mut items = self.load_with(wanted.records, keys.collect()).await?;
        let counters = items.split_off(wanted.claims.len());
        for (key, item) in wanted.claims.into_iter().zip(items) {
            self.matches.keep(key, item)?;
        }
        for (key, item) in wanted.counters.into_iter().zip(counters) {
            self.numbers.keep(key, item)?;
        }
        Ok(())
    }
}

/// A local store never waits, so a call of many steps would otherwise starve other callers and outlive its deadline.
pub async fn give_way() {
    tokio::task::yield_now().await;
}
