//! `aura mcp serve`: passes an MCP client's messages to the deployment, with the saved sign-in.

mod http;
mod log;
mod stdio;

use crate::client::Client;
use crate::print::Printer;
use anyhow::Result;
use aura_core::Error;
use axum::body::Bytes;
use log::Log;
use reqwest::{Method, StatusCode};
use std::sync::Arc;
use std::time::Instant;

#[derive(clap::Subcommand)]
pub enum Mcp {
    /// Bridge standard input and output, or a loopback port, to your deployment
    Serve(Serve),
}

#[derive(clap::Args)]
pub struct Serve {
    /// Listen on 127.0.0.1, and not on standard input
    #[arg(long)]
    http: bool,
    /// The port for --http; 0 picks a free one
    #[arg(long, requires = "http", default_value_t = 7401)]
    port: u16,
    /// Offer only the tools that read
    #[arg(long)]
    read_only: bool,
    /// Offer only these models' tools
    #[arg(long, value_name = "A,B")]
    model: Option<String>,
    /// `all` lists every tool, and `compact` only the navigation tools
    #[arg(long)]
    tools: Option<String>,
    /// `codes` lists tools by their codes
    #[arg(long)]
    names: Option<String>,
}

impl Mcp {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let Self::Serve(Serve {
            http,
            port,
            read_only,
            model,
            tools,
            names,
        }) = self;
        let options = [
            ("read_only", read_only.then(|| "true".into())),
            ("model", model),
            ("tools", tools),
            ("names", names),
        ];
        let options = options
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect();
        let bridge = Arc::new(Bridge {
            client: Client::signed_in()?,
            options,
            log: Log::open()?,
        });
        if http {
            http::serve(bridge, port, printer).await
        } else {
            stdio::serve(bridge).await
        }
    }
}

struct Bridge {
    client: Client,
    options: Vec<(&'static str, String)>,
    log: Log,
}

impl Bridge {
    async fn forward(
        &self,
        body: Bytes,
        headers: Vec<(&str, String)>,
        query: Option<&str>,
    ) -> Result<(StatusCode, Bytes), Error> {
        let started = Instant::now();
        let request = self
            .client
            .request(Method::POST, &["mcp"], query)
            .query(&self.options)
            .header("content-type", "application/json");
        let request = headers.into_iter().fold(request, |request, (name, value)| {
            request.header(name, value)
        });
        let exchange = async {
            let response = request.body(body.clone()).send().await?;
            Ok((response.status(), response.bytes().await?))
        };
        let answer = exchange
            .await
            .map_err(|error| self.client.unreachable(&error));
        self.log.append(
            &self.client.origin(),
            &body,
            answer.as_ref().ok().map(|(_, body)| &body[..]),
            started.elapsed(),
        );
        answer
    }
}
