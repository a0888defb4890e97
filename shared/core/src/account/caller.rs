//! The person behind a call, and what they hold.

use super::Account;
use crate::catalog::{Catalog, Model, Permission};
use crate::store::Stamp;
use crate::{Code, Id, Result, TenantId};
use std::sync::Arc;

#[derive(Clone)]
pub struct Caller {
    pub tenant: TenantId,
    pub account: Arc<Account>,
    pub catalog: Arc<Catalog>,
    /// The stamp of the pointer to `catalog`.
    pub published: Stamp,
    pub credential: super::token::Credential,
}

impl Caller {
    pub fn id(&self) -> Id {
        self.account.id
    }

    pub fn holds(&self, permission: &Permission) -> bool {
        self.account.roles(&self.catalog).flat_map(|role| &role.permissions).any(|held| held.covers(permission))
    }

    pub fn holds_all<'p>(&self, permissions: impl IntoIterator<Item = &'p Permission>) -> bool {
        permissions.into_iter().all(|permission| self.holds(permission))
    }

    /// Refuses, saying that `what` needs the permissions that the caller lacks.
    pub fn require<'p>(
        &self,
        what: impl std::fmt::Display,
        permissions: impl IntoIterator<Item = &'p Permission>,
    ) -> Result<()> {
        let missing: Vec<_> =
            permissions.into_iter().filter(|needed| !self.holds(needed)).map(Permission::as_str).collect();
        match missing.as_slice() {
            [] => Ok(()),
            missing => {
                Err(Code::Forbidden
                    .because(format!("{what} needs a permission that you lack: {}.", missing.join(", "))))
            }
        }
    }

    /// Whether `model` has a row rule that binds this caller.
    pub fn is_restricted(&self, model: &Model) -> bool {
        model.visible.as_ref().is_some_and(|rule| rule.unless.as_ref().is_none_or(|exempt| !self.holds(exempt)))
    }
}
