//! Shares a large commit's writes out among its transactions.

use crate::transact::TRANSACTION_BYTES;
use aura_core::store::limits::{self, ITEM_BYTES, TRANSACTION_ITEMS};
use aura_core::store::{Expect, Table, Write};

/// One item of each transaction is its part or its verdict.
const GROUP_ITEMS: usize = TRANSACTION_ITEMS - 1;
const DECISION_BYTES: usize = TRANSACTION_BYTES - 1024;

/// The writes of one transaction, in order, each after its position in the commit.
pub type Group<'a> = Vec<(usize, &'a Write)>;

pub struct Split<'a> {
    /// They are locked, and written after the verdict. There is at least one, as `settle` finds a commit by its parts.
    pub parts: Vec<Group<'a>>,
    /// Items of the audit table cannot be locked. Those that do not fit the decision are written before it.
    pub ahead: Vec<Group<'a>>,
    /// They are written with the verdict, at half the cost. Of the data table's writes these are the last, so a
    /// refusal among them is for the first write that could not be made, and all the others show with the verdict.
    pub decision: Group<'a>,
}

pub fn split(writes: &[Write]) -> Split<'_> {
    let (audit, mut data): (Group<'_>, Group<'_>) = writes
        .iter()
        .enumerate()
        .partition(|(_, write)| write.key.partition.table == Table::Audit);

    let mut decision = audit;
    let mut ahead = Group::new();
    if fits_decision(&decision) {
        while let Some(last) = data.pop() {
            decision.push(last);
            if !fits_decision(&decision) {
                data.extend(decision.pop());
                break;
            }
        }
        decision.sort_by_key(|(position, _)| *position);
    } else {
        (ahead, decision) = decision
            .into_iter()
            .partition(|(_, write)| write.expect == Expect::Anything);
    }
    let mut parts = cut(data);
    if parts.is_empty() {
        parts.push(Group::new());
    }
    Split {
        parts,
        ahead: cut(ahead),
        decision,
    }
}

fn fits_decision(group: &Group<'_>) -> bool {
    let bytes: usize = group.iter().map(|(_, write)| limits::size(write)).sum();
    group.len() <= GROUP_ITEMS && bytes <= DECISION_BYTES
}

/// Groups that each fit a transaction, and can be stored as one item.
fn cut(writes: Group<'_>) -> Vec<Group<'_>> {
    let mut groups = Vec::new();
    let mut group = Group::new();
    let mut bytes = 0;
    for (position, write) in writes {
        let size = limits::size(write);
        if group.len() == GROUP_ITEMS || bytes + size > ITEM_BYTES {
            groups.push(std::mem::take(&mut group));
            bytes = 0;
        }
        group.push((position, write));
        bytes += size;
    }
    if !group.is_empty() {
        groups.push(group);
    }
    groups
}
