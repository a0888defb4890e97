//! The store port on one SQLite file. Commits are durable, and those that arrive together share one fsync.

mod read;
mod schema;
mod write;

use async_trait::async_trait;
use aura_core::store::{Item, Key, Page, Range, Store, StoreError, Write, limits};
use parking_lot::Mutex;
use rusqlite::Connection;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct SqliteStore {
    path: PathBuf,
    /// Reads are short and never wait for the writer, so they run on the caller's thread.
    readers: Mutex<Vec<Connection>>,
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
        lock.try_lock()
            .map_err(|error| if let TryLockError::Error(error) = error { error.into() } else { OpenError::InUse })?;
        let writer = write::Writer::start(schema::open_writer(path)?)?;
        Ok(Self { path: path.into(), readers: Mutex::default(), writer, _lock: lock })
    }

    fn read<T>(&self, read: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        let idle = self.readers.lock().pop();
        let connection = idle.map_or_else(|| schema::open_reader(&self.path), Ok).map_err(unavailable)?;
        let found = read(&connection).map_err(unavailable)?;
        self.readers.lock().push(connection);
        Ok(found)
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        limits::check_get(keys)?;
        self.read(|connection| read::batch(connection, keys))
    }

    async fn range(&self, range: &Range, limit: usize) -> Result<Page, StoreError> {
        self.read(|connection| read::range(connection, range, limit))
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
}

fn unavailable(error: impl ToString) -> StoreError {
    StoreError::Unavailable(error.to_string())
}
