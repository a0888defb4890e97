//! Stores a row that goes with no plan.

use super::Row;
use crate::instance::Instance;
use aura_store::{Transaction, Try, retry};
use aura_types::{Error, Result, limits};
use std::sync::atomic::{AtomicUsize, Ordering};

/// A call that cannot be audited fails, so it is given up sooner than other commits.
const TRIES: usize = 3;

/// Which row is stored under a call's id.
pub enum Recorded {
    This,
    Another,
}

pub async fn record(instance: &Instance, row: &Row) -> Result<Recorded> {
    record_with(instance, row, |_| Ok(())).await
}

/// The same, with the writes that `also` adds. They expect nothing.
pub async fn record_with(
    instance: &Instance,
    row: &Row,
    also: impl Fn(&mut Transaction) -> Result<()>,
) -> Result<Recorded> {
    match tokio::time::timeout(limits::CALL_TIME / 2, store(instance, row, also)).await {
        Ok(recorded) => recorded,
        Err(_) => Err(not_taken()),
    }
}

async fn store(
    instance: &Instance,
    row: &Row,
    also: impl Fn(&mut Transaction) -> Result<()>,
) -> Result<Recorded> {
    let tries = AtomicUsize::new(0);
    retry(|| async {
        if tries.fetch_add(1, Ordering::Relaxed) == TRIES {
            return Err(not_taken());
        }
        let mut transaction = Transaction::default();
        also(&mut transaction)?;
        row.write(instance, &mut transaction)?;
        if instance.lands(transaction).await? {
            return Ok(Try::Done(Recorded::This));
        }
        match Row::load(instance, &instance.reader(), &row.tenant_id, row.id).await? {
            Some(stored) if stored.error == row.error => Ok(Try::Done(Recorded::This)),
            Some(_) => Ok(Try::Done(Recorded::Another)),
            None => Ok(Try::Again),
        }
    })
    .await
}

fn not_taken() -> Error {
    Error::unavailable("the store did not take an audit row")
}
