//! Bounds the memory that the answers to reads in flight can take.

use crate::unavailable;
use aura_core::store::StoreError;
use aura_core::store::limits::ITEM_BYTES;
use tokio::sync::{Semaphore, SemaphorePermit};

/// What all the answers may come to, if each is as large as DynamoDB allows.
const BYTES_IN_FLIGHT: usize = 64 * 1024 * 1024;

pub struct ReadBudget(Semaphore);

impl ReadBudget {
    pub fn new() -> Self {
        Self(Semaphore::new(BYTES_IN_FLIGHT))
    }

    /// Waits for a permit to read `items` items, in an answer that DynamoDB ends at `max_bytes`.
    pub async fn take(
        &self,
        items: usize,
        max_bytes: usize,
    ) -> Result<SemaphorePermit<'_>, StoreError> {
        let bytes = items.saturating_mul(ITEM_BYTES).min(max_bytes);
        self.0.acquire_many(bytes as u32).await.map_err(unavailable)
    }
}
