//! Lists the versions of a tenant's app, and of each definition in it.

use super::release::Manifest;
use aura_catalog::{Disclosure, Risk, Traits};
use aura_compiler::{DefinitionKind, Status};
use aura_engine::access::Access;
use aura_engine::app::Release;
use aura_engine::builtin::{BuiltinTool, Planned};
use aura_engine::builtin::{Page, Rows};
use aura_engine::query::Pager;
use aura_store::layout;
use aura_types::{CallId, Name, own};
use aura_types::{Permission, Result};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// List the app's versions, newest first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListReleases {}

impl BuiltinTool for ListReleases {
    const CODE: &'static str = "cmd:aura.definition.releases";
    const RISK: Risk = Risk::L0;
    const PERMISSION: Option<Permission> = Some(own::DEFINITION_MANAGE);
    const TRAIL: Disclosure = Disclosure::Everything;
    const TRAITS: Traits = Traits::PAGED;
    type Answer = Page<ShownRelease>;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let mut pager = Pager::new(access, layout::releases(access.tenant()).all().reversed())?;
        while let Some(release) = pager.next::<Release>().await? {
            pager.keep(&ShownRelease {
                version: release.version,
                applied_at: release.call.time(),
                applied_by: release.by,
                call_id: release.call,
            })?;
        }
        Planned::page(pager)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ShownRelease {
    pub version: u64,
    pub applied_at: Timestamp,
    pub applied_by: String,
    pub call_id: CallId,
}

/// List the definitions' versions.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListDefinitions {
    /// Include earlier and deleted versions.
    pub history: Option<bool>,
}

impl BuiltinTool for ListDefinitions {
    const CODE: &'static str = "cmd:aura.definition.list";
    const RISK: Risk = Risk::L0;
    const PERMISSION: Option<Permission> = Some(own::DEFINITION_MANAGE);
    const TRAIL: Disclosure = Disclosure::Everything;
    type Answer = Rows<ShownDefinition>;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let Manifest(versions) = Manifest::current(access).await?;
        let mut rows = Vec::new();
        for version in versions {
            let is_in_force = version.is_current && !version.deleted_flag;
            if is_in_force || self.history == Some(true) {
                rows.push(ShownDefinition {
                    kind: version.definition.kind,
                    code: version.definition.code,
                    version: version.version,
                    release: version.release,
                    status: version.definition.status,
                    is_current: version.is_current,
                    deleted_flag: version.deleted_flag,
                });
            }
        }
        rows.sort_by(|a, b| (a.kind, &a.code).cmp(&(b.kind, &b.code)));
        Planned::rows("definitions", rows)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ShownDefinition {
    pub kind: DefinitionKind,
    pub code: Name,
    pub version: u32,
    /// The apply that made it.
    pub release: u64,
    pub status: Status,
    pub is_current: bool,
    pub deleted_flag: bool,
}
