//! Keeps a batch in one vault, or outside all. Its first call tells which.

use aura_catalog::{Added, Model};
use aura_engine::access::Attempt;
use aura_engine::call::batch;
use aura_engine::identity::Caller;
use aura_engine::locate::{enter_vault, enter_vault_of, require_id, unchecked};
use aura_types::value::Json;
use aura_types::{Error, Result, json};

pub async fn locate(attempt: Attempt<'_>) -> Result<Option<Caller>> {
    let catalog = &attempt.caller.catalog;
    let calls = batch::spelled(json::at(&attempt.call.arguments, batch::CALLS), "array");
    let first = batch::spelled(calls.get(0).unwrap_or(&Json::Null), "object");
    let Some(command) = batch::tool_of(catalog, &first).and_then(|tool| tool.command()) else {
        return Ok(None);
    };
    let model = catalog.model(command.model)?;
    if !model.in_vault() {
        return Ok(None);
    }
    let arguments = batch::spelled(json::at(&first, batch::ARGUMENTS), "object");
    match enter(attempt, model, &arguments).await {
        Ok(member) => Ok(Some(member)),
        Err(error) => Err(error.within_call("calls[0]")),
    }
}

async fn enter(attempt: Attempt<'_>, model: &Model, arguments: &Json) -> Result<Caller> {
    if let Some(vault) = unchecked(arguments, Added::Vault.name()) {
        return enter_vault(attempt.caller, vault.parse().ok());
    }
    let Some(record) = unchecked(arguments, Added::Target.name()) else {
        return Err(Error::invalid(
            "`vault_id` is required among its `arguments`. `get_current_context` lists your vaults.",
        ));
    };
    require_id(model, &record.into(), "give `vault_id` too")?;
    enter_vault_of(attempt, model, record.parse().ok()).await
}

/// A record of another vault is simply not found, so only a call's model and its `vault_id` are left to check.
pub fn require_same(caller: &Caller, model: &Model, arguments: &Json) -> Result<()> {
    let names_another = match unchecked(arguments, Added::Vault.name()) {
        Some(vault) if model.in_vault() => vault.parse().ok() != caller.vault,
        _ => false,
    };
    if names_another || model.in_vault() != caller.vault.is_some() {
        return Err(Error::invalid(
            "A batch stays in one vault, or outside all, and this call is not where the first is.",
        ));
    }
    Ok(())
}
