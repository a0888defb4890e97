//! `get_current_context`.

use aura_catalog::{Disclosure, Risk, Traits};
use aura_engine::access::Access;
use aura_engine::builtin::{BuiltinTool, Planned};
use aura_engine::identity::User;
use aura_engine::identity::vault::{self, Membership};
use aura_types::{Name, TenantId};
use aura_types::{Permission, Result};
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Start here: who you act for, their permissions and vaults, and today's date.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GetContext {}

impl BuiltinTool for GetContext {
    const CODE: &'static str = "get_current_context";
    const RISK: Risk = Risk::L0;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Everything;
    const TRAITS: Traits = Traits::LISTED;
    type Answer = Context;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let caller = access.caller();
        let held = caller
            .account
            .roles(access.catalog())
            .flat_map(|role| &role.permissions);
        let api_token = caller.credential.api_token().map(|token| TokenLimits {
            name: token.name.clone(),
            read_only: token.read_only,
            max_writes: token.max_writes,
        });
        let context = Context {
            user: caller.account.shown(access.catalog()),
            tenant: caller.tenant.clone(),
            permissions: held.map(ToString::to_string).collect(),
            vaults: vault::memberships(caller, access.reader()).await?,
            today: access.zone().to_datetime(access.now()).date(),
            time_zone: access.zone().iana_name().map(Name::from),
            api_token,
        };
        Planned::read(
            format!("You act for {} in {}.", caller.account.email, caller.tenant),
            &context,
        )
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Context {
    pub user: User,
    pub tenant: TenantId,
    pub permissions: BTreeSet<String>,
    pub vaults: Vec<Membership>,
    pub today: Date,
    pub time_zone: Option<Name>,
    pub api_token: Option<TokenLimits>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TokenLimits {
    pub name: Name,
    pub read_only: bool,
    pub max_writes: Option<u64>,
}
