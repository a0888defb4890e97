//! `fetch_resource`: records and vaults by their URIs.

use aura_catalog::{Catalog, Disclosure, Model, Risk, Traits};
use aura_engine::access::{Access, Attempt};
use aura_engine::builtin::{BuiltinTool, Locate, Planned, Resource};
use aura_engine::identity::Caller;
use aura_engine::identity::vault::Vault;
use aura_engine::locate::{enter_vault, enter_vault_of, unchecked};
use aura_types::{Code, Error, Id, Permission, Result, VaultId, suggest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Read the record or vault at a URI.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FetchResource {
    /// aura://<model>/<id> or aura://vault/<id>.
    pub uri: String,
}

impl BuiltinTool for FetchResource {
    const CODE: &'static str = "fetch_resource";
    const RISK: Risk = Risk::L0;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Nothing;
    const TRAITS: Traits = Traits::LISTED;
    const LOCATE: Option<Locate> = Some(|attempt| Box::pin(locate(attempt)));
    type Answer = Resource;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        match Uri::parse(access.catalog(), &self.uri)? {
            Uri::Vault(_) => {
                let (vault, _) = Vault::of(access.caller(), access.reader()).await?;
                let record = serde_json::to_value(vault.shown()).map_err(Error::internal)?;
                Planned::read("Found the vault.", &Resource { record })
            }
            Uri::Record(model, id) => {
                access.permit_reading(model)?;
                Planned::record(access, model.id, id).await
            }
        }
    }
}

async fn locate(attempt: Attempt<'_>) -> Result<Option<Caller>> {
    let Some(uri) = unchecked(&attempt.call.arguments, "uri") else {
        return Ok(None);
    };
    match Uri::parse(&attempt.caller.catalog, uri) {
        Ok(Uri::Vault(id)) => enter_vault(attempt.caller, Some(id)).map(Some),
        Ok(Uri::Record(model, id)) if model.in_vault() => {
            enter_vault_of(attempt, model, Some(id)).await.map(Some)
        }
        _ => Ok(None),
    }
}

enum Uri<'c> {
    Vault(VaultId),
    Record(&'c Model, Id),
}

impl<'c> Uri<'c> {
    fn parse(catalog: &'c Catalog, uri: &str) -> Result<Self> {
        let parts = uri
            .strip_prefix("aura://")
            .and_then(|rest| rest.split_once('/'));
        let (code, id) = parts
            .and_then(|(code, id)| Some((code, id.parse().ok()?)))
            .ok_or_else(|| {
                Error::invalid(
                    "`uri` must be aura://<model>/<id> or aura://vault/<id>, as `search` gives it.",
                )
            })?;
        match catalog.model_named(code) {
            Some(model) => Ok(Self::Record(model, id)),
            None if code == "vault" => Ok(Self::Vault(VaultId(id))),
            None => Err(Code::NotFound.because(suggest::unknown(
                "model",
                code,
                catalog.models.iter().map(|model| model.code.as_str()),
            ))),
        }
    }
}
