//! Exchanges a password for a token or a console sign-in, ends a sign-in, and changes a password.

use super::amend::Amendment;
use super::copies::PasswordChange;
use super::{Account, Token, password, token};
use crate::audit::{self, Actor, Row};
use crate::keyring::Secret;
use crate::pipeline::{Door, Session};
use crate::{Aura, Code, Result, TenantId, limits};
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
        // The token's id is that of this row, so the trail shows when each credential was made.
        let (account, id) = (self.authenticate(login).await?, self.ids.next());
        audit::record(self, &Row::new(id, Actor::new(&login.tenant, &account, id, client), "auth.login")).await?;
        token::issue(self, &login.tenant, &account, id, life, None)
    }

    /// Gives the value of the console's cookie.
    pub async fn enter_console(&self, login: &Login, base_url: &str, client: Option<&str>) -> Result<Token> {
        let (account, id) = (self.authenticate(login).await?, self.ids.next());
        let enter = |account: &mut Account| {
            account.browsers.insert(0, id);
            account.browsers.truncate(limits::BROWSERS);
            Ok(())
        };
        let amendment = Amendment { tenant: &login.tenant, account: account.id, credential: id, client };
        amendment.commit(self, id, "auth.login", enter).await?;
        token::issue(self, &login.tenant, &account, id, limits::CONSOLE_LIFE, Some(Door::Console.url(base_url)))
    }

    pub async fn leave_console(&self, session: &Session) -> Result<()> {
        let leave = |account: &mut Account| {
            account.browsers.retain(|id| *id != session.0.credential.id());
            Ok(())
        };
        Amendment::in_person(session)?.commit(self, self.ids.next(), "auth.logout", leave).await.map(drop)
    }

    /// Ends every sign-in of the account, this one too. Gives the tenants in which the password changed.
    pub async fn change_password(&self, session: &Session, current: &Secret, new: &Secret) -> Result<Vec<TenantId>> {
        let amendment = &Amendment::in_person(session)?;
        password::confirm(self, &session.0, current).await?;
        let hash = &self.hasher.hash(new).await?;
        let change = PasswordChange { amendment, account: &session.0.account, hash, code: "auth.password.change" };
        change.commit(self, self.ids.next(), |_| Ok(())).await
    }

    /// Sets an account's password with no proof. No door leads here: only the operator does.
    pub async fn restore_password(&self, login: &Login) -> Result<()> {
        let (account, _) = Account::named(&self.reader(), &login.tenant, &login.email).await?;
        let id = self.ids.next();
        let amendment = &Amendment { tenant: &login.tenant, account: account.id, credential: id, client: None };
        let hash = &self.hasher.hash(&login.password).await?;
        let change = PasswordChange { amendment, account: &account, hash, code: "instance.password.restore" };
        change.commit(self, id, |_| Ok(())).await?;
        Ok(())
    }

    async fn authenticate(&self, Login { tenant, email, password }: &Login) -> Result<Account> {
        let _permit = self.hasher.admit_sign_in(tenant).await?;
        let reader = self.reader();
        let account = Account::with_email(&reader, tenant, email).await?.map(|(account, _)| account);
        let account = account.filter(|account| !account.disabled);
        let right = password::matches(self, tenant, email, account.as_ref(), password).await;
        if !matches!(right, Ok(true)) {
            // What was typed as an email may be a password, so only a real account's is logged.
            tracing::warn!(%tenant, account = account.as_ref().map(|account| &*account.email), "a sign-in failed");
        }
        let right = right?;
        let wrong =
            || Code::Unauthenticated.because("The tenant, email or password is wrong, or the account is disabled.");
        let account = account.filter(|_| right).ok_or_else(wrong)?;
        if !account.verified {
            let (catalog, _) = crate::apply::current(self, tenant).await?;
            account.admit(&catalog)?;
        }
        Ok(account)
    }
}
