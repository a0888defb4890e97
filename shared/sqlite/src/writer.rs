//! The one thread that writes. It hands the commits that are waiting to `group`, and between
//! groups it removes expired items and checkpoints the log.

use crate::group::{self, QueuedCommit};
use crate::readers::Readers;
use crate::unavailable;
use aura_core::store::{StoreError, Write};
use rusqlite::Connection;
use std::iter;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use tokio::sync::oneshot;

/// The most commits that share one transaction.
const GROUP_COMMITS: usize = 512;
/// The log is moved into the database when it has this many pages. The more it holds, the fewer
/// times a busy page is moved.
const CHECKPOINT_PAGES: i64 = 4000;
const SWEEP_EVERY: Duration = Duration::from_secs(10);
const SWEEP_ITEMS: usize = 500;
/// The pause between the sweeps that work off a backlog.
const SWEEP_PAUSE: Duration = Duration::from_millis(20);
/// An hour's grace keeps a clock that is set forward for a moment from costing data.
const SWEEP: &str = "DELETE FROM items WHERE key IN \
    (SELECT key FROM items WHERE expires < unixepoch() - 3600 LIMIT ?)";
const STOPPED: &str = "the writer has stopped";

/// Both fields are `None` only while the writer is being dropped.
pub struct Writer {
    queue: Option<mpsc::Sender<QueuedCommit>>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn start(connection: Connection, readers: Arc<Readers>) -> std::io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new()
            .name("sqlite-writer".into())
            .spawn(move || serve(&connection, &receiver, &readers))?;
        Ok(Self {
            queue: Some(sender),
            thread: Some(thread),
        })
    }

    pub async fn commit(&self, writes: Arc<[Write]>) -> Result<(), StoreError> {
        let Some(queue) = &self.queue else {
            return Err(unavailable(STOPPED));
        };
        let (reply, outcome) = oneshot::channel();
        if queue.send(QueuedCommit { writes, reply }).is_err() {
            return Err(unavailable(STOPPED));
        }
        match outcome.await {
            Ok(outcome) => outcome,
            Err(_) => Err(StoreError::Unknown(STOPPED.into())),
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // Closing the queue tells the thread to end.
        self.queue = None;
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}

fn serve(connection: &Connection, queue: &mpsc::Receiver<QueuedCommit>, readers: &Readers) {
    let mut next_sweep = Instant::now() + SWEEP_EVERY;
    loop {
        let until_sweep = next_sweep.saturating_duration_since(Instant::now());
        match queue.recv_timeout(until_sweep) {
            Ok(first) => {
                // This is lazy, so commits that arrive while the group is written still join it.
                let waiting = iter::once(first).chain(queue.try_iter());
                group::commit(connection, readers, waiting.take(GROUP_COMMITS));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                // The last connection to close moves the log into the database, but only if it can
                // write. So the readers close first.
                readers.close();
                return;
            }
        }
        if Instant::now() >= next_sweep {
            let pause = sweep(connection, readers);
            next_sweep = Instant::now() + pause;
        }
        if let Err(error) = checkpoint(connection, readers) {
            tracing::warn!(%error, "the log was not moved");
        }
    }
}

/// Removes some expired items, and gives the time until the next sweep.
fn sweep(connection: &Connection, readers: &Readers) -> Duration {
    let changes_data = true;
    let delete = || connection.execute(SWEEP, [SWEEP_ITEMS as i64]);
    match readers.during_commit(changes_data, delete) {
        Ok(SWEEP_ITEMS) => SWEEP_PAUSE,
        Ok(_) => SWEEP_EVERY,
        Err(error) => {
            tracing::warn!(%error, "expired items were not removed");
            SWEEP_EVERY
        }
    }
}

/// Moves a long log into the database. The next commit then starts the log over, if no reader's
/// snapshot is still in it.
fn checkpoint(connection: &Connection, readers: &Readers) -> rusqlite::Result<()> {
    let log_pages: i64 = connection
        .prepare_cached("PRAGMA wal_checkpoint(NOOP)")?
        .query_row([], |row| row.get(1))?;
    let is_due = log_pages >= CHECKPOINT_PAGES;
    readers.set_checkpointing(is_due);
    if is_due {
        connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))?;
    }
    Ok(())
}
