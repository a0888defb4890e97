//! Gathers the writes of one commit, one for each item, and reads the store's verdict on them.
//!
//! Every expectation is about an item as it is stored before the commit, and all of them must hold. Of several actions
//! on one item the last wins, and amounts add up. A combination that would lose a write fails the commit.

#[cfg(test)]
mod tests;

use crate::codec::Stored;
use crate::{Action, Expect, Item, Key, Reader, Stamp, Store, StoreError, Write, counters, limits};
use aura_types::{Error, Result};
use jiff::Timestamp;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

#[derive(Default)]
pub struct Transaction {
    writes: BTreeMap<Key, Pending>,
    /// Why it cannot be committed, if its writes do not combine.
    flaw: Option<Flaw>,
}

struct Pending {
    /// What the item was read as. A claim adds that it is absent.
    expect: Expect,
    action: Action,
    ownership: Ownership,
    /// For a claim of a key that must be free, the caller's answer if it is not.
    refusal: Option<Error>,
}

impl Pending {
    fn new(expect: Expect, action: Action) -> Self {
        Self {
            expect,
            action,
            ownership: Ownership::None,
            refusal: None,
        }
    }

    /// What the store must test, and the caller's answer if that fails. Without one, a read has gone stale.
    fn condition(&self) -> Result<(Expect, Option<Error>)> {
        match (self.expect, &self.refusal) {
            (Expect::Anything, Some(taken)) => Ok((Expect::Absent, Some(taken.clone()))),
            (Expect::Present | Expect::Stamp(_), Some(taken)) => Err(taken.clone()),
            (expect, _) => Ok((expect, None)),
        }
    }
}

/// What a write does with a key that only one owner may hold.
#[derive(Clone, Copy, PartialEq)]
enum Ownership {
    None,
    Claimed,
    Released,
    /// One owner releases it, and another claims it.
    Passed,
}

