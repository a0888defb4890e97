//! Administers a tenant's accounts.

use super::{Account, Caller, Link, Purpose};
use crate::audit::Change;
use crate::catalog::{Risk, own};
use crate::pipeline::{Access, Basis, Outcome, Plan};
use crate::query::Pager;
use crate::store::{Expect, Transaction, layout};
use crate::value::Value;
use crate::{Code, Name, Result};
use std::sync::Arc;

pub const MODEL: &str = "aura.user";

pub async fn create(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let hash = access.aura.hasher.hash(&arguments.get("password").text().unwrap_or_default().into()).await?;
    add(access, arguments, hash).map(|(plan, _)| plan)
}

/// Inviting someone again, before they have accepted, replaces their link and their roles.
pub async fn invite(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (aura, base_url, email) =
        (access.aura, &access.call.base_url, arguments.get("email").text().unwrap_or_default());
    let (mut plan, account) = match Account::with_email(access.reader, access.tenant(), email).await? {
        Some((account, _)) if account.is_invited() => {
            let roles = grantable(access.caller, arguments.get("roles"))?;
            let renew = |account: &mut Account| {
                (account.roles, account.roles_as_of, account.disabled) = (roles, access.catalog().version, false);
                account.end_sign_ins();
            };
            let (mut plan, account) = amended(access, arguments, renew).await?;
            let [old, new] = ["valid", "replaced"].map(|state| serde_json::json!({ "earlier_link": state }));
            plan.changes.push(Change::between("aura.invitation", &account.email, Some(&old), Some(&new)));
            (plan, account)
        }
        _ => add(access, arguments, String::new())?,
    };
    let link = Link::new(aura, Purpose::Invitation, access.tenant(), &account);
    let outcome = |summary| Outcome::plain(summary, "user", &account.shown(access.catalog()));
    if aura.sends_mail() {
        plan.letter = Some(link.letter(aura, base_url)?);
        plan.outcome = Some(outcome(format!("Sent an invitation to {}.", account.email)));
    } else {
        let summary = format!("No mail server is set, so give {} this link yourself.", account.email);
        plan.outcome = Some(outcome(summary).with_secret("link", link.url(aura, base_url)?));
    }
    Ok(plan)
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
    change(access, arguments, |account| account.disabled = false).await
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
