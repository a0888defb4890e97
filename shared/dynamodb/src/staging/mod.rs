//! Commits that one transaction cannot hold. They take three round trips:
//!
//! 1. **Lock.** The writes are cut into parts. For each, one transaction tests the expectations, locks the items and
//!    stores the part.
//! 2. **Decide.** One transaction stores the verdict `Committed`, with the audit row and as many writes as fit.
//! 3. **Release.** For each part, one transaction makes the changes, takes the locks off and deletes the part.
//!
//! A read that meets a lock goes by the verdict, so the whole commit shows from step 2 on, whatever becomes of step 3.
//! A write that meets a lock is refused. If the lock is overdue, the writer first stores the verdict `Aborted` unless
//! there is one, and releases that part. A part is stored for just as long as its locks, so it is released only once.
//!
//! A restore can keep a part without its locks, or a lock without its part. So a release changes only the items that
//! still have its lock, and whoever is held up by a stray lock removes it.

mod commit;
mod part;
mod read;
mod release;
mod split;
mod sweep;
mod verdict;

/// How many transactions of one commit are in flight at a time.
const WIDTH: usize = 32;
