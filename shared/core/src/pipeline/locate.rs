//! Finds the vault that a call is in.

use crate::builtins;
use aura_catalog::{Added, Tool};
use aura_engine::access::Attempt;
use aura_engine::identity::Caller;
use aura_engine::locate::{enter_vault, enter_vault_of, require_id, unchecked};
use aura_types::{Error, Result};

/// The caller in that vault, or `None` for a call outside all vaults.
pub(super) async fn locate(attempt: Attempt<'_>, tool: &Tool) -> Result<Option<Caller>> {
    let arguments = &attempt.call.arguments;
    if let Some(param) = tool.vault_param() {
        return match unchecked(arguments, Added::Vault.name()) {
            Some(vault) => enter_vault(attempt.caller, vault.parse().ok()).map(Some),
            None if param.required => Err(Error::invalid(
                "`vault_id` is required, as a string. `get_current_context` lists your vaults.",
            )),
            None => Ok(None),
        };
    }
    if let Some(builtin) = tool.builtin() {
        return match builtins::registered(builtin)?.locate {
            Some(locate) => locate(attempt).await,
            None => Ok(None),
        };
    }
    let Some(model) = tool.model() else {
        return Ok(None);
    };
    let model = attempt.caller.catalog.model(model)?;
    if !model.in_vault() {
        return Ok(None);
    }
    if tool.takes(Added::VaultOfKey)
        && let Some(vault) = unchecked(arguments, Added::VaultOfKey.name())
    {
        return enter_vault(attempt.caller, vault.parse().ok()).map(Some);
    }
    if let Some(given) = arguments.get(Added::Target.name()) {
        require_id(model, given, "give `vault_id` too")?;
    }
    let Some(record) = unchecked(arguments, Added::Target.name()) else {
        return Err(Error::invalid("`id` is required, as a string"));
    };
    enter_vault_of(attempt, model, record.parse().ok())
        .await
        .map(Some)
}
