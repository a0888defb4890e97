//! The person behind a call, and what they hold.

use super::Account;
use crate::app::Published;
use aura_catalog::{Catalog, Model, Role, RowRule};
use aura_types::{AccountId, Code, Id, Permission, Result, Slot, TenantId, VaultId};
use std::borrow::Cow;
use std::sync::Arc;

#[derive(Clone)]
pub struct Caller {
    pub tenant: TenantId,
    pub account: Arc<Account>,
    pub catalog: Arc<Catalog>,
    /// The stamp of the pointer to `catalog`.
    pub published: Published,
    pub credential: super::token::Credential,
    /// The vault that the call is in. The caller is a member of it.
    pub vault: Option<VaultId>,
}

impl Caller {
    /// Whose share of the instance a call uses. Each agent has its own, and a person has one for all their sign-ins.
    pub fn party(&self) -> Id {
        if self.credential.name().is_some() {
            self.credential.id()
        } else {
            *self.account.id
        }
    }

    pub fn id(&self) -> AccountId {
        self.account.id
    }

    /// The same person inside a vault, if they are a member.
    pub fn within(&self, vault: VaultId) -> Option<Self> {
        self.role_in(vault).map(|_| Self {
            vault: Some(vault),
            ..self.clone()
        })
    }

    /// The same person where something was done, which may be in no vault. `None` if they have no way in.
    pub fn at(&self, vault: Option<VaultId>) -> Option<Cow<'_, Self>> {
        vault
            .filter(|_| vault != self.vault)
            .map_or(Some(Cow::Borrowed(self)), |vault| {
                self.within(vault).map(Cow::Owned)
            })
    }

    pub fn role_in(&self, vault: VaultId) -> Option<&Role> {
        self.catalog.granted(self.account.vaults.get(&vault)?)
    }

    pub fn holds(&self, permission: &Permission) -> bool {
        match permission.is_in_vault {
            true => self
                .vault
                .and_then(|vault| self.role_in(vault))
                .is_some_and(|role| role.holds(permission)),
            false => self
                .account
                .roles(&self.catalog)
                .any(|role| role.holds(permission)),
        }
    }

    pub fn holds_all<'p>(&self, permissions: impl IntoIterator<Item = &'p Permission>) -> bool {
        permissions
            .into_iter()
            .all(|permission| self.holds(permission))
    }

    /// Refuses, saying that `what` needs the permissions that the caller lacks.
    pub fn require<'p>(
        &self,
        what: impl std::fmt::Display,
        permissions: impl IntoIterator<Item = &'p Permission>,
    ) -> Result<()> {
        let missing: Vec<_> = permissions
            .into_iter()
            .filter(|needed| !self.holds(needed))
            .map(Permission::as_str)
            .collect();
        match missing.as_slice() {
            [] => Ok(()),
            missing => Err(Code::Forbidden.because(format!(
                "{what} needs a permission that you lack: {}.",
                missing.join(", ")
            ))),
        }
    }

    /// The model's row rule, unless the caller is exempt from it.
    pub fn row_rule<'m>(&self, model: &'m Model) -> Option<&'m RowRule> {
        model.visible.as_ref().filter(|rule| {
            rule.unless
                .as_ref()
                .is_none_or(|exempt| !self.holds(exempt))
        })
    }

    /// The reference through which a model's records can be hidden from this caller, and the model that it names.
    pub fn hiding_parent(&self, model: &Model) -> Option<(Slot, &Model)> {
        let slot = self.row_rule(model)?.via?;
        let parent = self.catalog.model(model.field_at(slot)?.target()?).ok()?;
        (!self.holds(&parent.read_permission) || self.is_restricted(parent))
            .then_some((slot, parent))
    }

    /// Whether any of the model's records, in the vault that the call is in, could be hidden from this caller.
    pub fn is_restricted(&self, model: &Model) -> bool {
        self.row_rule(model)
            .is_some_and(|rule| !rule.conditions.is_empty())
            || self.hiding_parent(model).is_some()
    }
}
