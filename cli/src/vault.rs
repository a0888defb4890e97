//! Looks up the vaults that the caller is a member of.

use crate::client::Client;
use crate::print::shown;
use anyhow::Result;
use aura_core::Code;
use aura_core::tools::Membership;
use aura_core::tools::vaults::ListVaults;

/// The vault that has this id or name.
pub async fn find(client: &Client, given: &str) -> Result<Membership> {
    let mut vaults = client.run(&ListVaults {}).await?.value.rows;
    vaults.retain(|vault| vault.id.to_string() == given || shown(&vault.name) == given);
    let Some(vault) = vaults.pop() else {
        let message = "You are in no vault with this id or name. `aura vaults list` shows yours.";
        return Err(Code::NotFound.because(message).into());
    };
    if !vaults.is_empty() {
        let message = "Several of your vaults have this name. Give its id.";
        return Err(Code::Conflict.because(message).into());
    }
    Ok(vault)
}
