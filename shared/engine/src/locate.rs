//! Finds the vault that a call is in. There, the caller holds only what their role in that vault gives.
//!
//! It comes before the arguments are checked, since what the caller may do depends on it.

use crate::access::Attempt;
use crate::identity::{Caller, vault};
use crate::record;
use aura_catalog::{Alias, Model};
use aura_store::{layout, records};
use aura_types::value::Json;
use aura_types::{Error, Id, Result, VaultId};

/// The text of an argument that has not been checked yet.
pub fn unchecked<'j>(arguments: &'j Json, name: &str) -> Option<&'j str> {
    arguments
        .get(name)?
        .as_str()
        .filter(|text| !text.is_empty())
}

/// `None` stands for text that is no id, which is simply not found.
pub fn enter_vault(caller: &Caller, vault: Option<VaultId>) -> Result<Caller> {
    vault
        .and_then(|vault| caller.within(vault))
        .ok_or_else(vault::not_found)
}

/// Refuses a key that comes without its vault. `how` says how to give that.
pub fn require_id(model: &Model, given: &Json, how: &str) -> Result<()> {
    let is_id = given
        .as_str()
        .is_some_and(|text| text.parse::<Id>().is_ok());
    match model.key_field() {
        Some(key) if !is_id && Alias::key(model, given).is_some() => Err(Error::invalid(format!(
            "Each vault has its own {} records. To name one by its {}, {how}. `get_current_context` lists your vaults.",
            model.code,
            key.code()
        ))),
        _ => Ok(()),
    }
}

/// The caller in the vault of a record of `model`, which keeps its records in vaults.
pub async fn enter_vault_of(
    attempt: Attempt<'_>,
    model: &Model,
    record: Option<Id>,
) -> Result<Caller> {
    let not_found = || record::not_found(model, "id");
    let key = layout::record(
        &attempt.caller.tenant,
        model.id,
        record.ok_or_else(not_found)?,
    );
    let item = attempt
        .reader
        .item_to_keep(key)
        .await?
        .ok_or_else(not_found)?;
    let vault = records::decode(&item.body)?.vault().ok_or_else(not_found)?;
    attempt.caller.within(vault).ok_or_else(not_found)
}
