//! Fetches documents from public hosts. It connects to the addresses that it has checked, and to no other.

use crate::addresses::is_public;
use async_trait::async_trait;
use aura_core::outbound::Web;
use aura_core::{Code, Error, Result, limits};
use reqwest::{Client, StatusCode, header, redirect};
use std::net::SocketAddr;
use url::Url;

pub struct PublicWeb;

#[async_trait]
impl Web for PublicWeb {
    async fn document(&self, url: &Url) -> Result<Vec<u8>> {
        match tokio::time::timeout(limits::OUTBOUND_TIME, fetch(url)).await {
            Ok(fetched) => fetched,
            Err(_) => Err(failed("it took too long")),
        }
    }
}

fn failed(reason: &str) -> Error {
    Code::UpstreamFailed.because(format!(
        "The client's metadata document could not be fetched: {reason}."
    ))
}

fn connection_failed(_: reqwest::Error) -> Error {
    failed("the connection failed")
}

async fn fetch(url: &Url) -> Result<Vec<u8>> {
    let client = client_for(url).await?;
    let request = client
        .get(url.clone())
        .header(header::ACCEPT, "application/json");
    let mut response = request.send().await.map_err(connection_failed)?;
    match response.status() {
        StatusCode::OK => {}
        StatusCode::NOT_FOUND | StatusCode::GONE => {
            return Err(Code::NotFound
                .because("The client's host has no metadata document at its `client_id`."));
        }
        status => return Err(failed(&format!("its host answered {status}"))),
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(connection_failed)? {
        body.extend(chunk);
        if body.len() > limits::DOCUMENT_BYTES {
            return Err(failed("it is too large"));
        }
    }
    Ok(body)
}

/// A client that is pinned to the addresses of the URL's host, all of which are public.
async fn client_for(url: &Url) -> Result<Client> {
    let (Some(host), Some(port)) = (url.host_str(), url.port_or_known_default()) else {
        return Err(failed("it has no host"));
    };
    let addresses: Vec<SocketAddr> = match tokio::net::lookup_host(format!("{host}:{port}")).await {
        Ok(found) => found.collect(),
        Err(_) => Vec::new(),
    };
    // An unknown name and a private one get the same answer, which so tells nothing of the names on
    // a private network.
    if addresses.is_empty() || !addresses.iter().all(|address| is_public(address.ip())) {
        return Err(failed("its host has no public address"));
    }
    Client::builder()
        .https_only(true)
        .no_proxy()
        .redirect(redirect::Policy::none())
        .resolve_to_addrs(host, &addresses)
        .user_agent("aura")
        .build()
        .map_err(Error::internal)
}
