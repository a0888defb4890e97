//! `aura secrets`.

use crate::client::Client;
use crate::password;
use crate::print::Printer;
use anyhow::Result;
use serde_json::json;
use std::io::IsTerminal;

#[derive(clap::Subcommand)]
pub enum Secrets {
    /// Store a service's credential, from standard input
    Set { service: String },
    /// List the services, and which have a credential
    List,
}

impl Secrets {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let client = Client::signed_in()?;
        let Self::Set { service } = self else {
            printer.rows(
                &client.call("cmd:aura.secret.list", &json!({})).await?,
                &["service", "base_url", "credential", "set_at"],
            );
            return Ok(());
        };
        let credential = match std::io::stdin().is_terminal() {
            true => rpassword::prompt_password(format!("The credential of {service}: "))?,
            false => std::io::read_to_string(std::io::stdin())?,
        };
        let arguments = json!({ "service": service, "credential": credential.trim() });
        let answer = client
            .administer("cmd:aura.secret.set", &arguments, password::own)
            .await?;
        printer.show(&answer, || format!("Stored the credential of {service}."));
        Ok(())
    }
}
