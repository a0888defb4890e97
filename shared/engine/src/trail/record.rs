//! Stores a row that goes with no plan.

use super::Row;
use crate::instance::Instance;
use aura_store::{Backoff, Transaction};
use aura_types::{Error, Result, limits};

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
    let mut backoff = Backoff::start();
    for _ in 0..TRIES {
        let mut transaction = Transaction::default();
        also(&mut transaction)?;
        row.write(instance, &mut transaction)?;
        if instance.lands(transaction).await? {
            return Ok(Recorded::This);
        }
        match Row::load(instance, &instance.reader(), &row.tenant_id, row.id).await? {
            Some(stored) if stored.error == row.error => return Ok(Recorded::This),
            Some(_) => return Ok(Recorded::Another),
            None => backoff.wait().await?,
        }
    }
    Err(not_taken())
}

fn not_taken() -> Error {
    Error::unavailable("the store did not take an audit row")
}
