//! Exchanges a code or a refresh token for new tokens, and revokes them.

use super::{READ, WRITE, consent};
use crate::account::{Account, amend::Amendment, token};
use crate::keyring::{Secret, Ticket};
use crate::pipeline::Door;
use crate::store::codec::{Encoding, Stored};
use crate::{Aura, Code, Error, Id, Result, TenantId, limits};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The form of `/oauth/token`.
#[derive(Deserialize)]
pub struct Grant {
    pub grant_type: String,
    client_id: Option<String>,
    code: Option<Secret>,
    code_verifier: Option<Secret>,
    redirect_uri: Option<String>,
    refresh_token: Option<Secret>,
    resource: Option<String>,
}

#[derive(Serialize)]
pub struct Tokens {
    access_token: Secret,
    token_type: &'static str,
    expires_in: i64,
    refresh_token: Secret,
    scope: String,
}

/// A code, or a refresh token.
#[derive(Serialize, Deserialize)]
pub(super) struct Pass {
    pub tenant: TenantId,
    pub account: Id,
    pub generation: u32,
    pub connection: Id,
    pub turn: u32,
    pub client: [u8; 32],
    pub audience: String,
    /// Only a code has one.
    pub verification: Option<Verification>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Verification {
    pub challenge: String,
    pub redirect: [u8; 32],
}

impl Stored for Pass {
    const ENCODING: Encoding = Encoding::Postcard;
}

impl Ticket for Pass {
    const KIND: &str = "pass";
}

fn refused(reason: &str) -> Error {
    Code::Unauthenticated.because(reason)
}

impl Pass {
    pub fn digest(text: &str) -> [u8; 32] {
        Sha256::digest(text).into()
    }

    /// The pass in `grant`, if whoever sent it is the client that it was given to.
    fn proven(aura: &Aura, grant: &Grant, base_url: &str) -> Result<Self> {
        let is_code = grant.grant_type == "authorization_code";
        let (name, given) = if is_code { ("code", &grant.code) } else { ("refresh_token", &grant.refresh_token) };
        let given = given.as_ref().ok_or_else(|| Error::invalid(format!("`{name}` is missing.")))?;
        let pass = Self::open(&aura.keyring(), given.expose()).filter(|pass| pass.verification.is_some() == is_code);
        let pass = pass.filter(|pass| pass.audience == Door::Mcp.url(base_url));
        let pass = pass.ok_or_else(|| refused(&format!("The `{name}` is not one that this server gave.")))?;
        consent::require_resource(grant.resource.as_deref(), base_url)?;
        if grant.client_id.as_deref().is_some_and(|id| Self::digest(id) != pass.client) {
            return Err(refused("It was given to another client."));
        }
        if let Some(Verification { challenge, redirect }) = &pass.verification {
            let verifier = grant.code_verifier.as_ref().map_or("", Secret::expose);
            if BASE64_URL_SAFE_NO_PAD.encode(Self::digest(verifier)) != *challenge {
                return Err(refused("The `code_verifier` does not match the challenge."));
            }
            if grant.redirect_uri.as_deref().is_some_and(|uri| Self::digest(uri) != *redirect) {
                return Err(refused("The code was sent to another `redirect_uri`."));
            }
        }
        Ok(pass)
    }

    fn amendment<'a>(&'a self, client: Option<&'a str>) -> Amendment<'a> {
        Amendment { tenant: &self.tenant, account: self.account, credential: self.connection, client }
    }
}

impl Aura {
    pub async fn exchange(&self, grant: &Grant, base_url: &str, client: Option<&str>) -> Result<Tokens> {
        let (pass, id) = (Pass::proven(self, grant, base_url)?, self.ids.next());
        let advance = |account: &mut Account| {
            let is_honoured = account.honours(pass.generation);
            let connection = account.connections.iter_mut().find(|it| it.id == pass.connection && is_honoured);
            let connection = connection.ok_or_else(|| refused("The connection was revoked. Sign in again."))?;
            if connection.turn != pass.turn {
                account.disconnect(pass.connection);
                return Ok(None);
            }
            if !connection.is_live(id.time()) {
                return Err(refused("It has expired. Sign in again."));
            }
            (connection.turn, connection.renewed_at) = (pass.turn + 1, id.time());
            Ok(Some(connection.read_only))
        };
        let (account, read_only) = pass.amendment(client).commit(self, id, "oauth.token", advance).await?;
        let replayed = || refused("It was used before, so the connection has been revoked. Sign in again.");
        let read_only = read_only.ok_or_else(replayed)?;
        let audience = Some(pass.audience.clone());
        let access = token::issue(self, &pass.tenant, &account, pass.connection, limits::ACCESS_LIFE, audience)?;
        Ok(Tokens {
            access_token: access.token,
            token_type: "Bearer",
            expires_in: limits::ACCESS_LIFE.as_secs(),
            refresh_token: Pass { turn: pass.turn + 1, verification: None, ..pass }.seal(&self.keyring())?,
            scope: if read_only { READ.into() } else { format!("{READ} {WRITE}") },
        })
    }

    /// Ends the connection of a refresh token or an access token. By RFC 7009, an unknown token is no fault.
    pub async fn revoke(&self, token: &Secret, base_url: &str, client: Option<&str>) -> Result<()> {
        if let Some(pass) = Pass::open(&self.keyring(), token.expose()).filter(|pass| pass.verification.is_none()) {
            return self.disconnect(&pass.amendment(client)).await;
        }
        match self.session(token, Door::Mcp, base_url).await.map(|session| session.0) {
            Ok(caller) if !matches!(caller.credential, token::Credential::Client(_)) => Err(Code::PreconditionFailed
                .because("This token is not from OAuth. `aura tokens revoke` ends an API token, and a new password a sign-in.")),
            Ok(caller) => {
                let (account, credential) = (caller.id(), caller.credential.id());
                self.disconnect(&Amendment { tenant: &caller.tenant, account, credential, client }).await
            }
            Err(error) if error.code == Code::Unauthenticated => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn disconnect(&self, amendment: &Amendment<'_>) -> Result<()> {
        let disconnect = |account: &mut Account| {
            account.connection(amendment.credential).ok_or_else(token::unknown)?;
            account.disconnect(amendment.credential);
            Ok(())
        };
        match amendment.commit(self, self.ids.next(), "oauth.revoke", disconnect).await {
            Err(error) if error.code != Code::Unauthenticated => Err(error),
            _ => Ok(()),
        }
    }
}
