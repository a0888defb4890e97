//! Numbers for `sequence` values. An instance leases them in blocks, so they are unique but may have gaps.

use crate::catalog::{Field, ModelId};
use crate::pipeline::Access;
use crate::store::{Backoff, Expect, Key, Transaction, layout};
use crate::value::Value;
use crate::{Error, Result};
use jiff::civil::Date;
use parking_lot::Mutex;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Blocks grow from one number only while they run out this fast, so a quiet sequence has no gaps.
const BUSY: Duration = Duration::from_millis(50);
const LARGEST_BLOCK: u64 = 256;

#[derive(Default)]
pub struct Leases(Mutex<HashMap<Key, Arc<Lease>>>);

#[derive(Default)]
struct Lease {
    free: Mutex<BTreeSet<u64>>,
    /// When the last block was taken, and its size. Held while the next is fetched.
    last_block: tokio::sync::Mutex<Option<(Instant, u64)>>,
}

/// A number that a plan has taken.
pub struct Number(Key, u64);

impl Leases {
    /// Returns numbers that are known not to have been stored.
    pub fn give_back(&self, numbers: Vec<Number>) {
        numbers.into_iter().for_each(|Number(key, number)| _ = self.lease(key).free.lock().insert(number));
    }

    fn lease(&self, key: Key) -> Arc<Lease> {
        self.0.lock().entry(key).or_default().clone()
    }
}

pub async fn next(access: &Access<'_>, model: ModelId, field: &Field, pattern: &str) -> Result<(Value, Number)> {
    let key = layout::sequence(access.tenant(), model, field.slot);
    let number = take(access, &key).await?;
    let text = format(pattern, number, access.zone().to_datetime(access.now()).date()).map_err(Error::internal)?;
    Ok((field.kind().parse(&text.into(), access.zone()).map_err(Error::internal)?, Number(key, number)))
}

async fn take(access: &Access<'_>, key: &Key) -> Result<u64> {
    let (lease, mut backoff) = (access.aura.leases.lease(key.clone()), Backoff::new());
    let mut last_block = lease.last_block.lock().await;
    loop {
        if let Some(number) = lease.free.lock().pop_first() {
            return Ok(number);
        }
        let size =
            last_block.filter(|(taken, _)| taken.elapsed() < BUSY).map_or(1, |(_, size)| (size * 2).min(LARGEST_BLOCK));
        let (leased, stamp) = access.reader.load::<u64>(key.clone()).await?.unzip();
        let (first, last) = (leased.unwrap_or(0) + 1, leased.unwrap_or(0) + size);
        let mut transaction = Transaction::default();
        transaction.put(key.clone(), Expect::unchanged(stamp), &last)?;
        if transaction.lands(&*access.aura.store).await? {
            lease.free.lock().extend(first..=last);
            *last_block = Some((Instant::now(), size));
        } else {
            backoff.wait().await?;
        }
    }
}

/// Fills in a pattern such as `D-{yyyy}-{seq}`.
pub fn format(pattern: &str, number: u64, today: Date) -> Result<String, String> {
    let mut pieces = pattern.split('{');
    let (mut text, mut is_numbered) = (pieces.next().unwrap_or_default().to_owned(), false);
    for piece in pieces {
        let (name, after) = piece.split_once('}').ok_or("a `{` in the pattern is not closed")?;
        let width =
            name.strip_prefix("seq:").and_then(|width| width.parse::<u8>().ok()).or((name == "seq").then_some(0));
        let date = name.replace("yyyy", "%Y").replace("yy", "%y").replace("MM", "%m").replace("dd", "%d");
        let is_date = name.chars().all(|c| "yMd-/".contains(c))
            && !date.contains(['M'])
            && date.matches('%').count() == date.matches(char::is_alphabetic).count();
        match width {
            Some(width) => text += &format!("{number:0width$}", width = usize::from(width)),
            None if is_date && !name.is_empty() => text += &today.strftime(&date).to_string(),
            None => {
                return Err(format!(
                    "unknown `{{{name}}}` in the pattern; use {{seq}}, {{seq:5}}, {{yyyy}}, {{yy}}, {{MM}} or {{dd}}"
                ));
            }
        }
        is_numbered |= width.is_some();
        text += after;
    }
    if is_numbered { Ok(text) } else { Err("the pattern needs {seq}".into()) }
}
