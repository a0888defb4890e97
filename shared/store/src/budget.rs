//! Bounds the memory that an instance's calls hold of what they have read.
//!
//! A size is known only after the read. So a light call takes what it has read from a pool, and never waits for that.
//! A call that outgrows the pool is heavy: it drops its last read, waits for one of a few permits, and reads again.
//! A permit's holder waits for nothing more, and keeps within bounds by reading in pieces.

use aura_types::permits::{Permit, PermitPool};
use aura_types::{Code, Id, Result, limits};
use parking_lot::Mutex;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

pub struct Budget {
    light: Arc<Semaphore>,
    heavy: PermitPool<Id>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            light: Arc::new(Semaphore::new(limits::LIGHT_POOL_BYTES)),
            heavy: PermitPool::new(limits::HEAVY_CALLS, limits::HEAVY_CALLS_EACH),
        }
    }
}

/// One call's part of the budget.
pub struct Allowance<'a> {
    budget: &'a Budget,
    party: Id,
    held: Mutex<Held>,
    /// Of a call's concurrent reads, only one queues for the permit.
    queueing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Held {
    bytes: usize,
    light: Vec<OwnedSemaphorePermit>,
    heavy: Option<Permit>,
}

impl Held {
    /// A heavy call gives back what it took from the pool.
    fn heavy(permit: Permit) -> Self {
        Self {
            heavy: Some(permit),
            ..Self::default()
        }
    }
}

impl<'a> Allowance<'a> {
    pub fn new(budget: &'a Budget, party: Id) -> Self {
        Self {
            budget,
            party,
            held: Mutex::default(),
            queueing: tokio::sync::Mutex::default(),
        }
    }

    /// Whether the call may keep `bytes` more without waiting.
    pub fn covers(&self, bytes: usize) -> bool {
        let mut held = self.held.lock();
        if bytes == 0 || held.heavy.is_some() {
            return true;
        }
        let total = held.bytes + bytes;
        if total <= limits::UNCOUNTED_BYTES {
            held.bytes = total;
            return true;
        }
        if total <= limits::LIGHT_CALL_BYTES {
            let pool = self.budget.light.clone();
            if let Ok(permit) = pool.try_acquire_many_owned(bytes as u32) {
                held.bytes = total;
                held.light.push(permit);
                return true;
            }
        }
        let Some(permit) = self.budget.heavy.try_take(self.party, 1) else {
            return false;
        };
        *held = Held::heavy(permit);
        true
    }

    /// Waits until the call may read as much as it needs.
    pub async fn widen(&self) -> Result<()> {
        let _queueing = self.queueing.lock().await;
        if self.held.lock().heavy.is_some() {
            return Ok(());
        }
        let waiting = self.budget.heavy.take(self.party);
        let Ok(permit) = timeout(limits::HEAVY_WAIT, waiting).await else {
            return Err(Code::Unavailable.because(format!(
                "Aura runs {} calls that read a lot at a time, and {} for one caller. This one found no turn, \
                 and changed nothing. Try again shortly.",
                limits::HEAVY_CALLS,
                limits::HEAVY_CALLS_EACH
            )));
        };
        *self.held.lock() = Held::heavy(permit?);
        Ok(())
    }

    pub fn release(&self) {
        *self.held.lock() = Held::default();
    }
}
