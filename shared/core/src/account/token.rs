//! Bearer tokens. A sign-in's is a JWT, and an API token is random. Each names an account and its tenant, and
//! carries no permissions.

use super::Account;
use super::api_tokens::ApiToken;
use crate::keyring::Secret;
use crate::{Aura, Code, Error, Id, Result, TenantId};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, Header, Validation};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

#[derive(Debug, Serialize, Deserialize)]
pub struct Token {
    pub token: Secret,
    pub expires_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: Id,
    #[serde(rename = "tenantId")]
    tenant: TenantId,
    jti: Id,
    #[serde(rename = "gen")]
    generation: u32,
    iat: i64,
    exp: i64,
}

const API_PREFIX: &str = "aura_";

/// Whose a token says it is. Only the account can tell whether it still stands.
pub struct Bearer {
    pub tenant: TenantId,
    pub account: Id,
    proof: Proof,
}

enum Proof {
    SignIn { id: Id, generation: u32 },
    Api(blake3::Hash),
}

/// The token behind a call.
#[derive(Clone)]
pub struct Credential {
    pub id: Id,
    pub token: Option<ApiToken>,
}

impl Bearer {
    pub fn credential(&self, account: &Account, now: Timestamp) -> Result<Credential> {
        match &self.proof {
            Proof::SignIn { id, generation } if account.honours(*generation) => Ok(Credential { id: *id, token: None }),
            Proof::SignIn { .. } => {
                Err(Code::Unauthenticated.because("The account is disabled, or this sign-in was ended. Sign in again."))
            }
            Proof::Api(hash) => {
                match account.tokens.iter().find(|token| token.hash.parse().is_ok_and(|own: blake3::Hash| own == *hash))
                {
                    Some(token) if now >= token.expires_at => {
                        Err(Code::Unauthenticated.because("The API token has expired."))
                    }
                    Some(token) if !account.disabled => Ok(Credential { id: token.id, token: Some(token.clone()) }),
                    _ => Err(unknown()),
                }
            }
        }
    }
}

pub fn unknown() -> Error {
    Code::Unauthenticated.because("The token is not valid, or has been revoked. Sign in to get one.")
}

/// The prefix, then the account, 32 random characters and the tenant, encoded.
pub fn mint_api(tenant: &TenantId, account: Id) -> Result<Secret> {
    let random = Secret::random(24)?;
    let parts = [account.bytes().as_slice(), random.expose().as_bytes(), tenant.as_str().as_bytes()];
    Ok(format!("{API_PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(parts.concat())).into())
}

pub fn hash(token: &Secret) -> blake3::Hash {
    blake3::hash(token.expose().as_bytes())
}

fn read_api(token: &Secret, encoded: &str) -> Option<Bearer> {
    let parts = BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?;
    let tenant = str::from_utf8(parts.get(16 + 32..)?).ok()?.parse().ok()?;
    Some(Bearer { tenant, account: Id::ending(parts.get(..16)?)?, proof: Proof::Api(hash(token)) })
}

pub fn issue(aura: &Aura, tenant: &TenantId, account: &Account, id: Id, life: SignedDuration) -> Result<Token> {
    let (iat, exp) = (id.time().as_second(), id.time().as_second() + life.as_secs());
    let claims = Claims { sub: account.id, tenant: tenant.clone(), jti: id, generation: account.generation, iat, exp };
    let token = jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &aura.keyring().signing)
        .map_err(Error::internal)?;
    Ok(Token { token: token.into(), expires_at: Timestamp::from_second(exp).map_err(Error::internal)? })
}

pub fn verify(aura: &Aura, token: &Secret) -> Result<Bearer> {
    if let Some(encoded) = token.expose().strip_prefix(API_PREFIX) {
        return read_api(token, encoded).ok_or_else(unknown);
    }
    // Expiry is tested below, against Aura's own clock.
    static SIGNATURE_ONLY: LazyLock<Validation> = LazyLock::new(|| {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.validate_exp = false;
        validation
    });
    let decode = |key| jsonwebtoken::decode::<Claims>(token.expose(), key, &SIGNATURE_ONLY).ok();
    let Claims { sub, tenant, jti, generation, exp, .. } =
        aura.keyring().verifying.iter().find_map(decode).ok_or_else(unknown)?.claims;
    if exp <= aura.clock.now().as_second() {
        return Err(Code::Unauthenticated.because("The token has expired. Sign in again."));
    }
    Ok(Bearer { tenant, account: sub, proof: Proof::SignIn { id: jti, generation } })
}
