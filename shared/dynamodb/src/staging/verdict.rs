//! The one item that says whether a staged commit counts. It is put only if it is absent, and never changed.

use crate::change::Change;
use crate::item::{self, Location};
use crate::lock::CommitId;
use crate::retry::Retries;
use crate::{DynamoStore, transact_item, unavailable};
use aura_core::store::limits::BATCH_KEYS;
use aura_core::store::{Expect, Partition, StoreError, Table};
use aws_sdk_dynamodb::types::TransactWriteItem;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Committed,
    Aborted,
}

impl Verdict {
    fn encode(self) -> Vec<u8> {
        match self {
            Self::Committed => b"committed".into(),
            Self::Aborted => b"aborted".into(),
        }
    }

    fn decode(body: &[u8]) -> Result<Self, StoreError> {
        match body {
            b"committed" => Ok(Self::Committed),
            b"aborted" => Ok(Self::Aborted),
            _ => Err(item::foreign_item()),
        }
    }
}

pub fn partition() -> Partition {
    Partition {
        table: Table::Data,
        name: "/staged/verdicts".into(),
        spread: true,
    }
}

fn location(commit: CommitId) -> Location {
    Location::of(&partition().key(commit.encode()))
}

impl DynamoStore {
    /// The item of a transaction that stores a verdict, if there is none.
    pub(super) fn verdict_item(
        &self,
        commit: CommitId,
        verdict: Verdict,
    ) -> Result<TransactWriteItem, StoreError> {
        let put = Change::put(verdict.encode());
        transact_item::unless_locked(&self.tables, &location(commit), Expect::Absent, put)
    }

    /// The verdicts on those of some distinct commits that have one.
    pub(super) async fn verdicts(
        &self,
        commits: &[CommitId],
    ) -> Result<BTreeMap<CommitId, Verdict>, StoreError> {
        let mut verdicts = BTreeMap::new();
        for batch in commits.chunks(BATCH_KEYS) {
            let locations = batch.iter().copied().map(location).collect();
            for (commit, found) in batch.iter().zip(self.fetch(locations).await?) {
                if let Some(item) = found.item {
                    verdicts.insert(*commit, Verdict::decode(&item.body)?);
                }
            }
        }
        Ok(verdicts)
    }

    /// Aborts a commit unless it has a verdict, and gives the verdict that stands.
    pub(super) async fn force_verdict(&self, commit: CommitId) -> Result<Verdict, StoreError> {
        let abort = [self.verdict_item(commit, Verdict::Aborted)?];
        let mut retries = Retries::new();
        loop {
            let Err(error) = self.transact(&abort, &mut retries).await else {
                return Ok(Verdict::Aborted);
            };
            if let Some(verdict) = self.verdicts(&[commit]).await?.remove(&commit) {
                return Ok(verdict);
            }
            if !retries.pause().await {
                return Err(unavailable(error));
            }
        }
    }
}
