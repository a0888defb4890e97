//! Administers a tenant's accounts.

use super::{Account, Caller, Link, Purpose, vaults};
use crate::audit::Change;
use crate::catalog::{Risk, own};
use crate::pipeline::{Access, Basis, Outcome, Plan};
use crate::query::Pager;
use crate::store::{Expect, Transaction, layout};
use crate::value::Value;
use crate::{Code, Name, Result};
use serde_json::json;
use std::sync::Arc;

pub const MODEL: &str = "aura.user";
pub const INVITATION: &str = "aura.invitation";

pub async fn create(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let hash = access.aura.hasher.hash(&arguments.get("password").text().unwrap_or_default().into()).await?;
    add(access, arguments, hash).map(|(plan, _)| plan)
}

pub async fn invite(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let aura = access.aura;
    let email = arguments.get("email").text().unwrap_or_default();
    let mut note = "";
    let (mut plan, account) = match Account::with_email(access.reader, access.tenant(), email).await? {
        Some((before, _)) if before.is_invited() => {
            let (plan, after) = invite_again(access, arguments).await?;
            if after.vaults.len() < before.vaults.len() {
                note = " They have lost their vault memberships, which each vault's manager can give again.";
            }
            (plan, after)
        }
        _ => add(access, arguments, String::new())?,
    };
    let link = Link::new(aura, Purpose::Invitation, access.tenant(), &account);
    let outcome = |summary| Outcome::plain(summary, "user", &account.shown(access.catalog()));
    if aura.sends_mail() {
        plan.letter = Some(link.letter(aura, &access.call.base_url)?);
        // This is stored before the mail leaves, so it cannot tell what came of it.
        plan.outcome = Some(outcome(format!("Invited {}.", account.email)));
    } else {
        let summary = format!("No mail server is set, so give {} this link yourself.{note}", account.email);
        plan.outcome = Some(outcome(summary).with_secret("link", link.url(aura, &access.call.base_url)?));
    }
    Ok(plan)
}

/// Replaces the link and the roles of someone who has not accepted yet.
///
/// With no mail server the caller gets the link, and could use it. The account then leaves its vaults, as managing
/// users opens none.
async fn invite_again(access: &Access<'_>, arguments: &Value) -> Result<(Plan, Account)> {
    let roles = grantable(access.caller, arguments.get("roles"))?;
    let mut left = Vec::new();
    let renew = |account: &mut Account| {
        account.roles = roles;
        account.roles_as_of = access.catalog().version;
        account.disabled = false;
        account.end_sign_ins();
        if !access.aura.sends_mail() {
            left.extend(std::mem::take(&mut account.vaults).into_keys());
        }
    };
    let (mut plan, account) = amended(access, arguments, renew).await?;
    vaults::drop_member(access, &left, &account.email, &mut plan.transaction).await?;
    let before = json!({ "earlier_link": "valid", "vault_memberships": left.len() });
    let after = json!({ "earlier_link": "replaced", "vault_memberships": 0 });
    plan.changes.push(Change::between(INVITATION, &account.email, Some(&before), Some(&after)));
    Ok((plan, account))
}

fn add(access: &Access<'_>, arguments: &Value, hash: String) -> Result<(Plan, Account)> {
    let roles = grantable(access.caller, arguments.get("roles"))?;
    let account = Account::new(access.aura.ids.next(), arguments.get("email").text().unwrap_or_default(), hash, roles);
    let account = Account { roles_as_of: access.catalog().version, ..account };
    let (mut transaction, shown) = (Transaction::default(), account.shown(access.catalog()));
    account.insert(&mut transaction, access.tenant())?;
    let outcome = Outcome::plain(format!("Created the account {}.", account.email), "user", &shown);
    let changes = vec![Change::between(MODEL, account.id, None, Some(&shown))];
    Ok((Plan { transaction, changes, ..Plan::writing(outcome) }, account))
}

pub async fn set_roles(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let roles = grantable(access.caller, arguments.get("roles"))?;
    change(access, arguments, |account| (account.roles, account.roles_as_of) = (roles, access.catalog().version)).await
}

pub async fn disable(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    change(access, arguments, |account| {
        (account.disabled, account.tokens) = (true, Vec::new());
        account.end_sign_ins();
    })
    .await
}

pub async fn enable(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let mut was_disabled = false;
    let enable = |account: &mut Account| was_disabled = std::mem::take(&mut account.disabled);
    let (mut plan, account) = amended(access, arguments, enable).await?;
    if was_disabled && !account.vaults.is_empty() {
        let before = json!({ "usable_vault_memberships": 0 });
        let after = json!({ "usable_vault_memberships": account.vaults.len() });
        plan.changes.push(Change::between(MODEL, account.id, Some(&before), Some(&after)));
    }
    Ok(plan)
}

pub async fn list(access: &Access<'_>) -> Result<Plan> {
    let mut pager = Pager::new(access, layout::accounts(access.tenant()).all())?;
    while let Some(account) = pager.next::<Account>().await? {
        pager.keep(&account.shown(access.catalog()))?;
    }
    pager.finish()
}

/// The named roles. Nobody grants a permission that they lack.
fn grantable(caller: &Caller, names: &Value) -> Result<Vec<Name>> {
    let mut roles = Vec::new();
    for name in names.texts() {
        let role = caller.catalog.role(name, false)?;
        caller.require(format_args!("Granting the role `{name}`"), &role.permissions)?;
        roles.extend((!roles.contains(&role.code)).then(|| role.code.clone()));
    }
    Ok(roles)
}

async fn change(access: &Access<'_>, arguments: &Value, edit: impl FnOnce(&mut Account)) -> Result<Plan> {
    amended(access, arguments, edit).await.map(|(plan, _)| plan)
}

async fn amended(access: &Access<'_>, arguments: &Value, edit: impl FnOnce(&mut Account)) -> Result<(Plan, Account)> {
    let (caller, email) = (access.caller, arguments.get("email").text().unwrap_or_default());
    let (before, stamp) = Account::named(access.reader, access.tenant(), email).await?;
    caller.require("Changing this account", before.roles(&caller.catalog).flat_map(|role| &role.permissions))?;
    if before.instance_admin && !caller.account.instance_admin {
        return Err(Code::Forbidden.because("Only the instance admin can change the instance admin's account."));
    }

    let mut after = Account { version: before.version + 1, ..before.clone() };
    edit(&mut after);
    let afterwards = Caller { account: Arc::new(after.clone()), ..caller.clone() };
    if after.id == caller.id() && (after.disabled || !afterwards.holds(&own::USER_MANAGE)) {
        return Err(Code::PreconditionFailed.because("That would lock you out. Have another admin do it."));
    }
    let widens =
        after.roles(&caller.catalog).any(|role| before.roles(&caller.catalog).all(|held| held.code != role.code));
    let mut transaction = Transaction::default();
    transaction.put(layout::account(access.tenant(), after.id), Expect::Stamp(stamp), &after)?;
    // Two admins who remove each other at once must not both succeed.
    Account::guard_caller(access, &mut transaction).await?;
    let plan = Plan {
        transaction,
        risk: if widens { Risk::L3 } else { Risk::L1 },
        basis: vec![Basis { name: format!("the account {}", before.email), version: before.version }],
        changes: vec![Change::between(
            MODEL,
            after.id,
            Some(&before.shown(access.catalog())),
            Some(&after.shown(access.catalog())),
        )],
        ..Plan::writing(Outcome::plain(
            format!("Updated the account {}.", after.email),
            "user",
            &after.shown(access.catalog()),
        ))
    };
    Ok((plan, after))
}
