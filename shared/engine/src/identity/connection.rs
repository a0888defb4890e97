//! A client that a person has let act for them. It is stored in their account, so a call needs no further read.

use super::rotation::{CODE_SERIAL, EarlierTokens};
use crate::outbound::is_loopback;
use aura_types::{Id, Name, limits};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Connection {
    pub id: Id,
    pub name: Name,
    pub redirects_to: Name,
    pub read_only: bool,
    /// The number of its newest refresh token, which is unused.
    #[serde(rename = "turn")]
    pub serial: u32,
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
        let life = if self.serial == CODE_SERIAL {
            limits::CODE_LIFE
        } else {
            limits::REFRESH_LIFE
        };
        now < self.renewed_at + life
    }

    /// Many clients register anew each time, on a new loopback port, so their ids alone cannot tell.
    pub fn has_same_client(&self, other: &Self) -> bool {
        let has_same_id = self.client.is_some() && self.client == other.client;
        let has_same_redirect =
            self.redirects_to == other.redirects_to || (self.is_local() && other.is_local());
        has_same_id || (self.name == other.name && has_same_redirect)
    }

    fn is_local(&self) -> bool {
        Url::parse(&self.redirects_to).is_ok_and(|url| url.host_str().is_some_and(is_loopback))
    }
}
