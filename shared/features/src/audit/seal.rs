//! Seals: signed, chained statements of which rows were written in a window of time. They prove that none is gone.
//!
//! Windows go by when a row was written and not by when its call began, so one can close as soon as the commits in
//! flight have settled.

use aura_engine::instance::Instance;
use aura_engine::keyring::{KeyId, Keyring};
use aura_engine::trail::LONGEST_CALL;
use aura_engine::trail::run::{NO_RUN, Run};
use aura_engine::trail::signed::Signed;
use aura_store::codec::{self, Stored};
use aura_store::{Expect, Range, Reader, Transaction, layout};
use aura_types::{CallId, Code, Id, Result, TenantId};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A seal covers about this many rows at most, so that one call can verify it.
const ROWS: u64 = 50_000;
/// And about this many runs, so that it fits an item.
const RUNS: usize = 4_000;
/// Clocks that work differ by less than this.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(10);
/// How long before the sealer notices it a clock may have been set back. Seals are made more often than this.
const UNNOTICED: SignedDuration = SignedDuration::from_mins(15);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Seal {
    pub number: u64,
    pub from: Timestamp,
    pub until: Timestamp,
    pub rows: Tally,
    /// The hash of the seal before it.
    pub previous: String,
    pub hash: String,
    /// The seals of Aura 0.1.0 have none.
    #[serde(default)]
    pub scope: Option<Scope>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Scope {
    data_key: KeyId,
    /// When the last row that the seal covers of each run was written.
    runs: BTreeMap<Run, i64>,
}

/// The rows that are gathered for a seal.
#[derive(Default)]
struct Gathered {
    rows: Tally,
    runs: BTreeMap<Run, i64>,
}

impl Gathered {
    fn add(&mut self, rows: Tally, runs: impl IntoIterator<Item = (Run, i64)>) {
        self.rows.add(rows);
        for (run, written) in runs {
            let last = self.runs.entry(run).or_insert(written);
            *last = written.max(*last);
        }
    }

    fn is_full(&self) -> bool {
        self.rows.count >= ROWS || self.runs.len() >= RUNS
    }
}

impl Stored for Seal {}

/// A set of rows. Their signatures are keyed, so their sum cannot be matched by other rows.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub count: u64,
    sum: u128,
    pub earliest: Option<CallId>,
}

impl Tally {
    pub fn of(sort: &[u8], row: &Signed<'_>) -> Self {
        Self {
            count: 1,
            sum: row.signature,
            earliest: CallId::ending(sort),
        }
    }

    pub fn add(&mut self, other: Self) {
        let earliest = self.earliest.into_iter().chain(other.earliest).min();
        *self = Self {
            count: self.count + other.count,
            sum: self.sum.wrapping_add(other.sum),
            earliest,
        };
    }
}

impl Seal {
    pub fn signature(&self, keyring: &Keyring, tenant: &TenantId) -> Result<String> {
        let content = codec::packed(&(
            self.number,
            self.from,
            self.until,
            self.rows,
            &self.previous,
        ))?;
        let tenant = tenant.as_str().as_bytes();
        let signature = match &self.scope {
            Some(scope) => keyring.sign(&[b"seal", tenant, &content, &codec::packed(scope)?]),
            None => keyring.sign(&[b"seal", tenant, &content]),
        };
        Ok(signature.to_string())
    }

    pub fn window_holds(&self, row: &Signed<'_>) -> bool {
        (self.from.as_millisecond()..self.until.as_millisecond()).contains(&row.written)
    }

    /// Whether a row of its window was there when it was made.
    pub fn has_seen(&self, row: &Signed<'_>) -> bool {
        match &self.scope {
            Some(scope) => scope
                .runs
                .get(&row.run)
                .is_some_and(|last| row.written <= *last),
            None => row.run == NO_RUN,
        }
    }
}

pub fn rows_between(tenant: &TenantId, from: Timestamp, until: Option<Timestamp>) -> Range {
    let key = |time| Id::first_at(time).bytes().to_vec();
    Range {
        start: key(from),
        end: until.map(key),
        ..layout::audit(tenant).all()
    }
}

