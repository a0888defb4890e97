//! The store port on two DynamoDB tables. Every read is consistent, and no index or scan is used.

mod commit;
mod item;
mod read;
mod retry;
mod sdk;
mod tables;

pub use sdk::{config, loader};
pub use tables::{TableError, Tables};

use async_trait::async_trait;
use aura_core::store::{Item, Key, Page, Range, Store, StoreError, Write, limits};
use aws_config::SdkConfig;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::config::retry::RetryConfig;
use std::sync::Arc;
use tokio::sync::Semaphore;

pub struct DynamoStore {
    client: Client,
    tables: Tables,
    /// In bytes, of the answers that reads in flight could bring.
    reading: Semaphore,
}

impl DynamoStore {
    pub fn new(sdk: &SdkConfig, tables: Tables) -> Self {
        // The SDK's own retries would hide that an earlier try of a commit may have landed.
        let config =
            aws_sdk_dynamodb::config::Builder::from(sdk).retry_config(RetryConfig::disabled());
        Self {
            client: Client::from_conf(config.build()),
            tables,
            reading: Semaphore::new(read::READING_BYTES),
        }
    }
}

#[async_trait]
impl Store for DynamoStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        limits::check_get(keys)?;
        self.batch(keys).await
    }

    async fn range(&self, range: &Range, limit: usize) -> Result<Page, StoreError> {
        self.merged(range, limit.max(1)).await
    }

    async fn commit(&self, writes: Arc<[Write]>) -> Result<(), StoreError> {
        limits::check_commit(&writes)?;
        self.write(&writes).await
    }

    /// Other instances cannot be asked. So this outwaits a commit's last try, and the five seconds after which DynamoDB
    /// finishes a transaction that has stalled.
    async fn settle(&self) -> Result<(), StoreError> {
        tokio::time::sleep(retry::PATIENCE + std::time::Duration::from_secs(5)).await;
        Ok(())
    }
}
