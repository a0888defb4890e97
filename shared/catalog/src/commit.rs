//! How many stored items a call's commit needs.
//!
//! The compiler counts the most that a command could need, and the engine keeps room for the items that a call has yet
//! to add. Both count here, so that they agree.

#[cfg(test)]
mod tests;

pub use aura_store::limits::COMMIT_ITEMS;

/// Approving a call adds two audit rows, the approval and its result.
const APPROVAL_ITEMS: usize = 4;
/// The journal for undo takes one item, unless it is long.
const JOURNAL_ITEMS: usize = 1;
/// The pipeline adds the most to a call that is approved and can be undone.
const PIPELINE_ITEMS: usize = APPROVAL_ITEMS + JOURNAL_ITEMS;
/// Each commit checks a fence, which shows that no apply has changed the shape of records since it was planned.
const FENCE_ITEMS: usize = 1;
/// An undo marks the call that it undoes, and clears the mark of the call which that one undid.
const UNDO_MARK_ITEMS: usize = 2;
/// A call whose conditions read records stores which ones it relied on.
const RELIANCE_ITEMS: usize = 1;
/// The words of a text follow later if they do not fit, so a text needs only a mark and a job.
const TEXT_ITEMS: usize = 2;

/// An entry that moves is deleted under its old key and written under its new one.
pub const MOVED_ENTRY_ITEMS: usize = 2;

/// What goes into a commit for a change to records, by kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Items {
    /// Records that are written or checked.
    pub records: usize,
    /// Guards of records that are newly referred to, read by a condition, or deleted.
    pub guards: usize,
    /// Index entries, unique values, watches and cells of rollups.
    pub entries: usize,
    /// Records whose searchable text changes.
    pub texts: usize,
}

impl Items {
    /// Adds `other` to these, `times` over.
    pub fn add(&mut self, other: Self, times: usize) {
        self.records += other.records * times;
        self.guards += other.guards * times;
        self.entries += other.entries * times;
        self.texts += other.texts * times;
    }

    pub fn count(self) -> usize {
        self.records + self.guards + self.entries + self.texts * TEXT_ITEMS
    }

    /// The size of a whole commit with these items, be it that of a call or that of its undo.
    pub fn commit_size(self) -> usize {
        with_pipeline(self.count() + FENCE_ITEMS + UNDO_MARK_ITEMS)
    }
}

/// What the undo of a call would do, as far as that takes other items than the call does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reversal {
    /// Records that the undo deletes. It writes the guard of each.
    pub deleted: usize,
    /// Records that the undo brings back. The call writes their guards, and the undo need not.
    pub restored: usize,
    /// Those of the restored records that it also refers to again, so that it writes their guards after all.
    pub restored_parents: usize,
    /// Other records that it refers to again. It checks each, and writes its guard.
    pub other_parents: usize,
}

impl Reversal {
    fn extra_items(self) -> usize {
        let added = Items {
            records: self.other_parents,
            guards: self.deleted + self.restored_parents + self.other_parents,
            ..Items::default()
        };
        UNDO_MARK_ITEMS + added.count().saturating_sub(self.restored)
    }
}

/// The room that a call leaves in its commit, since what could not be undone in one commit is not done either.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reserve {
    /// An undo has none, as the call that it undoes is known to fit.
    pub reversal: Option<Reversal>,
    /// The items that the call has for its new references and its conditions, which its undo does not need.
    pub link_items: usize,
    /// Whether the call's conditions read any records.
    pub has_reliance: bool,
    /// The items that a long journal needs beyond its first.
    pub extra_journal_items: usize,
}

impl Reserve {
    pub fn count(self) -> usize {
        let for_reliance = if self.has_reliance { RELIANCE_ITEMS } else { 0 };
        let Some(reversal) = self.reversal else {
            return for_reliance;
        };
        let for_undo = reversal.extra_items().saturating_sub(self.link_items);
        // These two go into different commits, so they can share their room.
        for_undo.max(for_reliance) + self.extra_journal_items
    }
}

/// The size of a commit of `items` once the pipeline has added its own.
pub fn with_pipeline(items: usize) -> usize {
    items + PIPELINE_ITEMS
}

/// The size of a commit of `items`, which include the journal, once its call is approved.
pub fn with_approval(items: usize) -> usize {
    items + APPROVAL_ITEMS
}
