//! Keeps when an API token was last used, and holds it to its `max_writes`.

use aura_engine::access::Access;
use aura_engine::identity::Caller;
use aura_engine::instance::Instance;
use aura_store::codec::Stored;
use aura_store::{Expect, Transaction, layout};
use aura_types::{Code, Id, Result};
use jiff::{SignedDuration, Timestamp};
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};

/// How stale a token's time of last use may be. Storing it on every call would make one hot item.
const USE_NOTED_EVERY: SignedDuration = SignedDuration::from_mins(5);
const CACHED_TOKENS: usize = 10_000;
const HOUR: SignedDuration = SignedDuration::from_hours(1);

/// When this instance last stored that each token was used.
struct NotedUses(Cache<Id, Timestamp>);

impl Default for NotedUses {
    fn default() -> Self {
        Self(Cache::new(CACHED_TOKENS))
    }
}

/// Stores that the caller's API token was used, unless they have none or this instance has just done so.
pub async fn note_use(instance: &Instance, caller: &Caller) -> Result<()> {
    let Some(token) = caller.credential.api_token() else {
        return Ok(());
    };
    let now = instance.now();
    let noted = instance.state::<NotedUses>();
    if noted
        .0
        .get(&token.id)
        .is_some_and(|last| now < last + USE_NOTED_EVERY)
    {
        return Ok(());
    }
    noted.0.insert(token.id, now);
    let mut transaction = Transaction::default();
    transaction.put_until(
        layout::token_use(&caller.tenant, token.id),
        Expect::Anything,
        &now,
        token.expires_at,
    )?;
    instance.lands(transaction).await?;
    Ok(())
}

/// A token's writes in each minute of the last hour, oldest first: the time of the latest, and how many there were.
#[derive(Default, Serialize, Deserialize)]
struct RecentWrites(Vec<(Timestamp, u64)>);

impl Stored for RecentWrites {}

impl RecentWrites {
    fn count(&self) -> u64 {
        self.0.iter().map(|(_, writes)| writes).sum()
    }

    fn minutes_until_at_most(&self, most: u64, now: Timestamp) -> i64 {
        let mut left = self.count();
        for (latest, writes) in &self.0 {
            left -= writes;
            if left <= most {
                return (*latest + HOUR).duration_since(now).as_mins() + 1;
            }
        }
        HOUR.as_mins()
    }

    fn add(&mut self, count: u64, now: Timestamp) {
        let minute = |time: Timestamp| time.as_second() / 60;
        match self.0.last_mut() {
            Some((latest, writes)) if minute(*latest) >= minute(now) => {
                *latest = now.max(*latest);
                *writes += count;
            }
            _ => self.0.push((now, count)),
        }
    }
}

/// Counts a write against the caller's token in that write's own commit, so that racing calls cannot pass the limit.
///
/// A batch counts as its `writes`, which are the commands that it runs. So does its undo.
pub async fn count_writes(
    access: &Access<'_>,
    writes: u64,
    transaction: &mut Transaction,
) -> Result<()> {
    let Some(token) = access.caller().credential.api_token() else {
        return Ok(());
    };
    let Some(most) = token.max_writes else {
        return Ok(());
    };
    if access.tool().traits().is_unmetered {
        return Ok(());
    }
    let key = layout::token_writes(access.tenant(), token.id);
    let now = access.now();
    let (recent, stamp) = access
        .reader()
        .load::<RecentWrites>(key.clone())
        .await?
        .unzip();
    let mut recent = recent.unwrap_or_default();
    recent.0.retain(|(latest, _)| *latest + HOUR > now);
    if writes > most {
        return Err(Code::TooLarge.because(format!(
            "This token may write {most} times an hour, and the batch would write {writes} times. Split it."
        )));
    }
    if recent.count() + writes > most {
        let wait = recent.minutes_until_at_most(most - writes, now);
        let what = if writes > 1 {
            format!("{writes} times")
        } else {
            "again".into()
        };
        return Err(Code::RateLimited.because(format!(
            "This token may write {most} times an hour. It can write {what} in {wait} minutes."
        )));
    }
    recent.add(writes, now);
    transaction.put_until(key, Expect::unchanged(stamp), &recent, now + HOUR)?;
    Ok(())
}
