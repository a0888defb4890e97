//! `aura vaults`.

use crate::client::Client;
use crate::password;
use crate::print::{Printer, list, table, text};
use crate::vault::{find, own};
use anyhow::Result;
use serde_json::json;

#[derive(clap::Subcommand)]
pub enum Vaults {
    /// Create a vault, with you as its manager
    Create { name: String },
    /// List your vaults
    List,
    /// List a vault's members. A vault is given by its id or its name
    Members { vault: String },
    /// Rename a vault
    Rename { vault: String, name: String },
    /// Add a member, or change their role
    #[command(visible_alias = "add-member")]
    SetMember {
        vault: String,
        email: String,
        role: String,
    },
    /// Remove a member, or leave
    RemoveMember { vault: String, email: String },
}

impl Vaults {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let client = Client::signed_in()?;
        let id = async |vault: String| find(&client, &vault).await;
        let (tool, arguments) = match self {
            Self::List => {
                return own(&client)
                    .await
                    .map(|answer| printer.rows(&answer, &["name", "role", "id"]));
            }
            Self::Create { name } => ("cmd:aura.vault.create", json!({ "name": name })),
            Self::Members { vault } => (
                "fetch_resource",
                json!({ "uri": aura_core::uri("vault", id(vault).await?) }),
            ),
            Self::Rename { vault, name } => (
                "cmd:aura.vault.rename",
                json!({ "vault_id": id(vault).await?, "name": name }),
            ),
            Self::SetMember { vault, email, role } => (
                "cmd:aura.vault.set_member",
                json!({ "vault_id": id(vault).await?, "email": email, "role": role }),
            ),
            Self::RemoveMember { vault, email } => (
                "cmd:aura.vault.remove_member",
                json!({ "vault_id": id(vault).await?, "email": email }),
            ),
        };
        let answer = client.administer(tool, &arguments, password::own).await?;
        printer.show(&answer, || {
            let vault = answer.get("record").unwrap_or(&answer);
            let members = list(vault, "members")
                .iter()
                .map(|member| vec![text(member, "email"), text(member, "role")]);
            format!(
                "{} {}\n{}",
                text(vault, "id"),
                text(vault, "name"),
                table(&["member", "role"], members)
            )
        });
        Ok(())
    }
}
