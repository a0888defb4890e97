//! Creates vaults, and decides who is in them.

mod edit;
mod tools;

pub use tools::{
    CreateVault, ListVaults, OneVault, RemoveMember, RenameVault, SetMember, VaultOrId,
};
