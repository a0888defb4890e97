//! `aura tokens`.

use crate::client::Client;
use crate::password;
use crate::print::{Printer, text};
use anyhow::Result;
use serde_json::json;

#[derive(clap::Subcommand)]
pub enum Tokens {
    /// Create an API token for an agent. It is shown once
    Create {
        name: String,
        /// Let it call only the tools that read
        #[arg(long)]
        read_only: bool,
        /// Let it write at most this many times in any hour
        #[arg(long, value_name = "N", conflicts_with = "read_only")]
        max_writes: Option<u64>,
        /// How long it lasts [default: 90]
        #[arg(long, value_name = "DAYS")]
        expires_in_days: Option<u64>,
    },
    /// Refuse a token from its next call on
    Revoke { name: String },
    /// List your tokens
    List,
}

impl Tokens {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let client = Client::signed_in()?;
        match self {
            Self::Create {
                name,
                read_only,
                max_writes,
                expires_in_days,
            } => {
                let token = json!({ "name": name, "read_only": read_only, "max_writes": max_writes, "expires_in_days": expires_in_days });
                let answer = client
                    .administer("cmd:aura.token.create", &token, password::own)
                    .await?;
                printer.show(&answer, || {
                    eprintln!(
                        "This is the only time that the token is shown. It expires at {}.",
                        text(&answer, "api_token/expires_at")
                    );
                    text(&answer, "token")
                });
            }
            Self::Revoke { name } => {
                let answer = client
                    .administer(
                        "cmd:aura.token.revoke",
                        &json!({ "name": name }),
                        password::own,
                    )
                    .await?;
                printer.show(&answer, || format!("Revoked {name}."));
            }
            Self::List => {
                let answer = client.call("cmd:aura.token.list", &json!({})).await?;
                printer.rows(
                    &answer,
                    &[
                        "name",
                        "read_only",
                        "max_writes",
                        "last_used_at",
                        "expires_at",
                    ],
                );
            }
        }
        Ok(())
    }
}
