//! The addresses under which this instance answers. Refusing others stops DNS rebinding and cross-site requests.

use aura_core::{Code, Error, Result};
use axum::http::{HeaderMap, Uri, header, uri::Authority};
use std::sync::Arc;

/// Loopback, and a public URL if it has one.
#[derive(Debug, Default)]
pub struct Site {
    public: Option<(Arc<str>, Authority)>,
}

impl Site {
    pub fn at(public_url: &str) -> Result<Self> {
        let uri = public_url.parse::<Uri>().ok().filter(|uri| uri.path() == "/" && uri.query().is_none());
        match uri.as_ref().map(|uri| (uri.scheme_str(), uri.authority())) {
            Some((Some(scheme @ ("http" | "https")), Some(authority))) => {
                Ok(Self { public: Some((format!("{scheme}://{authority}").into(), authority.clone())) })
            }
            _ => Err(Error::invalid(format!(
                "`{public_url}` is not a URL with no path, such as https://aura.example.com."
            ))),
        }
    }

    /// The URL that links in the answer start with, if the request is addressed to this site and comes from no other.
    pub fn base_url(&self, headers: &HeaderMap) -> Result<Arc<str>> {
        let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let is_public = |host: &Authority| {
            self.public.as_ref().is_some_and(|(_, public)| public.host().eq_ignore_ascii_case(host.host()))
        };
        let is_loopback = |host: &Authority| matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]");
        let unknown = "This server does not answer under that Host. Its operator can name it with --public-url.";
        let host =
            host.filter(|host| is_loopback(host) || is_public(host)).ok_or_else(|| Code::Forbidden.because(unknown))?;
        let base_url = self.public.as_ref().map_or_else(|| format!("http://{host}").into(), |(url, _)| url.clone());
        match headers.get(header::ORIGIN).map(|origin| origin.to_str().unwrap_or_default()) {
            Some(origin) if !origin.eq_ignore_ascii_case(&base_url) && !is_same_loopback(origin, &host) => {
                Err(Code::Forbidden.because("Requests from another Origin are refused."))
            }
            _ => Ok(base_url),
        }
    }
}

/// A page that this same local port served, under any of loopback's names.
fn is_same_loopback(origin: &str, host: &Authority) -> bool {
    let origin = origin.strip_prefix("http://").and_then(|origin| origin.parse::<Authority>().ok());
    origin.is_some_and(|origin| {
        matches!(origin.host(), "127.0.0.1" | "localhost" | "[::1]")
            && host.port().is_some()
            && origin.port() == host.port()
    })
}
