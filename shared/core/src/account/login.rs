//! Exchanges a password for a token.

use super::{Account, Token, password, token};
use crate::audit::{self, Actor, Row};
use crate::keyring::Secret;
use crate::{Aura, Code, Result, TenantId};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    pub tenant: TenantId,
    pub email: String,
    pub password: Secret,
}

impl Aura {
    pub async fn login(&self, login: &Login, life: SignedDuration, client: Option<&str>) -> Result<Token> {
        let Login { tenant, email, password } = login;
        let account = Account::with_email(&self.reader(), tenant, email).await?.map(|(account, _)| account);
        let account = account.filter(|account| !account.disabled);
        let right = password::matches(self, tenant, email, account.as_ref(), password).await?;
        let Some(account) = account.filter(|_| right) else {
            return Err(
                Code::Unauthenticated.because("The tenant, email or password is wrong, or the account is disabled.")
            );
        };
        // The token's id is that of this row, so the trail shows when each credential was made.
        let id = self.ids.next();
        audit::record(self, &Row::new(id, Actor::new(tenant, &account, id, client), "auth.login")).await?;
        token::issue(self, tenant, &account, id, life)
    }
}
