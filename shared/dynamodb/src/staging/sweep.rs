//! Finds the staged commits that no write has met.

use super::{part, verdict};
use crate::lock::{CommitId, Lock};
use crate::{DynamoStore, item};
use aura_core::store::limits::TRANSACTION_ITEMS;
use aura_core::store::{Action, Expect, Range, StoreError, Write};
use std::time::Duration;

/// A verdict outlasts its parts, and any request that was sent before it and is still on its way.
const VERDICT_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
/// The most that one sweep deletes.
const SWEPT_VERDICTS: usize = 5000;
/// Between two looks at the commits that are undecided.
const VERDICT_PAUSE: Duration = Duration::from_millis(100);

impl DynamoStore {
    /// Releases the parts that are overdue, and deletes old verdicts.
    pub(crate) async fn sweep(&self) -> Result<(), StoreError> {
        let old = Range {
            end: Some(CommitId::bound(VERDICT_LIFE)),
            ..verdict::partition().all()
        };
        let old_verdicts = self.read_range(&old, SWEPT_VERDICTS).await?.entries;
        // Their commits are overdue, so no part of them is left after this.
        self.release_overdue(&self.all_locks().await?, &[]).await?;

        for batch in old_verdicts.chunks(TRANSACTION_ITEMS) {
            let delete = |(sort, _): &(Vec<u8>, _)| Write {
                key: old.partition.key(sort.clone()),
                expect: Expect::Anything,
                action: Action::Delete,
            };
            self.write(&batch.iter().map(delete).collect::<Vec<_>>())
                .await?;
        }
        Ok(())
    }

    /// Returns once each commit that holds a lock now has a verdict. One that runs out of time is aborted.
    pub(crate) async fn decide_staged_commits(&self) -> Result<(), StoreError> {
        let locks = self.all_locks().await?;
        let mut commits: Vec<CommitId> = locks.iter().map(|lock| lock.commit).collect();
        commits.dedup();
        loop {
            let verdicts = self.verdicts(&commits).await?;
            commits.retain(|commit| !verdicts.contains_key(commit));
            if commits.iter().all(|commit| commit.is_overdue()) {
                break;
            }
            tokio::time::sleep(VERDICT_PAUSE).await;
        }
        for commit in commits {
            self.force_verdict(commit).await?;
        }
        Ok(())
    }

    /// The lock of each stored part, in order.
    async fn all_locks(&self) -> Result<Vec<Lock>, StoreError> {
        const PAGE_ENTRIES: usize = 100;

        let mut locks = Vec::new();
        let mut range = part::partition().all();
        while !range.is_empty() {
            let page = self.read_range(&range, PAGE_ENTRIES).await?;
            range.resume_after_page(&page);
            for (sort, _) in page.entries {
                locks.push(Lock::decode(&sort).ok_or_else(item::foreign_item)?);
            }
        }
        Ok(locks)
    }
}
