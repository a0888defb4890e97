//! A client that a person has let act for them. It is stored in their account, so a call needs no further read.

use super::client::is_loopback;
use super::rotation::{CODE_TURN, EarlierTokens};
use crate::account::Account;
use crate::audit::Change;
use crate::pipeline::{Access, Outcome, Output, Plan};
use crate::value::{Json, Value};
use crate::{Code, Id, Name, Result, limits};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Connection {
    pub id: Id,
    pub name: Name,
    pub redirects_to: Name,
    pub read_only: bool,
    /// The number of its newest refresh token, which is unused.
    pub turn: u32,
    pub renewed_at: Timestamp,
    #[serde(default)]
    pub earlier: EarlierTokens,
    /// The digest of the client's id.
    #[serde(default)]
    pub client: Option<String>,
    /// Whether the client must give its secret to get tokens.
    #[serde(default)]
    pub needs_secret: bool,
}

impl Connection {
    pub fn is_live(&self, now: Timestamp) -> bool {
        now < self.renewed_at + if self.turn == CODE_TURN { limits::CODE_LIFE } else { limits::REFRESH_LIFE }
    }

    /// Many clients register anew each time, on a new loopback port, so their ids alone cannot tell.
    pub(super) fn has_same_client(&self, other: &Self) -> bool {
        let has_same_id = self.client.is_some() && self.client == other.client;
        let has_same_redirect = self.redirects_to == other.redirects_to || (self.is_local() && other.is_local());
        has_same_id || (self.name == other.name && has_same_redirect)
    }

    fn is_local(&self) -> bool {
        Url::parse(&self.redirects_to).is_ok_and(|url| is_loopback(&url))
    }

    fn shown(&self) -> Json {
        let Self { id, name, redirects_to, read_only, renewed_at, .. } = self;
        json!({ "id": id, "name": name, "redirects_to": redirects_to, "read_only": read_only, "created_at": id.time(), "renewed_at": renewed_at })
    }
}

pub fn list(access: &Access<'_>) -> Result<Plan> {
    let live = access.caller.account.connections.iter().filter(|connection| connection.is_live(access.now()));
    let rows: Vec<_> = live.map(Connection::shown).collect();
    Output::new(format!("{} clients.", rows.len())).with("rows", &rows).map(Plan::answering)
}

pub async fn revoke(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let connection = arguments.get("id").id().and_then(|id| access.caller.account.connection(id));
    let connection = connection.ok_or_else(|| Code::NotFound.because("No client of yours has this id."))?;
    access.caller.credential.permit_revoking(connection.id)?;
    let transaction = Account::change_own(access, |account| {
        account.disconnect(connection.id);
        Ok(())
    });
    Ok(Plan {
        transaction: transaction.await?,
        changes: vec![Change::between("aura.client", connection.id, Some(&connection.shown()), None)],
        ..Plan::writing(Outcome::plain("Revoked the client.".into(), "client", &connection.shown()))
    })
}
