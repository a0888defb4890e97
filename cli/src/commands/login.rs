//! `aura login`.

use crate::client::Client;
use crate::home::SignIn;
use crate::password;
use crate::print::Printer;
use anyhow::Result;
use aura_core::account::{self, Token};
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
        let email = match self.user {
            Some(email) => email,
            None => ask_email()?,
        };
        let login = account::Login {
            tenant: self.tenant,
            email,
            password: password::own_or_stdin(self.password_stdin)?,
        };
        let answer = client
            .post(&["api", "auth", "login"], &json!(login))
            .await?;
        let Token { token, expires_at } = serde_json::from_value(answer)?;
        let saved = SignIn {
            url: client.origin(),
            tenant: login.tenant,
            email: login.email,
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
        let answer = json!({
            "url": url,
            "tenant": tenant,
            "email": email,
            "token": token,
            "expires_at": expires_at,
        });
        printer.show(&answer, || {
            format!("Signed in to {tenant} at {url} as {email}, until {expires_at}.")
        });
        Ok(())
    }
}

/// Without a terminal, the email of the saved sign-in.
fn ask_email() -> Result<String> {
    if !std::io::stdin().is_terminal() {
        return match SignIn::load()? {
            Some(saved) => Ok(saved.email),
            None => Err(Error::invalid("Give your email with --user.").into()),
        };
    }
    eprint!("Email: ");
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    Ok(line.trim().to_owned())
}
