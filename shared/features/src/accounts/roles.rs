//! Shows the app's roles, and the catalog as one of them sees it.

use aura_catalog::{Disclosure, Risk};
use aura_catalog::{Grant, Role};
use aura_engine::access::Access;
use aura_engine::access::permit_somewhere;
use aura_engine::builtin::Rows;
use aura_engine::builtin::{BuiltinTool, Planned};
use aura_engine::identity::{Account, Caller};
use aura_types::{Name, VaultId};
use aura_types::{Permission, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// List the roles and their permissions.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListRoles {}

impl BuiltinTool for ListRoles {
    const CODE: &'static str = "cmd:aura.role.list";
    const RISK: Risk = Risk::L0;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Everything;
    type Answer = Rows<ShownRole>;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        Planned::rows(
            "roles",
            access.catalog().roles().map(ShownRole::of).collect(),
        )
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ShownRole {
    pub code: Name,
    pub scope: RoleScope,
    pub permissions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RoleScope {
    Tenant,
    Vault,
}

impl ShownRole {
    fn of(role: &Role) -> Self {
        Self {
            code: role.code.clone(),
            scope: if role.is_in_vault {
                RoleScope::Vault
            } else {
                RoleScope::Tenant
            },
            permissions: role.permissions.iter().map(ToString::to_string).collect(),
        }
    }
}

/// List the tools that a role can run.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListTools {
    /// Without it, the tools that you can run.
    pub role: Option<String>,
}

impl BuiltinTool for ListTools {
    const CODE: &'static str = "cmd:aura.role.tools";
    const RISK: Risk = Risk::L0;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Everything;
    type Answer = Rows<ShownTool>;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let viewer = match &self.role {
            Some(code) => holder_of(access.caller(), code)?,
            None => access.caller().clone(),
        };
        let mut rows = Vec::new();
        for tool in &access.catalog().tools {
            if permit_somewhere(&viewer, tool, &access.call().narrowing).is_ok() {
                rows.push(ShownTool {
                    code: tool.code.clone(),
                    description: tool.description.clone(),
                    risk: tool.risk,
                });
            }
        }
        Planned::rows("tools", rows)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ShownTool {
    pub code: Name,
    pub description: String,
    pub risk: Risk,
}

/// An imaginary caller who has this role and no other.
fn holder_of(caller: &Caller, code: &str) -> Result<Caller> {
    let catalog = &caller.catalog;
    let role = catalog
        .role(code, true)
        .or_else(|_| catalog.role(code, false))?;
    let mut account = Account::new(caller.id(), "", String::new(), vec![role.code.clone()]);
    account.roles_as_of = catalog.version;
    let any_vault = VaultId::default();
    account.vaults.insert(
        any_vault,
        Grant {
            role: role.code.clone(),
            as_of: catalog.version,
        },
    );
    Ok(Caller {
        account: Arc::new(account),
        ..caller.clone()
    })
}
