//! `aura login`.

use crate::client::Client;
use crate::home::SignIn;
use crate::password;
use crate::print::Printer;
use anyhow::Result;
use aura_core::account::Token;
use aura_core::{Error, TenantId};
use serde_json::json;
use std::io::IsTerminal;

#[derive(clap::Args)]
pub struct Login {
    #[arg(long, value_name = "NAME")]
    tenant: TenantId,
    /// Your email
    #[arg(long, value_name = "EMAIL")]
    user: Option<String>,
    /// Read the password from standard input
    #[arg(long)]
    password_stdin: bool,
    /// The deployment [default: that of the saved sign-in, or the local server]
    #[arg(long, env = "AURA_API_URL")]
    url: Option<String>,
}

impl Login {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let client = Client::new(&Client::chosen_url(self.url)?, None)?;
        let email = self.user.map_or_else(ask_email, Ok)?;
        let password = if self.password_stdin {
            password::stdin()
        } else {
            password::own()
        }?;
        let request = json!({ "tenant": self.tenant, "email": email, "password": password });
        let Token { token, expires_at } =
            serde_json::from_value(client.post(&["api", "auth", "login"], &request).await?)?;
        let saved = SignIn {
            url: client.origin(),
            tenant: self.tenant,
            email,
            token,
            from_dev: false,
        };
        saved.save()?;
        let SignIn {
            url,
            tenant,
            email,
            token,
            ..
        } = saved;
        let answer = json!({ "url": url, "tenant": tenant, "email": email, "token": token, "expires_at": expires_at });
        printer.show(&answer, || {
            format!("Signed in to {tenant} at {url} as {email}, until {expires_at}.")
        });
        Ok(())
    }
}

/// Without a terminal, the email of the saved sign-in.
fn ask_email() -> Result<String> {
    if !std::io::stdin().is_terminal() {
        return Ok(SignIn::load()?
            .ok_or_else(|| Error::invalid("Give your email with --user."))?
            .email);
    }
    eprint!("Email: ");
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    Ok(line.trim().to_owned())
}
