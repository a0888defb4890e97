//! `search`.

use super::discover::QUERY_CHARS;
use aura_catalog::{Disclosure, Risk, Traits};
use aura_engine::access::Access;
use aura_engine::builtin::{BuiltinTool, Planned};
use aura_engine::query::Found;
use aura_types::{Permission, Result, VaultId, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MOST_RESULTS: usize = 50;

/// Find records of any kind by their words, best first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Search {
    /// Words that must all occur, or a phrase such as "overdue tasks".
    #[schemars(length(max = QUERY_CHARS))]
    pub query: String,
    /// Search this vault. Without it, search what is in no vault.
    pub vault_id: Option<VaultId>,
    #[schemars(range(min = 1, max = MOST_RESULTS), description = format!("Default {}.", limits::SEARCH_RESULTS))]
    pub limit: Option<usize>,
}

impl BuiltinTool for Search {
    const CODE: &'static str = "search";
    const RISK: Risk = Risk::L0;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Nothing;
    const TRAITS: Traits = Traits::LISTED;
    type Answer = Found;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let limit = self.limit.unwrap_or(limits::SEARCH_RESULTS);
        Planned::search(access, &self.query, limit).await
    }
}
