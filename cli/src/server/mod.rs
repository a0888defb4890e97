//! The local server: all four routers in one process.

mod backup;
mod data;
mod dev;
mod listener;
mod mail;
mod samples;
mod serve;
mod setup;

pub use backup::Backup;
pub use dev::Dev;
pub use listener::Server;
pub use serve::Serve;

use anyhow::Result;
use aura_core::outbound::{Mailer, Outbound};
use aura_core::{Aura, Upgrade};
use aura_http::{App, Site};
use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

const MAINTAIN_EVERY: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
struct Reach {
    /// A host that `http` commands may reach, or a private network that such a host may be in; may be repeated
    #[arg(long = "allow-host", value_name = "HOST[:PORT]", value_delimiter = ',')]
    hosts: Vec<aura_outbound::Allowed>,
}

impl Reach {
    fn outbound(&self, mailer: Option<Box<dyn Mailer>>) -> Outbound {
        aura_outbound::outbound(aura_outbound::Hosts(self.hosts.clone()), mailer)
    }
}

/// Serves Aura, and does its periodic work.
async fn start(aura: Arc<Aura>, site: Site, address: SocketAddr) -> Result<Server> {
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .init();
    let maintained = Arc::downgrade(&aura);
    let app = App::new(aura, site);
    let admission = app.admission.clone();
    let server = Server::listen(
        address,
        app.router(aura_console::all_routes()),
        async move { admission.drained().await },
    )
    .await?;
    tokio::spawn(maintain(maintained));
    Ok(server)
}

/// Holds the instance weakly, so that the store is closed when the server has stopped.
async fn maintain(instance: Weak<Aura>) {
    while let Some(aura) = instance.upgrade() {
        // A failure has been logged, and the next round tries again.
        _ = aura.seal_trails().await;
        let upgrade = aura.maintain().await;
        drop(aura);
        if !matches!(upgrade, Ok(Upgrade::Unfinished)) {
            tokio::time::sleep(MAINTAIN_EVERY).await;
        }
    }
}
