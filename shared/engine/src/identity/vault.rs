//! Vaults: shared spaces inside a tenant, where each member has a role.
//!
//! A membership is stored in the vault and in the member's account, so a call learns of it with no further read.

use super::Caller;
use aura_catalog::Grant;
use aura_store::codec::Stored;
use aura_store::{Reader, Stamp, layout};
use aura_types::{Code, Error, Name, Result, VaultId, uri};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Serialize, Deserialize)]
pub struct Vault {
    pub id: VaultId,
    pub name: String,
    /// By email.
    pub members: BTreeMap<String, Grant>,
    pub version: u64,
}

impl Stored for Vault {}

/// A vault as its members see it.
#[derive(Debug, Serialize, Deserialize)]
pub struct ShownVault {
    pub id: VaultId,
    pub name: String,
    pub uri: String,
    pub members: Vec<Member>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Member {
    pub email: String,
    pub role: Name,
}

/// One of the caller's vaults, with their role in it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Membership {
    pub id: VaultId,
    pub name: String,
    pub role: Name,
    pub permissions: Vec<String>,
}

impl Vault {
    /// The vault that the call is in.
    pub async fn of(caller: &Caller, reader: &Reader<'_>) -> Result<(Self, Stamp)> {
        let id = caller.vault.ok_or_else(not_found)?;
        reader
            .load(layout::vault(&caller.tenant, id))
            .await?
            .ok_or_else(not_found)
    }

    pub fn shown(&self) -> ShownVault {
        let members = self.members.iter().map(|(email, grant)| Member {
            email: email.clone(),
            role: grant.role.clone(),
        });
        ShownVault {
            id: self.id,
            name: self.name.clone(),
            uri: uri("vault", self.id),
            members: members.collect(),
        }
    }
}

pub async fn memberships(caller: &Caller, reader: &Reader<'_>) -> Result<Vec<Membership>> {
    let grants = &caller.account.vaults;
    let keys = grants
        .keys()
        .map(|id| layout::vault(&caller.tenant, *id))
        .collect();
    let mut memberships = Vec::new();
    for (item, grant) in reader.get(keys).await?.into_iter().zip(grants.values()) {
        let (Some(item), Some(role)) = (item, caller.catalog.granted(grant)) else {
            continue;
        };
        let vault = Vault::decode(&item.body)?;
        let permissions = role.permissions.iter().map(ToString::to_string).collect();
        memberships.push(Membership {
            id: vault.id,
            name: vault.name,
            role: role.code.clone(),
            permissions,
        });
    }
    Ok(memberships)
}

/// The same words whether the vault is missing or the caller is no member.
pub fn not_found() -> Error {
    Code::NotFound.because("You are in no vault with this id. `get_current_context` lists yours.")
}
