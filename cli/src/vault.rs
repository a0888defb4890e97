//! Looks up the vaults that the caller is a member of.

use crate::client::Client;
use crate::print::{list, text};
use anyhow::Result;
use aura_core::Code;
use serde_json::{Value as Json, json};

pub async fn own(client: &Client) -> Result<Json> {
    client.call("cmd:aura.vault.list", &json!({})).await
}

/// The id of the vault that has this id or name.
pub async fn find(client: &Client, given: &str) -> Result<String> {
    let vaults = own(client).await?;
    let named: Vec<_> = list(&vaults, "rows")
        .iter()
        .filter(|vault| text(vault, "id") == given || text(vault, "name") == given)
        .collect();
    match named.as_slice() {
        [vault] => Ok(text(vault, "id")),
        [] => Err(Code::NotFound
            .because("You are in no vault with this id or name. `aura vaults list` shows yours.")
            .into()),
        _ => Err(Code::Conflict
            .because("Several of your vaults have this name. Give its id.")
            .into()),
    }
}
