//! API tokens: named, revocable credentials for agents, which can be limited to less than their owner may do.
//!
//! They are stored in their account, so checking one costs a call no further read.

use super::{Account, token};
use crate::audit::Change;
use crate::pipeline::{Access, Outcome, Output, Plan};
use crate::store::codec::Stored;
use crate::store::{Expect, Transaction, layout};
use crate::value::{Json, Value};
use crate::{Aura, Code, Id, Name, Result, TenantId, limits, suggest};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

const MODEL: &str = "aura.token";
/// How stale a token's time of last use may be. Storing it on every call would make one hot item.
const USE_NOTED_EVERY: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ApiToken {
    pub id: Id,
    pub name: Name,
    pub hash: String,
    pub expires_at: Timestamp,
    pub read_only: bool,
    /// In any one hour.
    pub max_writes: Option<u64>,
}

impl Stored for Timestamp {}

impl ApiToken {
    fn shown(&self) -> Json {
        let Self { id, name, expires_at, read_only, max_writes, .. } = self;
        json!({ "id": id, "name": name, "read_only": read_only, "max_writes": max_writes, "created_at": id.time(), "expires_at": expires_at })
    }

    /// Stores that it was used, unless this instance has just done so.
    pub async fn note_use(&self, aura: &Aura, tenant: &TenantId) -> Result<()> {
        let now = aura.clock.now();
        if aura.token_uses.get(&self.id).is_none_or(|noted| now >= noted + USE_NOTED_EVERY) {
            aura.token_uses.insert(self.id, now);
            let mut transaction = Transaction::default();
            transaction.put_until(layout::token_use(tenant, self.id), Expect::Anything, &now, self.expires_at)?;
            transaction.lands(&*aura.store).await?;
        }
        Ok(())
    }
}

pub async fn create(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let name = arguments.get("name").text().unwrap_or_default();
    let days = arguments.get("expires_in_days").count().unwrap_or(limits::API_TOKEN_DAYS);
    let secret = token::mint_api(access.tenant(), access.caller.id())?;
    let token = ApiToken {
        id: access.id,
        name: name.into(),
        hash: token::hash(&secret).to_string(),
        expires_at: access.now() + SignedDuration::from_hours(24 * days.cast_signed()),
        read_only: arguments.get("read_only").is_true(),
        max_writes: arguments.get("max_writes").count(),
    };
    let shown = token.shown();
    let transaction = Account::change_own(access, |Account { tokens, .. }| {
        tokens.retain(|other| other.expires_at > access.now());
        if tokens.iter().any(|other| other.name == name) {
            return Err(
                Code::Conflict.because("You have a token by this name. Revoke it first, or choose another name.")
            );
        }
        if tokens.len() >= limits::API_TOKENS {
            return Err(Code::TooLarge
                .because(format!("An account has at most {} tokens. Revoke one first.", limits::API_TOKENS)));
        }
        tokens.push(token);
        Ok(())
    });
    let outcome = Outcome::plain("Created the token. It is shown only once.".into(), "api_token", &shown)
        .with_secret("token", secret);
    let changes = vec![Change::between(MODEL, access.id, None, Some(&shown))];
    Ok(Plan { transaction: transaction.await?, changes, ..Plan::writing(outcome) })
}

pub async fn revoke(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (name, tokens) = (arguments.get("name").text().unwrap_or_default(), &access.caller.account.tokens);
    let unknown =
        || Code::NotFound.because(suggest::unknown("token", name, tokens.iter().map(|token| token.name.as_str())));
    let token = tokens.iter().find(|token| token.name == name).ok_or_else(unknown)?;
    access.caller.credential.permit_revoking(token.id)?;
    let transaction = Account::change_own(access, |Account { tokens, .. }| {
        tokens.retain(|other| other.id != token.id);
        Ok(())
    });
    let changes = vec![Change::between(MODEL, token.id, Some(&token.shown()), None)];
    Ok(Plan {
        transaction: transaction.await?,
        changes,
        ..Plan::writing(Outcome::plain("Revoked the token.".into(), "api_token", &token.shown()))
    })
}

pub async fn list(access: &Access<'_>) -> Result<Plan> {
    let tokens = &access.caller.account.tokens;
    let uses =
        access.reader.get(tokens.iter().map(|token| layout::token_use(access.tenant(), token.id)).collect()).await?;
    let mut rows = Vec::new();
    for (token, used) in tokens.iter().zip(uses) {
        let (mut row, used) = (token.shown(), used.map(|item| Timestamp::decode(&item.body)).transpose()?);
        row.as_object_mut().into_iter().for_each(|row| _ = row.insert("last_used_at".into(), json!(used)));
        rows.push(row);
    }
    Ok(Plan::answering(Output::new(format!("{} tokens.", rows.len())).with("rows", &rows)?))
}

/// A token's writes in each minute of the last hour.
#[derive(Default, Serialize, Deserialize)]
struct Spent(Vec<(Timestamp, u64)>);

impl Stored for Spent {}

/// Counts a write against the caller's token in that write's own commit, so that racing calls cannot pass the limit.
pub async fn spend(access: &Access<'_>, transaction: &mut Transaction) -> Result<()> {
    let counts = access.tool.builtin() != Some(crate::catalog::Builtin::RevokeToken);
    let Some((token, most)) =
        access.caller.credential.api_token().filter(|_| counts).and_then(|token| Some((token, token.max_writes?)))
    else {
        return Ok(());
    };
    let (key, now, hour) =
        (layout::token_writes(access.tenant(), token.id), access.now(), SignedDuration::from_hours(1));
    let (spent, stamp) = access.reader.load::<Spent>(key.clone()).await?.unzip();
    let Spent(mut minutes) = spent.unwrap_or_default();
    minutes.retain(|(latest, _)| *latest + hour > now);
    if minutes.iter().map(|(_, writes)| writes).sum::<u64>() >= most {
        let wait = minutes.first().map_or(60, |(oldest, _)| (*oldest + hour).duration_since(now).as_mins() + 1);
        return Err(Code::RateLimited
            .because(format!("This token may write {most} times an hour. It can write again in {wait} minutes.")));
    }
    match minutes.last_mut() {
        Some((latest, writes)) if latest.as_second() / 60 >= now.as_second() / 60 => {
            (*latest, *writes) = (now.max(*latest), *writes + 1)
        }
        _ => minutes.push((now, 1)),
    }
    transaction.put_until(key, Expect::unchanged(stamp), &Spent(minutes), now + hour).map(drop)
}
