//! Brings fields of referenced records into the records that refer to them, as far as the caller may see them.

use super::targets::Targets;
use super::{ScreenedRecord, View};
use crate::access::Access;
use crate::people;
use aura_catalog::Join;
use aura_types::value::Value;
use aura_types::{AccountId, Result, Slot, limits};
use std::collections::BTreeSet;

/// What one joiner may remember of referenced records.
const REMEMBERED_BYTES: usize = 24 * 1024 * 1024;

pub struct Joiner<'a> {
    access: &'a Access<'a>,
    steps: Vec<Step<'a>>,
    /// The joins that bring people's emails. No other follows from one, so they come last.
    emails: Vec<Join>,
}

/// All the joins that follow one reference.
struct Step<'a> {
    reference: Slot,
    /// A spare slot for each of the targets' fields.
    into: Vec<Slot>,
    targets: Targets<'a>,
}

impl<'a> Joiner<'a> {
    /// `view` is that of the records which are joined to.
    pub fn new(view: &View<'a>, joins: &[Join]) -> Result<Self> {
        let mut by_reference: Vec<Vec<&Join>> = Vec::new();
        let mut emails = Vec::new();
        for join in joins {
            if join.model().is_none() {
                emails.push(*join);
                continue;
            }
            let follows_same = |other: &&Join| other.reference == join.reference;
            let mut groups = by_reference.iter_mut();
            match groups.find(|group| group.iter().any(follows_same)) {
                Some(group) => group.push(join),
                None => by_reference.push(vec![join]),
            }
        }
        let mut steps = Vec::new();
        for group in &by_reference {
            let Some(first) = group.first() else { continue };
            let Some(model) = first.model() else { continue };
            let fields = group.iter().filter_map(|join| join.field());
            let fields = fields.map(|(_, slot)| slot).collect();
            let most_bytes = REMEMBERED_BYTES / by_reference.len();
            steps.push(Step {
                reference: first.reference,
                into: group.iter().map(|join| join.into).collect(),
                targets: Targets::new(view.open(model)?, fields, most_bytes),
            });
        }
        Ok(Self {
            access: view.access,
            steps,
            emails,
        })
    }

    /// Takes the leading records out of `pending`, and gives them joined: as many as fit in a piece, and at least one.
    pub async fn next(&mut self, pending: &mut Vec<ScreenedRecord>) -> Result<Vec<ScreenedRecord>> {
        // How many of the leading records have had every join so far.
        let mut count = pending.len();
        for step in &mut self.steps {
            let (leading, _) = pending.split_at_mut(count);
            count = step.join(leading).await?;
        }
        let mut rest = pending.split_off(count);
        // They wait for a later piece, and hold no joined text until then.
        for record in &mut rest {
            for into in self.steps.iter().flat_map(|step| &step.into) {
                record.fill(*into, Value::Empty);
            }
        }
        if !self.emails.is_empty() {
            Box::pin(self.join_emails(pending)).await?;
        }
        Ok(std::mem::replace(pending, rest))
    }

    async fn join_emails(&self, records: &mut [ScreenedRecord]) -> Result<()> {
        let mut accounts = BTreeSet::new();
        for join in &self.emails {
            let ids = records
                .iter()
                .filter_map(|record| record.get(join.reference).id());
            accounts.extend(ids.map(AccountId));
        }
        let emails = people::emails(self.access, accounts).await?;
        for record in records {
            for join in &self.emails {
                let account = record.get(join.reference).id().map(AccountId);
                let email = account.and_then(|account| emails.get(&account));
                // During an apply, a spare slot of a whole record can hold an upcoming field.
                record.fill(join.into, email.cloned().map_or(Value::Empty, Value::Text));
            }
        }
        Ok(())
    }
}

impl Step<'_> {
    /// Tells how many of the leading records it has joined.
    async fn join(&mut self, records: &mut [ScreenedRecord]) -> Result<usize> {
        let reached = self.load_targets(records).await?;
        let mut count = 0;
        let mut bytes = 0;
        for record in records.iter_mut().take(reached) {
            let target = record.get(self.reference).id();
            let values = target.and_then(|id| self.targets.get(id)).unwrap_or(&[]);
            for (position, into) in self.into.iter().enumerate() {
                let value = values.get(position).cloned().unwrap_or(Value::Empty);
                bytes += value.text_bytes();
                record.fill(*into, value);
            }
            count += 1;
            if bytes > limits::PIECE_BYTES {
                break;
            }
        }
        Ok(count)
    }

    /// Reads one piece of the targets that it lacks, and tells how many of the leading records need no other.
    async fn load_targets(&mut self, records: &[ScreenedRecord]) -> Result<usize> {
        self.targets.trim();
        if self.targets.knows_all() {
            return Ok(records.len());
        }
        let most = self.targets.piece_len();
        let mut missing = BTreeSet::new();
        let mut reached = 0;
        for record in records {
            if let Some(id) = record.get(self.reference).id()
                && !self.targets.knows(id)
            {
                if missing.len() == most && !missing.contains(&id) {
                    break;
                }
                missing.insert(id);
            }
            reached += 1;
        }
        self.targets.load(&Vec::from_iter(missing)).await?;
        Ok(reached)
    }
}
