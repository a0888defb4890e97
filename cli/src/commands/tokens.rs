//! `aura tokens`.

use crate::client::Client;
use crate::password;
use crate::print::{Printer, shown};
use anyhow::Result;
use aura_core::tools::tokens::{CreateToken, ListTokens, OneToken, RevokeToken};

const COLUMNS: [&str; 5] = [
    "name",
    "read_only",
    "max_writes",
    "last_used_at",
    "expires_at",
];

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
                let tool = CreateToken {
                    name,
                    read_only: Some(read_only),
                    max_writes,
                    expires_in_days,
                };
                let answer = client.administer(&tool, password::own).await?;
                printer.outcome(&answer, reveal);
            }
            Self::Revoke { name } => {
                let tool = RevokeToken { name };
                let answer = client.administer(&tool, password::own).await?;
                printer.outcome(&answer, |_| format!("Revoked {}.", tool.name));
            }
            Self::List => {
                let answer = client.run(&ListTokens {}).await?;
                printer.rows(&answer.json, &COLUMNS);
            }
        }
        Ok(())
    }
}

/// The notice goes to standard error, so that a script captures the token alone.
fn reveal(created: &OneToken) -> String {
    eprintln!(
        "This is the only time that the token is shown. It expires at {}.",
        created.api_token.expires_at
    );
    shown(&created.token)
}
