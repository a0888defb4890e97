//! Permissions, and the roles that hold them.

use crate::Name;
use serde::{Deserialize, Serialize};
use std::{fmt, sync::LazyLock};

/// `<module>.<resource>.<action>`. In a role it may end in `.*`, to stand for all that start alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Permission(Name);

/// Aura's own permissions.
pub mod own {
    use super::{Name, Permission};

    pub const USER_MANAGE: Permission = Permission(Name::new_static("aura.user.manage"));
    pub const DEFINITION_MANAGE: Permission = Permission(Name::new_static("aura.definition.manage"));
    pub const SECRET_MANAGE: Permission = Permission(Name::new_static("aura.secret.manage"));
    pub const VAULT_CREATE: Permission = Permission(Name::new_static("aura.vault.create"));
    pub const VAULT_MANAGE: Permission = Permission(Name::new_static("aura.vault.manage"));
    pub const AUDIT_READ: Permission = Permission(Name::new_static("aura.audit.read"));
    pub const APPROVAL_DECIDE: Permission = Permission(Name::new_static("aura.approval.decide"));

    pub const ALL: [Permission; 7] =
        [USER_MANAGE, DEFINITION_MANAGE, SECRET_MANAGE, VAULT_CREATE, VAULT_MANAGE, AUDIT_READ, APPROVAL_DECIDE];
}

impl Permission {
    pub fn exact(code: &str) -> Option<Self> {
        (code.split('.').count() == 3 && code.split('.').all(is_word)).then(|| Self(code.into()))
    }

    pub fn pattern(code: &str) -> Option<Self> {
        match code.strip_suffix(".*") {
            Some(start) => (start.split('.').count() < 3 && start.split('.').all(is_word)).then(|| Self(code.into())),
            None => Self::exact(code),
        }
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.0.strip_suffix('*').map_or(self == other, |start| other.0.starts_with(start))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn is_word(part: &str) -> bool {
    !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

impl fmt::Display for Permission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Role {
    pub code: Name,
    pub permissions: Vec<Permission>,
    /// The catalog version that added it. An earlier grant was of another role by the same name.
    pub since: u64,
}

/// The built-in role that holds every permission.
pub static ADMIN: LazyLock<Role> =
    LazyLock::new(|| Role { code: "admin".into(), permissions: vec![Permission("*".into())], since: 0 });
