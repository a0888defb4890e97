//! Roles, which hold permissions.

use aura_types::{Name, Permission, own};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Role {
    pub code: Name,
    pub permissions: Vec<Permission>,
    /// The catalog version that added it. An earlier grant was of another role by the same name.
    pub since: u64,
    /// It is held in a vault, and not in the tenant.
    pub is_in_vault: bool,
    pub given_to_creator: bool,
}

impl Role {
    pub fn holds(&self, permission: &Permission) -> bool {
        self.permissions.iter().any(|held| held.covers(permission))
    }
}

/// The built-in role that holds every permission outside vaults.
pub static ADMIN: LazyLock<Role> = LazyLock::new(|| Role {
    code: "admin".into(),
    permissions: vec![own::EVERYTHING],
    since: 0,
    is_in_vault: false,
    given_to_creator: false,
});

/// A role that someone has in a vault.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub role: Name,
    /// The catalog version in which it was made.
    pub as_of: u64,
}