#[derive(Clone)]
enum Flaw {
    /// Two expectations of this item contradict each other, so it changed between two reads.
    Stale(Key),
    /// A key is claimed twice.
    Taken(Error),
    /// A bug in the code that gathered the writes.
    Misuse(&'static str),
}

pub enum Committed {
    Yes,
    /// Another commit came first, to this item if the store says which. Read again, and retry.
    Raced(Option<Key>),
    /// The reply to these writes was lost.
    Unknown(Arc<[Write]>),
}

impl Transaction {
    pub fn len(&self) -> usize {
        self.writes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    pub fn put(&mut self, key: Key, expect: Expect, value: &impl Stored) -> Result<Stamp> {
        Ok(self.put_bytes(key, expect, value.encode()?, None))
    }

    pub fn put_until(
        &mut self,
        key: Key,
        expect: Expect,
        value: &impl Stored,
        expires: Timestamp,
    ) -> Result<Stamp> {
        Ok(self.put_bytes(key, expect, value.encode()?, Some(expires)))
    }

    pub fn put_bytes(
        &mut self,
        key: Key,
        expect: Expect,
        body: Vec<u8>,
        expires: Option<Timestamp>,
    ) -> Stamp {
        let stamp = Stamp::fresh();
        self.merge(
            key,
            Pending::new(
                expect,
                Action::Put {
                    item: Item { stamp, body },
                    expires,
                },
            ),
        );
        stamp
    }

    /// Takes a key that only one owner may hold.
    pub fn claim(&mut self, key: Key, owner: &impl Stored, taken: Error) -> Result<()> {
        if self
            .writes
            .get(&key)
            .is_some_and(|write| matches!(write.action, Action::Put { .. }))
        {
            return Err(taken);
        }
        let action = Action::Put {
            item: Item {
                stamp: Stamp::fresh(),
                body: owner.encode()?,
            },
            expires: None,
        };
        self.merge(
            key,
            Pending {
                expect: Expect::Anything,
                action,
                ownership: Ownership::Claimed,
                refusal: Some(taken),
            },
        );
        Ok(())
    }

    /// Gives up a claimed key. Another owner may claim it in the same commit, before or after.
    pub fn release(&mut self, key: Key) {
        self.merge(
            key,
            Pending {
                ownership: Ownership::Released,
                ..Pending::new(Expect::Anything, Action::Delete)
            },
        );
    }

    pub fn delete(&mut self, key: Key, expect: Expect) {
        self.merge(key, Pending::new(expect, Action::Delete));
    }

    pub fn check(&mut self, key: Key, expect: Expect) {
        self.merge(key, Pending::new(expect, Action::Check));
    }

    pub fn add(&mut self, key: Key, amounts: Vec<i128>) {
        self.merge(key, Pending::new(Expect::Anything, Action::Add(amounts)));
    }

    pub fn deleted(self) -> impl Iterator<Item = Key> {
        self.writes
            .into_iter()
            .filter(|(_, write)| matches!(write.action, Action::Delete))
            .map(|(key, _)| key)
    }

    /// The keys that it claims, each with the answer if it is taken.
    pub fn claims(&self) -> impl Iterator<Item = (&Key, &Error)> {
        self.writes
            .iter()
            .filter_map(|(key, write)| Some((key, write.refusal.as_ref()?)))
    }

    /// Keeps a rehearsal from testing these keys, whose stored state a preview has set aside.
    pub fn assume_absent(&mut self, keys: &[Key]) {
        for key in keys {
            if let Some(write) = self.writes.get_mut(key) {
                write.expect = Expect::Anything;
                write.refusal = None;
            }
        }
    }

    pub fn append(&mut self, other: Self) {
        self.flaw = self.flaw.take().or(other.flaw);
        for (key, write) in other.writes {
            self.merge(key, write);
        }
    }

    fn merge(&mut self, key: Key, new: Pending) {
        let mut entry = match self.writes.entry(key) {
            Entry::Vacant(entry) => {
                entry.insert(new);
                return;
            }
            Entry::Occupied(entry) => entry,
        };
        let key = entry.key().clone();
        let old = entry.get_mut();
        if let Err(flaw) = combine(key, old, new) {
            self.flaw.get_or_insert(flaw);
        } else if matches!(&old.action, Action::Add(sums) if sums.iter().all(|sum| *sum == 0)) {
            entry.remove();
        }
    }

    /// Finds, without writing, the refusal that a commit would meet now. A taken value that was worked out from a stale
    /// read is no refusal, and starts the call again.
    pub async fn rehearse(&self, reader: &Reader<'_>) -> Result<()> {
        if self.stale_item()?.is_some() {
            return Err(reader.went_stale());
        }
        let claims: Vec<_> = self.claims().collect();
        let owners = reader
            .get_anywhere(claims.iter().map(|(key, _)| (*key).clone()).collect())
            .await?;
        let Some(((_, taken), _)) = claims
            .into_iter()
            .zip(owners)
            .find(|(_, owner)| owner.is_some())
        else {
            return Ok(());
        };
        if self.reads_hold(reader).await? {
            Err(taken.clone())
        } else {
            Err(reader.went_stale())
        }
    }

    /// Whether the items that were read are still as they were.
    async fn reads_hold(&self, reader: &Reader<'_>) -> Result<bool> {
        let reads = self
            .writes
            .iter()
            .filter(|(_, write)| matches!(write.expect, Expect::Stamp(_)));
        if reader.store().tears_commits() {
            // Only a commit notices an item that another commit holds and has not shown yet.
            let mut checks = Self::default();
            for (key, write) in reads {
                checks.check(key.clone(), write.expect);
            }
            return checks.lands(reader.store()).await;
        }
        let items = reader
            .get_anywhere(reads.clone().map(|(key, _)| key.clone()).collect())
            .await?;
        Ok(reads
            .zip(items)
            .all(|((_, write), item)| write.expect.holds(item.map(|item| item.stamp))))
    }

    /// The item that was read in two states, if one was. Any other flaw is an error.
    fn stale_item(&self) -> Result<Option<Key>> {
        match self.flaw.clone() {
            None => Ok(None),
            Some(Flaw::Stale(key)) => Ok(Some(key)),
            Some(Flaw::Taken(taken)) => Err(taken),
            Some(Flaw::Misuse(what)) => Err(Error::internal(what)),
        }
    }

    /// An error means that nothing was written.
    pub async fn commit(self, store: &dyn Store) -> Result<Committed> {
        if let Some(key) = self.stale_item()? {
            return Ok(Committed::Raced(Some(key)));
        }
        let mut pending = Vec::with_capacity(self.writes.len());
        for (key, write) in self.writes {
            let (expect, refusal) = write.condition()?;
            pending.push((
                Write {
                    key,
                    expect,
                    action: write.action,
                },
                refusal,
            ));
        }
        // The store reports the first write that fails. Claims go last, since a stale read may be why a value is taken.
        pending.sort_by_key(|(_, refusal)| refusal.is_some());
        let (writes, mut refusals): (Vec<_>, Vec<_>) = pending.into_iter().unzip();
        let writes: Arc<[Write]> = writes.into();
        match store.commit(writes.clone()).await {
            Ok(()) => Ok(Committed::Yes),
            Err(StoreError::Contended) => Ok(Committed::Raced(None)),
            Err(StoreError::Unexpected(at)) => {
                let raced = Committed::Raced(writes.get(at).map(|write| write.key.clone()));
                refusals
                    .get_mut(at)
                    .and_then(Option::take)
                    .map_or(Ok(raced), Err)
            }
            Err(StoreError::Unknown(cause)) => {
                tracing::warn!(cause, "the reply to a commit was lost");
                Ok(Committed::Unknown(writes))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Commits writes that are safe to work out and send again, and tells whether they are known to have landed.
    pub async fn lands(self, store: &dyn Store) -> Result<bool> {
        Ok((self.writes.is_empty() && self.flaw.is_none())
            || matches!(self.commit(store).await?, Committed::Yes))
    }

    /// How many more items fit, keeping `reserved` free.
    pub fn room(&self, reserved: usize) -> usize {
        limits::COMMIT_ITEMS.saturating_sub(self.len() + reserved)
    }
}

/// Makes `old` stand for itself and then `new`.
fn combine(key: Key, old: &mut Pending, mut new: Pending) -> Result<(), Flaw> {
    let is_claim =
        |write: &Pending| matches!(write.ownership, Ownership::Claimed | Ownership::Passed);
    if let (Action::Add(sums), Action::Add(amounts)) = (&mut old.action, &new.action) {
        counters::add(sums, amounts);
        return Ok(());
    }
    match (&old.action, &new.action) {
        (Action::Add(_), _) | (_, Action::Add(_)) => {
            return Err(Flaw::Misuse("a counter is also used as an item"));
        }
        (Action::Put { .. }, Action::Put { .. }) => {
            if let Some(taken) = new.refusal {
                return Err(Flaw::Taken(taken));
            }
            if is_claim(old) || is_claim(&new) || new.expect != Expect::Anything {
                return Err(Flaw::Misuse(
                    "a second put of an item would replace the first unseen",
                ));
            }
        }
        (Action::Put { .. }, Action::Delete)
            if is_claim(old) && new.ownership == Ownership::Released =>
        {
            // The key has an owner before and after, so the claim no longer expects it to be free.
            old.refusal = None;
            old.ownership = Ownership::Passed;
            new.action = Action::Check;
        }
        (Action::Delete, Action::Put { .. }) if new.refusal.is_some() => {
            new = Pending {
                ownership: Ownership::Passed,
                ..Pending::new(Expect::Anything, new.action)
            };
        }
        _ => {}
    }
    old.refusal = old.refusal.take().or(new.refusal);
    old.expect = old.expect.and(new.expect).ok_or(Flaw::Stale(key))?;
    if !matches!(new.action, Action::Check) {
        old.action = new.action;
        old.ownership = new.ownership;
    }
    Ok(())
}
