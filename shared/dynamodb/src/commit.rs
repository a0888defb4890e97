//! Sends a commit as one transaction if it fits, and stages it if not.

use crate::retry::Retries;
use crate::transact::{Outcome, TRANSACTION_BYTES};
use crate::{DynamoStore, transact_item};
use aura_core::store::{StoreError, Write, limits};

impl DynamoStore {
    pub(crate) async fn write(&self, writes: &[Write]) -> Result<(), StoreError> {
        let bytes: usize = writes.iter().map(limits::size).sum();
        if writes.len() > limits::TRANSACTION_ITEMS || bytes > TRANSACTION_BYTES {
            return Box::pin(self.stage(writes)).await;
        }
        let mut items = Vec::with_capacity(writes.len());
        for write in writes {
            items.push(transact_item::write(&self.tables, write)?);
        }
        match self.transact(&items, &mut Retries::new()).await? {
            Outcome::Done => Ok(()),
            Outcome::Locked(met) => {
                Box::pin(self.clear_overdue(&met)).await;
                Err(StoreError::Contended)
            }
        }
    }
}
