//! Vaults: shared spaces inside a tenant, where each member has a role.
//!
//! A membership is stored in the vault and in the member's account, so a call learns of it with no further read.

use super::{Account, Caller, users};
use crate::audit::Change;
use crate::catalog::Grant;
use crate::catalog::{Risk, Role, own};
use crate::pipeline::{Access, Basis, Outcome, Output, Plan};
use crate::store::codec::Stored;
use crate::store::{Expect, Stamp, Transaction, layout};
use crate::value::{Json, Value};
use crate::{Code, Error, Id, Result, limits};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

const MODEL: &str = "aura.vault";

#[derive(Clone, Serialize, Deserialize)]
pub struct Vault {
    id: Id,
    name: String,
    /// By email.
    members: BTreeMap<String, Grant>,
    version: u64,
}

impl Stored for Vault {}

impl Vault {
    /// The vault that the call is in.
    async fn load(access: &Access<'_>) -> Result<(Self, Stamp)> {
        let id = access.caller.vault.ok_or_else(not_found)?;
        access.reader.load(layout::vault(access.tenant(), id)).await?.ok_or_else(not_found)
    }

    /// As one flat object, so that a change shows which member it was to.
    fn flat(&self) -> Json {
        let members = self.members.iter().map(|(email, grant)| (email.as_str(), json!(grant.role)));
        [("name", json!(self.name))].into_iter().chain(members).collect()
    }

    fn shown(&self) -> Json {
        let members: Vec<_> =
            self.members.iter().map(|(email, grant)| json!({ "email": email, "role": grant.role })).collect();
        json!({ "id": self.id, "name": self.name, "uri": crate::uri("vault", self.id), "members": members })
    }

    /// The plan that stores it, in place of `before` if there is one.
    fn plan(
        mut self,
        access: &Access<'_>,
        before: Option<&(Self, Stamp)>,
        mut transaction: Transaction,
        done: &str,
    ) -> Result<Plan> {
        let basis =
            before.map(|(old, _)| Basis { name: "the vault".into(), version: old.version }).into_iter().collect();
        self.version += 1;
        transaction.put(
            layout::vault(access.tenant(), self.id),
            Expect::unchanged(before.map(|(_, stamp)| *stamp)),
            &self,
        )?;
        let changes =
            vec![Change::between(MODEL, self.id, before.map(|(old, _)| old.flat()).as_ref(), Some(&self.flat()))];
        let outcome = Outcome::in_vault(format!("{done} the vault {}.", self.id), self.id, &self.shown());
        Ok(Plan { transaction, changes, basis, vault: Some(self.id), ..Plan::writing(outcome) })
    }

    /// Refuses unless some member who can sign in manages it.
    async fn require_manager(&self, access: &Access<'_>) -> Result<()> {
        let manages = |grant| access.catalog().granted(grant).is_some_and(|role| role.holds(&own::VAULT_MANAGE));
        for (email, _) in self.members.iter().filter(|(_, grant)| manages(grant)) {
            if let Some((account, _)) = Account::with_email(access.reader, access.tenant(), email).await?
                && !account.disabled
                && !account.is_invited()
            {
                return Ok(());
            }
        }
        Err(Code::PreconditionFailed.because("A vault keeps at least one manager. Make someone else one first."))
    }

    /// Gives an account a role here, or with `None` removes it.
    async fn seat(&mut self, access: &Access<'_>, email: &str, role: Option<&Role>) -> Result<Transaction> {
        let (mut account, stamp) = Account::named(access.reader, access.tenant(), email).await?;
        match role.map(|role| Grant { role: role.code.clone(), as_of: access.catalog().version }) {
            Some(grant) => {
                self.members.insert(account.email.clone(), grant.clone());
                account.vaults.insert(self.id, grant);
            }
            None => {
                self.members
                    .remove(&account.email)
                    .ok_or_else(|| Code::NotFound.because("That account is not a member."))?;
                account.vaults.remove(&self.id);
            }
        }
        if account.vaults.len() > limits::VAULTS || self.members.len() > limits::VAULT_MEMBERS {
            let (vaults, members) = (limits::VAULTS, limits::VAULT_MEMBERS);
            return Err(Code::TooLarge.because(format!(
                "An account is in at most {vaults} vaults, and a vault has at most {members} members."
            )));
        }
        let mut transaction = Transaction::default();
        transaction.put(layout::account(access.tenant(), account.id), Expect::Stamp(stamp), &account)?;
        Ok(transaction)
    }

