//! The one thread that writes. It takes all the commits that are waiting, and makes them durable together.

use crate::readers::Readers;
use crate::{read, schema, unavailable};
use aura_core::store::{Action, Expect, Stamp, StoreError, Table, Write, counters};
use rusqlite::{CachedStatement, Connection, ErrorCode, params};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use tokio::sync::oneshot;

const GROUP: usize = 512;
/// The log is moved into the database when it has this many pages. The more, the fewer times each is moved.
const LOG_PAGES: i64 = 4000;
const SWEEP_EVERY: Duration = Duration::from_secs(10);
const SWEEP_ITEMS: usize = 500;
/// Between the sweeps that work off a backlog.
const SWEEP_PAUSE: Duration = Duration::from_millis(20);
/// An hour's grace keeps a clock that is set forward for a moment from costing data.
const SWEEP: &str = "DELETE FROM items WHERE key IN (SELECT key FROM items WHERE expires < unixepoch() - 3600 LIMIT ?)";

type Verdict = Result<(), StoreError>;
type Job = (Arc<[Write]>, oneshot::Sender<Verdict>);

pub struct Writer {
    jobs: Option<mpsc::Sender<Job>>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn start(connection: Connection, readers: Arc<Readers>) -> std::io::Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let thread = std::thread::Builder::new()
            .name("sqlite-writer".into())
            .spawn(move || serve(&connection, &queue, &readers))?;
        Ok(Self {
            jobs: Some(jobs),
            thread: Some(thread),
        })
    }

    pub async fn commit(&self, writes: Arc<[Write]>) -> Verdict {
        let (reply, verdict) = oneshot::channel();
        self.jobs
            .as_ref()
            .and_then(|jobs| jobs.send((writes, reply)).ok())
            .ok_or_else(|| unavailable("the writer has stopped"))?;
        verdict
            .await
            .unwrap_or_else(|_| Err(StoreError::Unknown("the writer has stopped".into())))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.jobs = None;
        self.thread.take().map(JoinHandle::join);
    }
}

fn serve(connection: &Connection, queue: &mpsc::Receiver<Job>, readers: &Readers) {
    let mut next_sweep = Instant::now() + SWEEP_EVERY;
    loop {
        match queue.recv_timeout(next_sweep.saturating_duration_since(Instant::now())) {
            // Commits that arrive while the group is being written still join it.
            Ok(first) => answer_group(
                connection,
                readers,
                std::iter::once(first).chain(queue.try_iter()).take(GROUP),
            ),
            Err(RecvTimeoutError::Timeout) => {}
            // The last connection to close moves the log into the database, if it is the one that can write.
            Err(RecvTimeoutError::Disconnected) => return readers.close(),
        }
        if Instant::now() >= next_sweep {
            let swept = readers.during(true, || connection.execute(SWEEP, [SWEEP_ITEMS as i64]));
            let swept =
                swept.inspect_err(|error| tracing::warn!(%error, "expired items were not removed"));
            next_sweep = Instant::now()
                + if swept == Ok(SWEEP_ITEMS) {
                    SWEEP_PAUSE
                } else {
                    SWEEP_EVERY
                };
        }
        _ = checkpoint(connection, readers)
            .inspect_err(|error| tracing::warn!(%error, "the log was not moved"));
    }
}

fn answer_group(connection: &Connection, readers: &Readers, waiting: impl Iterator<Item = Job>) {
    let mut taken = Vec::new();
    let verdicts = commit_group(connection, readers, waiting, &mut taken);
    if !connection.is_autocommit() {
        _ = connection.execute_batch("ROLLBACK");
    }
    let verdicts = verdicts.unwrap_or_else(|error| vec![Err(error); taken.len()]);
    taken
        .into_iter()
        .zip(verdicts)
        .for_each(|((_, reply), verdict)| _ = reply.send(verdict));
}

/// The commit after a checkpoint starts the log over, if no snapshot is still in it.
fn checkpoint(connection: &Connection, readers: &Readers) -> rusqlite::Result<()> {
    let pages: i64 = connection
        .prepare_cached("PRAGMA wal_checkpoint(NOOP)")?
        .query_row([], |row| row.get(1))?;
    readers.set_checkpointing(pages >= LOG_PAGES);
    if pages >= LOG_PAGES {
        connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
    } else {
        Ok(())
    }
}

fn commit_group(
    connection: &Connection,
    readers: &Readers,
    waiting: impl Iterator<Item = Job>,
    taken: &mut Vec<Job>,
) -> Result<Vec<Verdict>, StoreError> {
    let mut statements = Statements::begin(connection).map_err(unavailable);
    let mut verdicts = Vec::new();
    for job in waiting {
        let writes = job.0.clone();
        taken.push(job);
        verdicts.push(
            statements
                .as_mut()
                .map_err(|error| error.clone())?
                .apply(&writes)
                .map_err(unavailable)?,
        );
    }
    let mut writes = taken.iter().flat_map(|(writes, _)| writes.iter());
    let changes_data = writes.any(|write| write.key.partition.table == Table::Data);
    match readers.during(changes_data, || {
        connection.prepare_cached("COMMIT")?.execute([])
    }) {
        Ok(_) => Ok(verdicts),
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DiskFull) => {
            Err(unavailable(error))
        }
        // After a failed sync, the log may hold the commit or not.
        Err(error) => Err(StoreError::Unknown(error.to_string())),
    }
}

struct Statements<'c> {
    stamp: CachedStatement<'c>,
    select: CachedStatement<'c>,
    put: CachedStatement<'c>,
    delete: CachedStatement<'c>,
}

impl<'c> Statements<'c> {
    fn begin(connection: &'c Connection) -> rusqlite::Result<Self> {
        connection.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
        Ok(Self {
            stamp: connection.prepare_cached("SELECT stamp FROM items WHERE key = ?")?,
            select: connection.prepare_cached(read::SELECT)?,
            put: connection.prepare_cached("INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?)")?,
            delete: connection.prepare_cached("DELETE FROM items WHERE key = ?")?,
        })
    }

    /// Tests every expectation before it writes, so a refused commit leaves nothing to roll back.
    fn apply(&mut self, writes: &[Write]) -> rusqlite::Result<Verdict> {
        let keys: Vec<_> = writes
            .iter()
            .map(|write| schema::key(&write.key.partition, &write.key.sort))
            .collect();
        for (at, (write, key)) in writes
            .iter()
            .zip(&keys)
            .enumerate()
            .filter(|(_, (write, _))| write.expect != Expect::Anything)
        {
            let found = self
                .stamp
                .query([key])?
                .next()?
                .map(|row| row.get(0))
                .transpose()?;
            if !write.expect.holds(found.map(Stamp)) {
                return Ok(Err(StoreError::Unexpected(at)));
            }
        }
        for (write, key) in writes.iter().zip(&keys) {
            match &write.action {
                Action::Put { item, expires } => self.put.execute(params![
                    key,
                    item.stamp.0,
                    expires.map(|at| at.as_second()),
                    item.body
                ])?,
                Action::Delete => self.delete.execute([key])?,
                Action::Check => continue,
                Action::Add(amounts) => {
                    let mut sums = read::item(&mut self.select, key)?
                        .map(|item| counters::decode(&item.body))
                        .unwrap_or_default();
                    counters::add(&mut sums, amounts);
                    // Counters start at zero, so a row of zeros need not be kept.
                    if sums.iter().all(|sum| *sum == 0) {
                        self.delete.execute([key])?
                    } else {
                        self.put
                            .execute(params![key, 0, None::<i64>, counters::encode(&sums)])?
                    }
                }
            };
        }
        Ok(Ok(()))
    }
}
