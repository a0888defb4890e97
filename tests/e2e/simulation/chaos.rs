//! A real store that throttles, stalls, conflicts and loses replies.

use super::Sabotage;
use async_trait::async_trait;
use aura_core::store::{Action, Expect, Item, Key, Page, Range, Store, StoreError, Table, Write};
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub struct Chaos {
    store: Arc<dyn Store>,
    random: Mutex<fastrand::Rng>,
    is_stormy: AtomicBool,
    sabotage: Option<Sabotage>,
    first_seen: Mutex<HashMap<Key, Option<Item>>>,
    pub has_stored_a_door_code: AtomicBool,
}

impl Chaos {
    pub fn new(store: Arc<dyn Store>, seed: u64, sabotage: Option<Sabotage>) -> Self {
        let (is_stormy, first_seen, has_stored_a_door_code) = Default::default();
        Self {
            store,
            random: Mutex::new(fastrand::Rng::with_seed(seed)),
            is_stormy,
            sabotage,
            first_seen,
            has_stored_a_door_code,
        }
    }

    pub fn set_stormy(&self, is_stormy: bool) {
        self.is_stormy.store(is_stormy, Ordering::Relaxed);
    }

    /// From 0 to 999 in a storm, and otherwise above any fault's odds.
    pub fn roll(&self) -> u64 {
        if self.is_stormy.load(Ordering::Relaxed) {
            self.random.lock().unwrap().u64(..1000)
        } else {
            1000
        }
    }

    pub fn does(&self, sabotage: Sabotage) -> bool {
        self.sabotage == Some(sabotage) && self.is_stormy.load(Ordering::Relaxed)
    }

    async fn weather(&self) -> Result<(), StoreError> {
        match self.roll() {
            0..3 => return Err(StoreError::Unavailable("throttled".into())),
            3..10 => tokio::time::sleep(Duration::from_millis(1)).await,
            10..300 => tokio::task::yield_now().await,
            _ => {}
        }
        Ok(())
    }
}

/// A watch is derived data under a record's id alone.
fn is_watch(key: &Key) -> bool {
    key.partition.name.contains("/d") && key.sort.len() == 16
}

fn without_expectations(writes: &[Write], is_ignored: impl Fn(&Key) -> bool) -> Arc<[Write]> {
    let mut kept = Vec::new();
    for write in writes {
        if !is_ignored(&write.key) {
            kept.push(write.clone());
        } else if !matches!(write.action, Action::Check) {
            kept.push(Write {
                expect: Expect::Anything,
                ..write.clone()
            });
        }
    }
    kept.into()
}

#[async_trait]
impl Store for Chaos {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        self.weather().await?;
        let mut items = self.store.get(keys).await?;
        for (key, item) in keys.iter().zip(&mut items) {
            if self.does(Sabotage::ServesStaleAccounts)
                && key.partition.name.ends_with("/accounts")
                && self.roll() < 500
            {
                *item = self
                    .first_seen
                    .lock()
                    .unwrap()
                    .entry(key.clone())
                    .or_insert(item.clone())
                    .clone();
            } else if self.does(Sabotage::MixesTenants)
                && item.is_none()
                && key.partition.name.starts_with("other/r")
            {
                let mut mixed = key.clone();
                mixed.partition.name = key.partition.name.replace("other/", "acme/").into();
                *item = self.store.get(&[mixed]).await?.remove(0);
            }
        }
        Ok(items)
    }

    async fn range(&self, range: &Range, limit: usize) -> Result<Page, StoreError> {
        self.weather().await?;
        // A store may give fewer entries than it was asked for.
        self.store
            .range(range, if self.roll() < 100 { 1 } else { limit })
            .await
    }

    async fn settle(&self) -> Result<(), StoreError> {
        self.store.settle().await
    }

    fn tears_commits(&self) -> bool {
        self.store.tears_commits() && !self.does(Sabotage::DeniesTearing)
    }

    async fn commit(&self, mut writes: Arc<[Write]>) -> Result<(), StoreError> {
        self.weather().await?;
        let in_trail = writes
            .iter()
            .filter(|write| write.key.partition.table == Table::Audit);
        let tells = |write: &Write| matches!(&write.action, Action::Put { item, .. } if item.body.windows(5).any(|it| it == b"door-"));
        self.has_stored_a_door_code
            .fetch_or(in_trail.into_iter().any(tells), Ordering::Relaxed);
        if self.does(Sabotage::DropsAuditRows) && self.roll() < 100 {
            writes = writes
                .iter()
                .filter(|write| write.key.partition.table != Table::Audit)
                .cloned()
                .collect();
        } else if self.does(Sabotage::IgnoresConflicts) {
            let blind = |write: &Write| Write {
                expect: if write.key.partition.name.contains("/r") {
                    Expect::Anything
                } else {
                    write.expect
                },
                ..write.clone()
            };
            writes = writes
                .iter()
                .filter(|write| !matches!(write.action, Action::Check))
                .map(blind)
                .collect();
        } else if self.does(Sabotage::IgnoresWatches) {
            writes = without_expectations(&writes, is_watch);
        } else if self.does(Sabotage::IgnoresGuards) {
            writes = without_expectations(&writes, |key| key.partition.name.ends_with("/guards"));
        } else if self.does(Sabotage::ForgetsDecisions) {
            let is_decision = |write: &Write| {
                write.key.partition.name.ends_with("/approvals")
                    && matches!(write.expect, Expect::Stamp(_))
            };
            // Only beside a write of records, so that administration still ends.
            if writes
                .iter()
                .any(|write| write.key.partition.name.contains("/fence/"))
            {
                writes = writes
                    .iter()
                    .filter(|write| !is_decision(write))
                    .cloned()
                    .collect();
            }
        }
        let lost = Err(StoreError::Unknown("the reply was lost".into()));
        match self.roll() {
            0..10 => Err(StoreError::Contended),
            10..15 => lost,
            15..25 => self.store.commit(writes).await.and(lost),
            25..30 => {
                let (store, delay) = (self.store.clone(), Duration::from_millis(self.roll() % 5));
                tokio::spawn(async move {
                    tokio::time::sleep(delay).await;
                    store.commit(writes).await
                });
                lost
            }
            _ => self.store.commit(writes).await,
        }
    }
}