    fn role_of<'c>(&self, caller: &'c Caller, email: &str) -> Option<&'c Role> {
        caller.catalog.granted(self.members.get(&super::normal(email))?)
    }
}

/// The same words whether the vault is missing or the caller is no member.
pub fn not_found() -> Error {
    Code::NotFound.because("You are in no vault with this id. `get_current_context` lists yours.")
}

pub async fn create(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let role = access.catalog().roles.iter().find(|role| role.given_to_creator);
    let role =
        role.ok_or_else(|| Code::PreconditionFailed.because("This app has no vaults: no role is `given_to_creator`."))?;
    let name = arguments.get("name").text().unwrap_or_default().into();
    let mut vault = Vault { id: access.aura.ids.next(), name, members: BTreeMap::new(), version: 0 };
    let transaction = vault.seat(access, &access.caller.account.email, Some(role)).await?;
    vault.plan(access, None, transaction, "Created")
}

pub async fn rename(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let before = Vault::load(access).await?;
    let vault = Vault { name: arguments.get("name").text().unwrap_or_default().into(), ..before.0.clone() };
    vault.plan(access, Some(&before), Transaction::default(), "Renamed")
}

/// With no `role` among the arguments, removes the member.
pub async fn set_member(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (caller, before, email) =
        (access.caller, Vault::load(access).await?, arguments.get("email").text().unwrap_or_default());
    let (old, new) = (
        before.0.role_of(caller, email),
        arguments.get("role").text().map(|code| caller.catalog.role(code, true)).transpose()?,
    );
    let is_leaving = new.is_none() && super::normal(email) == caller.account.email;
    if !is_leaving {
        let concerned = old.into_iter().chain(new).flat_map(|role| &role.permissions);
        caller.require("Changing this membership", concerned.chain([&own::VAULT_MANAGE.in_vault(true)]))?;
    }
    let widens =
        new.is_some_and(|new| old.is_none_or(|old| !new.permissions.iter().all(|permission| old.holds(permission))));
    let mut vault = before.0.clone();
    let transaction = vault.seat(access, email, new).await?;
    vault.require_manager(access).await?;
    let mut plan = vault.plan(access, Some(&before), transaction, "Updated")?;
    plan.risk = if widens { Risk::L3 } else { Risk::L1 };
    if widens {
        let (member, _) = Account::named(access.reader, access.tenant(), email).await?;
        if member.is_invited() {
            let warning = "Still invited. Whoever holds the invitation's link gets this membership.";
            plan.changes.push(Change::between(
                users::INVITATION,
                &member.email,
                None,
                Some(&json!({ "warning": warning })),
            ));
        }
    }
    Ok(plan)
}

/// Removes a member from these vaults' lists. The caller, who need not be in them, stores the account.
pub async fn drop_member(access: &Access<'_>, vaults: &[Id], email: &str, transaction: &mut Transaction) -> Result<()> {
    let keys: Vec<_> = vaults.iter().map(|id| layout::vault(access.tenant(), *id)).collect();
    let items = access.reader.get(keys.clone()).await?;
    for (key, item) in keys.into_iter().zip(items) {
        let item = item.ok_or_else(|| Error::internal("an account is in a vault that does not exist"))?;
        let mut vault = Vault::decode(&item.body)?;
        vault.members.remove(email);
        vault.version += 1;
        transaction.put(key, Expect::Stamp(item.stamp), &vault)?;
    }
    Ok(())
}

pub async fn read(access: &Access<'_>) -> Result<Plan> {
    let (vault, _) = Vault::load(access).await?;
    Output::new("Found the vault.".into()).with("record", &vault.shown()).map(Plan::answering)
}

/// The caller's vaults, each with their role in it.
pub async fn own(access: &Access<'_>) -> Result<Vec<Json>> {
    let grants = &access.caller.account.vaults;
    let found = access.reader.get(grants.keys().map(|id| layout::vault(access.tenant(), *id)).collect()).await?;
    let mut rows = Vec::new();
    for (item, grant) in found.into_iter().zip(grants.values()) {
        if let Some((item, role)) = item.zip(access.catalog().granted(grant)) {
            let Vault { id, name, .. } = Vault::decode(&item.body)?;
            let permissions: Vec<_> = role.permissions.iter().map(|permission| permission.as_str()).collect();
            rows.push(json!({ "id": id, "name": name, "role": role.code, "permissions": permissions }));
        }
    }
    Ok(rows)
}

pub async fn list(access: &Access<'_>) -> Result<Plan> {
    let rows = own(access).await?;
    Output::new(format!("{} vaults.", rows.len())).with("rows", &rows).map(Plan::answering)
}
