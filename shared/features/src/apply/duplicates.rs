//! Lists the records that an upgrade found to have the same unique value in different encodings.

use aura_catalog::{Catalog, Derivation, Disclosure, Model, Risk, Traits, UniquePart};
use aura_engine::access::Access;
use aura_engine::builtin::{BuiltinTool, Page, Planned};
use aura_engine::query::Pager;
use aura_engine::record::claims::{Duplicate, Owners};
use aura_store::layout;
use aura_types::{DerivedId, Id, Name, Permission, Result, own};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// List records that share a unique value.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListDuplicates {}

impl BuiltinTool for ListDuplicates {
    const CODE: &'static str = "cmd:aura.definition.duplicates";
    const RISK: Risk = Risk::L0;
    const PERMISSION: Option<Permission> = Some(own::DEFINITION_MANAGE);
    const TRAIL: Disclosure = Disclosure::Everything;
    const TRAITS: Traits = Traits::PAGED;
    type Answer = Page<ShownDuplicate>;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let tenant = access.tenant();
        let mut pager = Pager::new(access, layout::duplicates(tenant).all())?;
        while let Some(duplicate) = pager.next::<Duplicate>().await? {
            let Some((model, parts)) = unique_rule(access.catalog(), duplicate.rule) else {
                continue;
            };
            let claim = layout::derived(tenant, duplicate.rule).key(duplicate.claim);
            if let Some((Owners(ids), _)) = access.reader().load(claim).await?
                && ids.len() > 1
            {
                let fields = parts.iter().filter_map(|part| model.field_at(part.slot));
                pager.keep(&ShownDuplicate {
                    model: model.code.clone(),
                    fields: fields.map(|field| field.param.code.clone()).collect(),
                    ids,
                })?;
            }
        }
        Planned::page(pager)
    }
}

/// Like an apply that records do not fit, it gives their ids and none of their values.
#[derive(Debug, Serialize, Deserialize)]
pub struct ShownDuplicate {
    pub model: Name,
    pub fields: Vec<Name>,
    pub ids: Vec<Id>,
}

/// `None` if an apply has removed the rule since.
fn unique_rule(catalog: &Catalog, id: DerivedId) -> Option<(&Model, &[UniquePart])> {
    for model in &catalog.models {
        for derived in &model.derived {
            if derived.id == id
                && let Derivation::Unique(parts) = &derived.kind
            {
                return Some((model, parts));
            }
        }
    }
    None
}
