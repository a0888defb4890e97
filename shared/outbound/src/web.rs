//! Fetches documents from public hosts. It connects to the addresses that it has checked, and to no other.

use async_trait::async_trait;
use aura_core::outbound::Web;
use aura_core::{Code, Error, Result, limits};
use ipnet::IpNet;
use reqwest::{Client, StatusCode, header, redirect};
use std::net::{IpAddr, SocketAddr};
use url::Url;

/// From IANA's registries of special-purpose addresses. IPv6 is public only within 2000::/3.
const RESERVED: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
    ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";

pub fn is_public(address: IpAddr) -> bool {
    RESERVED.split_whitespace().all(|block| {
        block
            .parse::<IpNet>()
            .is_ok_and(|block| !block.contains(&address))
    })
}

pub struct PublicWeb;

#[async_trait]
impl Web for PublicWeb {
    async fn document(&self, url: &Url) -> Result<Vec<u8>> {
        tokio::time::timeout(limits::OUTBOUND_TIME, fetch(url))
            .await
            .map_err(|_| failed("it took too long"))?
    }
}

fn failed(reason: &str) -> Error {
    Code::UpstreamFailed.because(format!(
        "The client's metadata document could not be fetched: {reason}."
    ))
}

async fn fetch(url: &Url) -> Result<Vec<u8>> {
    let (host, port) = url
        .host_str()
        .zip(url.port_or_known_default())
        .ok_or_else(|| failed("it has no host"))?;
    let found = tokio::net::lookup_host(format!("{host}:{port}")).await;
    let addresses: Vec<SocketAddr> = found.map(Iterator::collect).unwrap_or_default();
    // One answer for both, so that it tells nothing of the names on a private network.
    if addresses.is_empty() || !addresses.iter().all(|address| is_public(address.ip())) {
        return Err(failed("its host has no public address"));
    }
    let client = Client::builder()
        .https_only(true)
        .no_proxy()
        .redirect(redirect::Policy::none());
    let client = client
        .resolve_to_addrs(host, &addresses)
        .user_agent("aura")
        .build()
        .map_err(Error::internal)?;
    let broken = |_| failed("the connection failed");
    let mut response = client
        .get(url.clone())
        .header(header::ACCEPT, "application/json")
        .send()
        .await
        .map_err(broken)?;
    if matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::GONE) {
        return Err(Code::NotFound
            .because("The client's host has no metadata document at its `client_id`."));
    }
    if response.status() != StatusCode::OK {
        return Err(failed(&format!("its host answered {}", response.status())));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        body.extend(chunk);
        if body.len() > limits::DOCUMENT_BYTES {
            return Err(failed("it is too large"));
        }
    }
    Ok(body)
}
