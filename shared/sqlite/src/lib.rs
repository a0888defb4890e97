//! The store port on one SQLite file. Commits are durable, and those that arrive together share one fsync.

mod read;
mod readers;
mod schema;
mod write;

use async_trait::async_trait;
use aura_core::store::{Item, Key, Page, Range, Store, StoreError, Write, limits};
use readers::Readers;
use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;

pub struct SqliteStore {
    /// Reads are short and never wait for the writer, so they run on the caller's thread.
    readers: Arc<Readers>,
    writer: write::Writer,
    _lock: File,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another Aura process is using it")]
    InUse,
    #[error("it has format {0}, which this version of Aura does not know")]
    Format(i32),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl SqliteStore {
    /// Opens the file, or creates it, for this process alone.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        let lock = File::create(path.with_extension("lock"))?;
        lock.try_lock().map_err(|error| {
            if let TryLockError::Error(error) = error {
                error.into()
            } else {
                OpenError::InUse
            }
        })?;
        let readers = Arc::new(Readers::new(path.into()));
        let writer = write::Writer::start(schema::open_writer(path)?, readers.clone())?;
        Ok(Self {
            readers,
            writer,
            _lock: lock,
        })
    }
}

/// Copies the database at `from`, as it is at one moment, to a new file. A server may be using it meanwhile.
pub fn copy(from: &Path, to: &Path) -> Result<(), OpenError> {
    Ok(schema::open_reader(from)?
        .execute("VACUUM INTO ?", [to.to_string_lossy()])
        .map(drop)?)
}

#[async_trait]
impl Store for SqliteStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        limits::check_get(keys)?;
        let tables = keys.iter().map(|key| key.partition.table);
        self.readers
            .read(tables, |connection| read::batch(connection, keys))
            .map_err(unavailable)
    }

    async fn range(&self, range: &Range, limit: usize) -> Result<Page, StoreError> {
        let table = [range.partition.table].into_iter();
        self.readers
            .read(table, |connection| read::range(connection, range, limit))
            .map_err(unavailable)
    }

    async fn commit(&self, writes: Arc<[Write]>) -> Result<(), StoreError> {
        limits::check_commit(&writes)?;
        self.writer.commit(writes).await
    }

    /// The pause lets a commit that is being put together reach the writer, which then takes them in order.
    async fn settle(&self) -> Result<(), StoreError> {
        tokio::time::sleep(std::time::Duration::from_millis(250)).await;
        self.writer.commit(Arc::new([])).await
    }

    fn tears_commits(&self) -> bool {
        false
    }
}

fn unavailable(error: impl ToString) -> StoreError {
    StoreError::Unavailable(error.to_string())
}
