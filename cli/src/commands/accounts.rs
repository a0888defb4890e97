//! `aura users` and `aura tenants`.

use crate::client::Client;
use crate::password;
use crate::print::{Printer, text};
use anyhow::Result;
use serde_json::json;

#[derive(clap::Subcommand)]
pub enum Users {
    /// Create an account
    Create {
        email: String,
        /// A role to give it; may be repeated
        #[arg(long = "role", value_name = "ROLE", value_delimiter = ',')]
        roles: Vec<String>,
        /// Read its password from standard input
        #[arg(long)]
        password_stdin: bool,
    },
    /// Invite someone to choose their own password
    Invite {
        email: String,
        /// A role to give them; may be repeated
        #[arg(long = "role", value_name = "ROLE", value_delimiter = ',')]
        roles: Vec<String>,
    },
    /// Replace an account's roles
    SetRoles {
        email: String,
        /// Its roles from now on
        #[arg(value_name = "ROLE", value_delimiter = ',')]
        named: Vec<String>,
        /// The same, as `create` takes them
        #[arg(long = "role", value_name = "ROLE", value_delimiter = ',')]
        roles: Vec<String>,
    },
    /// Refuse an account from its next call on
    Disable { email: String },
    /// Let a disabled account sign in again
    Enable { email: String },
    /// List the accounts
    List,
}

impl Users {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let client = Client::signed_in()?;
        let (action, arguments) = match self {
            Self::Create {
                email,
                roles,
                password_stdin,
            } => (
                "create",
                json!({ "email": email, "roles": roles, "password": password::new(password_stdin)? }),
            ),
            Self::Invite { email, roles } => ("invite", json!({ "email": email, "roles": roles })),
            Self::SetRoles {
                email,
                named,
                roles,
            } => (
                "set_roles",
                json!({ "email": email, "roles": ([named, roles].concat()) }),
            ),
            Self::Disable { email } => ("disable", json!({ "email": email })),
            Self::Enable { email } => ("enable", json!({ "email": email })),
            Self::List => {
                printer.rows(
                    &client.call_all("cmd:aura.user.list", &[]).await?,
                    &["email", "roles", "invited", "verified", "disabled", "id"],
                );
                return Ok(());
            }
        };
        let tool = format!("cmd:aura.user.{action}");
        let answer = match action {
            "create" => {
                client
                    .administer_in_person(&tool, &arguments, password::own()?)
                    .await?
            }
            _ => client.administer(&tool, &arguments, password::own).await?,
        };
        printer.show(&answer, || {
            let is = |state: &&str| text(&answer, &format!("user/{state}")) == "true";
            let state = ["disabled", "invited"]
                .into_iter()
                .find(is)
                .unwrap_or("active");
            let link = answer.get("link").map(|_| {
                format!(
                    "\nNo mail server is set, so give them this link:\n{}",
                    text(&answer, "link")
                )
            });
            let roles = Some(text(&answer, "user/roles"))
                .filter(|roles| !roles.is_empty())
                .unwrap_or("none".into());
            format!(
                "{} is {state}. Roles: {roles}.{}",
                text(&answer, "user/email"),
                link.unwrap_or_default()
            )
        });
        Ok(())
    }
}

#[derive(clap::Subcommand)]
pub enum Tenants {
    /// Create a tenant, with you as its first admin
    Create { name: String },
    /// List the tenants
    List,
}

impl Tenants {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let client = Client::signed_in()?;
        match self {
            Self::Create { name } => {
                let answer = client
                    .administer(
                        "cmd:aura.tenant.create",
                        &json!({ "name": name }),
                        password::own,
                    )
                    .await?;
                let (name, admin) = (text(&answer, "tenant/name"), text(&answer, "tenant/admin"));
                printer.show(&answer, || {
                    format!(
                        "Created {name}. Sign in with the same password:\n  aura login --tenant {name} --user {admin}"
                    )
                });
            }
            Self::List => printer.rows(
                &client.call_all("cmd:aura.tenant.list", &[]).await?,
                &["name", "version"],
            ),
        }
        Ok(())
    }
}
