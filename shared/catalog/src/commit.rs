//! How many stored items a call's commit needs.

pub use aura_store::limits::COMMIT_ITEMS;

/// Items that approving a call adds: two audit rows, the approval and its result.
pub const APPROVAL_ITEMS: usize = 4;
/// Items that the pipeline may add. An approved call needs the most, with the journal for undo.
pub const PIPELINE_ITEMS: usize = APPROVAL_ITEMS + 1;
