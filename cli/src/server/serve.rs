//! `aura serve`.

use super::{DEFAULT_PORT, Reach, data, mail};
use crate::print::Printer;
use crate::{home, password};
use anyhow::Result;
use aura_core::account::Login;
use aura_core::keyring::Secret;
use aura_core::{Error, TenantId};
use aura_http::Site;
use serde_json::json;
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Serve {
    /// The port to listen on; 0 picks a free one
    #[arg(long, default_value_t = DEFAULT_PORT)]
    port: u16,
    /// The address to listen on
    #[arg(long, default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
    /// Where people reach it, such as https://aura.example.com behind your TLS proxy
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    #[command(flatten)]
    reach: Reach,
    /// The data folder [default: ~/.aura/server]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// On the first start: the first tenant's name
    #[arg(long, value_name = "NAME", requires = "admin")]
    tenant: Option<TenantId>,
    /// On the first start: the instance admin, whose password is generated and printed once
    #[arg(long, value_name = "EMAIL", requires = "tenant")]
    admin: Option<String>,
    /// Read the admin's password from standard input, instead of generating one
    #[arg(long, requires = "admin")]
    password_stdin: bool,
}

impl Serve {
    pub async fn run(self, printer: Printer) -> Result<()> {
        if !self.bind.is_loopback() && self.public_url.is_none() {
            return Err(Error::invalid(
                "To listen beyond this machine, say where people reach it with --public-url.",
            )
            .into());
        }
        let site = self
            .public_url
            .as_deref()
            .map(Site::at)
            .transpose()?
            .unwrap_or_default();
        let outbound = self.reach.outbound(mail::from_environment()?);
        let aura = data::on_sqlite(
            &self.data.map_or_else(|| home::path("server"), Ok)?,
            outbound,
        )?;
        let first_admin = if aura.is_founded().await? {
            None
        } else {
            // Never the first visitor: only someone who can start the process names the admin.
            let unnamed = || {
                Error::invalid(
                    "This data folder has no admin yet. Start once with --tenant NAME --admin EMAIL.",
                )
            };
            let (tenant, email) = self.tenant.zip(self.admin).ok_or_else(unnamed)?;
            Some(Login {
                tenant,
                email,
                password: if self.password_stdin {
                    password::stdin()?
                } else {
                    Secret::random(18)?
                },
            })
        };
        let server = super::start(aura.clone(), site, (self.bind, self.port).into()).await?;
        let url = self.public_url.unwrap_or_else(|| server.url());
        let (mut ready, mut text) = (
            json!({ "url": url }),
            format!(
                "Aura is serving {0}/mcp, and its console at {0}/console",
                url.trim_end_matches('/')
            ),
        );
        if let Some(admin) = first_admin {
            aura.found(&admin).await?;
            let Login {
                tenant,
                email,
                password,
            } = admin;
            let generated = (!self.password_stdin).then_some(password);
            text += &format!(
                "\n\nSign in with:\n  aura login --url {url} --tenant {tenant} --user {email}"
            );
            text.extend(
                generated.iter().map(|password| {
                    format!("\nThe password, shown only now: {}", password.expose())
                }),
            );
            ready = json!({ "url": url, "tenant": tenant, "email": email, "password": generated });
        }
        printer.show(&ready, || text);
        server.stopped().await
    }
}
