//! The choice of the vault whose records a page shows.

use crate::parts::select;
use crate::person::Person;
use aura_core::tools::Membership;
use aura_core::tools::vaults::ListVaults;
use aura_core::{Result, VaultId};
use maud::Markup;

/// The value of the option for records that are in no vault.
const OUTSIDE_VAULTS: &str = "none";

/// The default is for a page that has no choice to offer.
#[derive(Default)]
pub struct VaultChoice {
    pub vault: Option<VaultId>,
    /// The field that chooses another.
    pub field: Markup,
}

impl VaultChoice {
    /// Offers each of the person's vaults.
    pub async fn among_vaults(person: &Person) -> Result<Self> {
        let vaults = person.read(ListVaults {}).await?;
        Ok(Self::among(person, vault_options(&vaults.rows)))
    }

    /// Also offers the records that are in no vault.
    pub async fn among_vaults_or_outside(person: &Person) -> Result<Self> {
        let vaults = person.read(ListVaults {}).await?;
        let mut options = vault_options(&vaults.rows);
        options.push(VaultOption {
            vault: None,
            value: OUTSIDE_VAULTS.to_owned(),
            label: "Outside vaults",
        });
        Ok(Self::among(person, options))
    }

    /// Chooses the option that the browser asked for, or else the first.
    fn among(person: &Person, options: Vec<VaultOption<'_>>) -> Self {
        let wanted = person.browser.field("vault");
        let asked_for = options.iter().find(|option| option.value == wanted);
        let (vault, value) = match asked_for.or(options.first()) {
            Some(chosen) => (chosen.vault, chosen.value.as_str()),
            None => (None, ""),
        };
        let pairs = options
            .iter()
            .map(|option| (option.value.as_str(), option.label));
        let field = select("Vault", "vault", value, pairs);
        Self { vault, field }
    }
}

struct VaultOption<'a> {
    vault: Option<VaultId>,
    value: String,
    label: &'a str,
}

fn vault_options(vaults: &[Membership]) -> Vec<VaultOption<'_>> {
    let mut options = Vec::new();
    for vault in vaults {
        options.push(VaultOption {
            vault: Some(vault.id),
            value: vault.id.to_string(),
            label: &vault.name,
        });
    }
    options
}
