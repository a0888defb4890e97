//! Exchanges a password for a token or a console sign-in, ends a sign-in, and changes a password.

use super::copies::PasswordChange;
use super::password;
use aura_engine::amendment::Amendment;
use aura_engine::app;
use aura_engine::call::Door;
use aura_engine::identity::{Account, Caller, Token, token};
use aura_engine::instance::Instance;
use aura_engine::keyring::Secret;
use aura_engine::trail::{Actor, Row, record};
use aura_types::{Code, Result, TenantId, limits};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    pub tenant: TenantId,
    pub email: String,
    pub password: Secret,
}

pub async fn login(
    instance: &Instance,
    login: &Login,
    life: SignedDuration,
    client: Option<&str>,
) -> Result<Token> {
    let account = authenticate(instance, login).await?;
    // The token's id is that of this row, so the trail shows when each credential was made.
    let id = instance.next_call_id();
    let actor = Actor::new(&login.tenant, &account, *id, client);
    record(instance, &Row::new(id, actor, "auth.login")).await?;
    token::issue(instance, &login.tenant, &account, *id, life, None)
}

/// Gives the value of the console's cookie.
pub async fn enter_console(
    instance: &Instance,
    login: &Login,
    base_url: &str,
    client: Option<&str>,
) -> Result<Token> {
    let account = authenticate(instance, login).await?;
    let id = instance.next_call_id();
    let enter = |account: &mut Account| {
        account.browsers.insert(0, *id);
        account.browsers.truncate(limits::BROWSERS);
        Ok(())
    };
    let amendment = Amendment {
        tenant: &login.tenant,
        account: account.id,
        credential: *id,
        client,
    };
    amendment.commit(instance, id, "auth.login", enter).await?;
    token::issue(
        instance,
        &login.tenant,
        &account,
        *id,
        limits::CONSOLE_LIFE,
        Some(Door::Console.url(base_url)),
    )
}

pub async fn leave_console(instance: &Instance, caller: &Caller) -> Result<()> {
    let leave = |account: &mut Account| {
        account.browsers.retain(|id| *id != caller.credential.id());
        Ok(())
    };
    Amendment::in_person(caller)?
        .commit(instance, instance.next_call_id(), "auth.logout", leave)
        .await?;
    Ok(())
}

/// Ends every sign-in of the account, this one too. Gives the tenants in which the password changed.
pub async fn change_password(
    instance: &Instance,
    caller: &Caller,
    current: &Secret,
    new: &Secret,
) -> Result<Vec<TenantId>> {
    let amendment = &Amendment::in_person(caller)?;
    password::confirm(instance, caller, current).await?;
    let hash = &password::hash(instance, new).await?;
    let change = PasswordChange {
        amendment,
        account: &caller.account,
        hash,
        code: "auth.password.change",
    };
    change
        .commit(instance, instance.next_call_id(), |_| Ok(()))
        .await
}

/// Sets an account's password with no proof. No door leads here: only the operator does.
pub async fn restore_password(instance: &Instance, login: &Login) -> Result<()> {
    let (account, _) = Account::named(&instance.reader(), &login.tenant, &login.email).await?;
    let id = instance.next_call_id();
    let amendment = &Amendment {
        tenant: &login.tenant,
        account: account.id,
        credential: *id,
        client: None,
    };
    let hash = &password::hash(instance, &login.password).await?;
    let change = PasswordChange {
        amendment,
        account: &account,
        hash,
        code: "instance.password.restore",
    };
    change.commit(instance, id, |_| Ok(())).await?;
    Ok(())
}

async fn authenticate(instance: &Instance, login: &Login) -> Result<Account> {
    let Login {
        tenant,
        email,
        password,
    } = login;
    let _permit = password::admit_sign_in(instance, tenant).await?;
    let reader = instance.reader();
    let account = Account::with_email(&reader, tenant, email)
        .await?
        .map(|(account, _)| account);
    let account = account.filter(|account| !account.disabled);
    let right = password::matches(instance, tenant, email, account.as_ref(), password).await;
    if !matches!(right, Ok(true)) {
        // What was typed as an email may be a password, so only a real account's is logged.
        tracing::warn!(%tenant, account = account.as_ref().map(|account| &*account.email), "a sign-in failed");
    }
    let is_right = right?;
    let account = match account {
        Some(account) if is_right => account,
        _ => {
            return Err(Code::Unauthenticated
                .because("The tenant, email or password is wrong, or the account is disabled."));
        }
    };
    if !account.verified {
        let (catalog, _) = app::current(instance, tenant).await?;
        account.admit(&catalog)?;
    }
    Ok(account)
}