/// The newest seal. Its number is zero if there is none.
pub async fn last(reader: &Reader<'_>, tenant: &TenantId) -> Result<Seal> {
    let newest = reader
        .advance(&mut layout::seals(tenant).all().reversed(), 1)
        .await?
        .entries
        .pop();
    newest.map_or(Ok(Seal::default()), |(_, item)| Seal::decode(&item.body))
}

/// Where the next seal starts. If the last one ends in the future, a clock was ahead, and rows have since been written
/// into sealed windows. Those windows are then sealed once more.
async fn next_start(
    reader: &Reader<'_>,
    tenant: &TenantId,
    last: &Seal,
    now: Timestamp,
) -> Result<Timestamp> {
    let mut start = last.until;
    if start <= now + CLOCK_SKEW {
        return Ok(start);
    }
    let mut seals = layout::seals(tenant).all().reversed();
    while !seals.is_empty() {
        for (_, item) in reader.advance(&mut seals, 50).await?.entries {
            let seal = Seal::decode(&item.body)?;
            if seal.until < now - UNNOTICED {
                return Ok(start);
            }
            start = start.min(seal.from);
        }
    }
    Ok(start)
}

/// Adds seals towards `until`. Gives the last seal, and whether no earlier row is left unsealed.
pub async fn extend(
    instance: &Instance,
    tenant: &TenantId,
    mut until: Timestamp,
    pause: Timestamp,
) -> Result<(Seal, bool)> {
    let (reader, keyring) = (instance.reader(), instance.keyring());
    let mut last = last(&reader, tenant).await?;
    let mut from = next_start(&reader, tenant, &last, instance.now()).await?;
    until = Timestamp::from_millisecond(until.as_millisecond()).unwrap_or(until);

    let (mut range, mut is_complete) =
        (rows_between(tenant, from - LONGEST_CALL, Some(until)), true);
    let mut seconds: BTreeMap<i64, Gathered> = BTreeMap::new();
    while !range.is_empty() && is_complete {
        let entries = reader.advance(&mut range, 2000).await?.entries;
        // A forged row is left out, so that a seal never vouches for it.
        let genuine = entries.iter().filter_map(|(sort, item)| {
            Some((sort, Signed::genuine(&keyring, tenant, sort, &item.body)?))
        });
        for (sort, row) in genuine.filter(|(_, row)| {
            (from.as_millisecond()..until.as_millisecond()).contains(&row.written)
        }) {
            seconds
                .entry(row.written.div_euclid(1000))
                .or_default()
                .add(Tally::of(sort, &row), [(row.run, row.written)]);
        }
        let reached = entries
            .last()
            .and_then(|(sort, _)| Id::ending(sort))
            .map_or(0, |id| id.time().as_second());
        if !range.is_empty()
            && instance.now() > pause
            && seconds
                .first_key_value()
                .is_some_and(|(first, _)| *first < reached)
        {
            seconds.retain(|second, _| *second < reached);
            (until, is_complete) = (Timestamp::from_second(reached).unwrap_or(until), false);
        }
    }

    let mut gathered = Gathered::default();
    let mut seconds = seconds.into_iter().peekable();
    while let Some((second, of_second)) = seconds.next() {
        gathered.add(of_second.rows, of_second.runs);
        let end = match seconds.peek() {
            Some(_) if !gathered.is_full() => continue,
            Some(_) => Timestamp::from_second(second + 1).unwrap_or(until),
            None => until,
        };
        let Gathered { rows, runs } = std::mem::take(&mut gathered);
        last = Seal {
            number: last.number + 1,
            from,
            until: end,
            rows,
            previous: last.hash,
            hash: String::new(),
            scope: Some(Scope {
                data_key: keyring.data_key,
                runs,
            }),
        };
        from = end;
        last.hash = last.signature(&keyring, tenant)?;
        let mut transaction = Transaction::default();
        transaction.put(
            layout::seals(tenant).key(last.number.to_be_bytes()),
            Expect::Absent,
            &last,
        )?;
        if !instance.lands(transaction).await? {
            return Err(
                Code::Unavailable.because("The trail is being sealed elsewhere. Try again.")
            );
        }
        // The log is the copy outside the table, which shows if the newest seals are cut off.
        tracing::info!(%tenant, seal = last.number, until = %last.until, hash = last.hash, "sealed the audit trail");
    }
    Ok((last, is_complete))
}
