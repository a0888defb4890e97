//! Admission control: hands out permits for something scarce, so that no one party can take it all.

use crate::{Error, Result};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A semaphore of which each party can hold only a part.
pub struct PermitPool<P> {
    all: Arc<Semaphore>,
    total: usize,
    /// The most that one party can hold.
    each: usize,
    parties: Mutex<HashMap<P, Weak<Semaphore>>>,
}

/// Gives back what was taken when it is dropped.
pub struct Permit {
    _own: OwnedSemaphorePermit,
    _shared: OwnedSemaphorePermit,
}

impl<P: Hash + Eq> PermitPool<P> {
    pub fn new(total: usize, each: usize) -> Self {
        Self {
            all: Arc::new(Semaphore::new(total)),
            total,
            each,
            parties: Mutex::default(),
        }
    }

    /// Takes `amount` if it is free now. A party that holds nothing may take more than its quota at once.
    pub fn try_take(&self, party: P, amount: usize) -> Option<Permit> {
        let own_amount = amount.min(self.each) as u32;
        let shared_amount = amount.min(self.total) as u32;
        let own = self
            .quota_of(party)
            .try_acquire_many_owned(own_amount)
            .ok()?;
        let shared = self
            .all
            .clone()
            .try_acquire_many_owned(shared_amount)
            .ok()?;
        Some(Permit {
            _own: own,
            _shared: shared,
        })
    }

    /// Waits for one unit. A party waits for its own quota first, so its backlog is in nobody else's way.
    pub async fn take(&self, party: P) -> Result<Permit> {
        let own = acquire(self.quota_of(party)).await?;
        let shared = acquire(self.all.clone()).await?;
        Ok(Permit {
            _own: own,
            _shared: shared,
        })
    }

    /// Waits until everything has been given back.
    pub async fn emptied(&self) {
        _ = self.all.acquire_many(self.total as u32).await;
    }

    fn quota_of(&self, party: P) -> Arc<Semaphore> {
        let mut parties = self.parties.lock();
        if let Some(quota) = parties.get(&party).and_then(Weak::upgrade) {
            return quota;
        }
        parties.retain(|_, quota| quota.strong_count() > 0);
        let quota = Arc::new(Semaphore::new(self.each));
        parties.insert(party, Arc::downgrade(&quota));
        quota
    }
}

async fn acquire(semaphore: Arc<Semaphore>) -> Result<OwnedSemaphorePermit> {
    semaphore.acquire_owned().await.map_err(Error::internal)
}
