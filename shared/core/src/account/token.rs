//! Sign-in tokens: JWTs that name an account and its tenant, and carry no permissions.

use super::Account;
use crate::keyring::Secret;
use crate::{Aura, Code, Error, Id, Result, TenantId};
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
pub struct Claims {
    pub sub: Id,
    #[serde(rename = "tenantId")]
    pub tenant: TenantId,
    pub jti: Id,
    #[serde(rename = "gen")]
    pub generation: u32,
    iat: i64,
    exp: i64,
}

pub fn issue(aura: &Aura, tenant: &TenantId, account: &Account, id: Id, life: SignedDuration) -> Result<Token> {
    let (iat, exp) = (id.time().as_second(), id.time().as_second() + life.as_secs());
    let claims = Claims { sub: account.id, tenant: tenant.clone(), jti: id, generation: account.generation, iat, exp };
    let token = jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &aura.keyring().signing)
        .map_err(Error::internal)?;
    Ok(Token { token: token.into(), expires_at: Timestamp::from_second(exp).map_err(Error::internal)? })
}

pub fn verify(aura: &Aura, token: &Secret) -> Result<Claims> {
    // Expiry is tested below, against Aura's own clock.
    static SIGNATURE_ONLY: LazyLock<Validation> = LazyLock::new(|| {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.validate_exp = false;
        validation
    });
    let decode = |key| jsonwebtoken::decode::<Claims>(token.expose(), key, &SIGNATURE_ONLY).ok();
    match aura.keyring().verifying.iter().find_map(decode) {
        Some(token) if token.claims.exp > aura.clock.now().as_second() => Ok(token.claims),
        Some(_) => Err(Code::Unauthenticated.because("The token has expired. Sign in again.")),
        None => Err(Code::Unauthenticated.because("The token is not valid. Sign in to get one.")),
    }
}
