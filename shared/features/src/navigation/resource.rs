//! `fetch_resource`: records and vaults by their URIs.

use aura_catalog::{Catalog, Disclosure, Model, Risk, Traits};
use aura_engine::access::{Access, Attempt};
use aura_engine::aliases;
use aura_engine::builtin::{BuiltinTool, Locate, Planned, Resource};
use aura_engine::identity::Caller;
use aura_engine::identity::vault::Vault;
use aura_engine::locate::{enter_vault, enter_vault_of, require_id, unchecked};
use aura_types::{Code, Error, Id, Permission, Result, VaultId, suggest};
use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A key is unique only within its vault, which a URI names after this.
const VAULT_QUERY: &str = "?vault_id=";

/// Read the record or vault at a URI.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FetchResource {
    /// aura://<model>/<id or key> or aura://vault/<id>.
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
            Uri::Record { model, name, .. } => {
                access.permit_reading(model)?;
                let id = aliases::record_id(access, model, &name).await?;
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
        Ok(Uri::Record { model, name, vault }) if model.in_vault() => {
            if let Some(vault) = vault {
                return enter_vault(attempt.caller, vault.parse().ok()).map(Some);
            }
            let how = format!("end the URI with {VAULT_QUERY}<id>");
            require_id(model, &name.as_ref().into(), &how)?;
            enter_vault_of(attempt, model, name.parse().ok())
                .await
                .map(Some)
        }
        _ => Ok(None),
    }
}

enum Uri<'u> {
    Vault(VaultId),
    Record {
        model: &'u Model,
        /// Its id or its key.
        name: Cow<'u, str>,
        vault: Option<&'u str>,
    },
}

impl<'u> Uri<'u> {
    fn parse(catalog: &'u Catalog, uri: &'u str) -> Result<Self> {
        let malformed = || {
            Error::invalid(
                "`uri` must be aura://<model>/<id> or aura://vault/<id>, as `search` gives it.",
            )
        };
        let path = uri.strip_prefix("aura://").ok_or_else(malformed)?;
        let (code, rest) = path.split_once('/').ok_or_else(malformed)?;
        if code == "vault" {
            return rest.parse().map(Self::Vault).map_err(|_| malformed());
        }
        let Some(model) = catalog.model_named(code) else {
            let codes = catalog.models.iter().map(|model| model.code.as_str());
            return Err(Code::NotFound.because(suggest::unknown("model", code, codes)));
        };
        let (name, vault) = match rest.rsplit_once(VAULT_QUERY) {
            Some((name, vault)) if model.in_vault() => (name, Some(vault)),
            _ => (rest, None),
        };
        let name = percent_decode_str(name)
            .decode_utf8()
            .map_err(|_| malformed())?;
        if model.key.is_none() && name.parse::<Id>().is_err() {
            return Err(malformed());
        }
        Ok(Self::Record { model, name, vault })
    }
}
