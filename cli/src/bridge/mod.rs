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
use reqwest::{Method, RequestBuilder, StatusCode};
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

impl Serve {
    /// The options that the deployment takes in the query string.
    fn query(&self) -> Vec<(&'static str, String)> {
        let mut query = Vec::new();
        if self.read_only {
            query.push(("read_only", "true".into()));
        }
        for (name, value) in [
            ("model", &self.model),
            ("tools", &self.tools),
            ("names", &self.names),
        ] {
            if let Some(value) = value {
                query.push((name, value.clone()));
            }
        }
        query
    }
}

impl Mcp {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let Self::Serve(serve) = self;
        let bridge = Arc::new(Bridge {
            client: Client::signed_in()?,
            options: serve.query(),
            log: Log::open()?,
        });
        if serve.http {
            http::serve(bridge, serve.port, printer).await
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
        let mut request = self
            .client
            .request(Method::POST, &["mcp"], query)
            .query(&self.options)
            .header("content-type", "application/json");
        for (name, value) in headers {
            request = request.header(name, value);
        }
        let answer = exchange(request.body(body.clone())).await;
        let response = answer.as_ref().ok().map(|(_, response)| response.as_ref());
        self.log
            .append(&self.client.origin(), &body, response, started.elapsed());
        answer.map_err(|error| self.client.unreachable(&error))
    }
}

async fn exchange(request: RequestBuilder) -> reqwest::Result<(StatusCode, Bytes)> {
    let response = request.send().await?;
    let status = response.status();
    Ok((status, response.bytes().await?))
}
