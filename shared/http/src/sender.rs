//! Who sent a request, for sharing out the server's room. It is looked up only once the room is short.

use crate::credentials::{bearer, session_cookie};
use aura_core::keyring::Secret;
use aura_core::pipeline::Door;
use aura_core::{Aura, Id};
use axum::http::HeaderMap;
use tokio::sync::OnceCell;

pub struct Sender<'a> {
    aura: &'a Aura,
    headers: &'a HeaderMap,
    path: &'a str,
    base_url: &'a str,
    party: OnceCell<Option<Id>>,
}

impl<'a> Sender<'a> {
    pub fn new(aura: &'a Aura, headers: &'a HeaderMap, path: &'a str, base_url: &'a str) -> Self {
        Self {
            aura,
            headers,
            path,
            base_url,
            party: OnceCell::new(),
        }
    }

    /// `None` for a stranger: anyone without a token that holds.
    pub async fn party(&self) -> Option<Id> {
        *self.party.get_or_init(|| Box::pin(self.look_up())).await
    }

    async fn look_up(&self) -> Option<Id> {
        let (door, token) = if self.path.starts_with("/console") {
            (Door::Console, Secret::from(session_cookie(self.headers)?))
        } else if self.path == "/mcp" {
            (Door::Mcp, Secret::from(bearer(self.headers)?))
        } else {
            (Door::Rest, Secret::from(bearer(self.headers)?))
        };
        let session = self.aura.session(&token, door, self.base_url).await.ok()?;
        Some(session.party())
    }
}
