//! The DynamoDB adapter, with a crash in every other staged commit, and the checks of the locks that those leave.

use super::Sabotage;
use super::books::Broken;
use super::world::{CRASH, World};
use crate::aws::crashes::{Crash, Crasher, remains};
use crate::aws::{Emulator, store};
use async_trait::async_trait;
use aura_core::store::limits::TRANSACTION_ITEMS;
use aura_core::store::{Action, Expect, Item, Key, Page, Range, Stamp, Store, StoreError, Write};
use aura_dynamodb::{DynamoStore, Tables};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::task::JoinHandle;

/// Both are short, so that callers seldom wait, and now and then abort a commit that is only slow.
const LOCK_TIME: Duration = Duration::from_secs(1);
const CRASHERS_LOCK_TIME: Duration = Duration::from_millis(300);
/// With the time that the simulation's largest commit gets for its size.
const CRASHERS_DEADLINE: Duration = Duration::from_millis(900);
const OVERSTAY: Duration = Duration::from_secs(3);

pub const EVENTS: [&str; 4] = [
    "crash while locking",
    "crash before the verdict",
    "crash after the verdict",
    "crash while releasing",
];

pub struct Staging {
    store: Arc<DynamoStore>,
    emulator: Emulator,
    /// With how many crashes it has had. They go through the steps in turn.
    crasher: tokio::sync::Mutex<(Crasher, usize)>,
    /// It is set again when a staged commit lands, so that crashes cannot keep them all from landing.
    is_crash_due: AtomicBool,
    /// Each tells whether a crashed commit's lock gave way at its deadline.
    probes: Mutex<Vec<JoinHandle<bool>>>,
}

fn tables() -> Tables {
    Tables::named("aura")
}

impl Staging {
    pub async fn start(sabotage: Option<Sabotage>) -> Self {
        let emulator = Emulator::dynamodb().await;
        let store = store(&emulator.url, tables()).await;
        let crashers_lock_time = match sabotage {
            Some(Sabotage::OverstaysItsLocks) => OVERSTAY,
            _ => CRASHERS_LOCK_TIME,
        };
        let crasher = Crasher::new(&emulator, tables(), crashers_lock_time).await;
        Self {
            store: Arc::new(store.with_least_lock_time(LOCK_TIME)),
            emulator,
            crasher: (crasher, 0).into(),
            is_crash_due: true.into(),
            probes: Mutex::default(),
        }
    }

    /// Gives the outcome if the commit ended with no crash.
    async fn commit_or_crash(&self, writes: Arc<[Write]>) -> Option<Result<(), StoreError>> {
        if !self.is_crash_due.load(Ordering::Relaxed) {
            let outcome = self.store.commit(writes).await;
            self.is_crash_due
                .fetch_or(outcome.is_ok(), Ordering::Relaxed);
            return Some(outcome);
        }
        let Ok(mut free) = self.crasher.try_lock() else {
            return Some(self.store.commit(writes).await);
        };
        let (crasher, crashes) = &mut *free;
        let crash = Crash::ALL[*crashes % Crash::ALL.len()];
        let outcome = crasher.commit(writes.clone(), crash).await;
        if outcome.is_none() {
            *crashes += 1;
            // The first crashes follow each other at once, so that even a short run has one at each step.
            let is_first_round = *crashes < Crash::ALL.len();
            self.is_crash_due.store(is_first_round, Ordering::Relaxed);
            self.probe(&writes);
        }
        outcome
    }

    /// At the deadline, checks the commit's journal, which no other commit writes. Only a lock can keep that from being refused as
    /// unexpected, and the first try must clear it.
    fn probe(&self, writes: &[Write]) {
        let is_journal = |write: &&Write| write.key.partition.name.contains("/blob/");
        let Some(journal) = writes.iter().find(is_journal) else {
            return;
        };
        let check: Arc<[Write]> = Arc::new([Write {
            key: journal.key.clone(),
            expect: Expect::Stamp(Stamp::fresh()),
            action: Action::Check,
        }]);
        let store = self.store.clone();
        let probe = tokio::spawn(async move {
            tokio::time::sleep(CRASHERS_DEADLINE).await;
            _ = store.commit(check.clone()).await;
            store.commit(check).await != Err(StoreError::Contended)
        });
        self.probes.lock().unwrap().push(probe);
    }

    /// Call it once the callers have ended.
    pub async fn audit(&self, world: &World) {
        let (_, crashes) = *self.crasher.lock().await;
        for event in EVENTS.iter().cycle().take(crashes) {
            world.count(event);
        }
        let probes = std::mem::take(&mut *self.probes.lock().unwrap());
        for probe in probes {
            world.expect(probe.await.unwrap(), Broken::LocksEnd, || {
                "a lock was still respected after its deadline".into()
            });
        }
        // Ordinary crashes cut staged commits short too.
        tokio::time::sleep(LOCK_TIME + CRASHERS_DEADLINE).await;
        world.maintain().await;
        let left = remains(&self.emulator, &tables().data).await;
        world.expect(left == 0, Broken::LocksEnd, || {
            format!("the timer left {left} locks and parts")
        });
    }
}

#[async_trait]
impl Store for Staging {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        self.store.get(keys).await
    }

    async fn range(&self, range: &Range, limit: usize) -> Result<Page, StoreError> {
        self.store.range(range, limit).await
    }

    async fn commit(&self, writes: Arc<[Write]>) -> Result<(), StoreError> {
        if writes.len() <= TRANSACTION_ITEMS {
            return self.store.commit(writes).await;
        }
        if let Some(outcome) = self.commit_or_crash(writes).await {
            return outcome;
        }
        // Mostly the instance dies. Otherwise it has only lost the store for a while, and writes a failure row.
        if fastrand::u8(..3) > 0 && CRASH.try_with(|crash| crash.notify_one()).is_ok() {
            return std::future::pending().await;
        }
        Err(StoreError::Unknown("the store was out of reach".into()))
    }

    async fn settle(&self) -> Result<(), StoreError> {
        self.store.settle().await
    }

    async fn clear_abandoned_commits(&self) -> Result<(), StoreError> {
        self.store.clear_abandoned_commits().await
    }
}
