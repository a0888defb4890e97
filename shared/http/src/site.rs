//! The addresses under which this instance answers. Refusing others stops DNS rebinding and cross-site requests.

use aura_core::outbound::is_loopback;
use aura_core::{Code, Error, Result};
use axum::http::{HeaderMap, Uri, header, uri::Authority};
use std::sync::Arc;

#[derive(Debug, Default)]
pub enum Site {
    #[default]
    Loopback,
    /// A URL with its host, and loopback too.
    Public(Arc<str>, Authority),
    /// Whatever `Host` says, over HTTPS: API Gateway has checked the name, and the function has set the header.
    Gateway,
}

impl Site {
    pub fn at(public_url: &str) -> Result<Self> {
        let uri = public_url
            .parse::<Uri>()
            .ok()
            .filter(|uri| uri.path() == "/" && uri.query().is_none());
        match uri.as_ref().map(|uri| (uri.scheme_str(), uri.authority())) {
            Some((Some(scheme @ ("http" | "https")), Some(authority))) => Ok(Self::Public(
                format!("{scheme}://{authority}").into(),
                authority.clone(),
            )),
            _ => Err(Error::invalid(format!(
                "`{public_url}` is not a URL with no path, such as https://aura.example.com."
            ))),
        }
    }

    /// Whether it is meant to be reached from other machines.
    pub(crate) fn is_public(&self) -> bool {
        match self {
            Self::Loopback => false,
            Self::Public(_, authority) => !is_loopback(authority.host()),
            Self::Gateway => true,
        }
    }

    /// The URL that links in the answer start with, if the request is addressed to this site and comes from no other.
    pub fn base_url(&self, headers: &HeaderMap) -> Result<Arc<str>> {
        let host = headers
            .get(header::HOST)
            .and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let unknown = || {
            Code::Forbidden.because(
                "This server does not answer under that Host. Its operator can set its public URL.",
            )
        };
        let host = host.ok_or_else(unknown)?;
        let base_url: Arc<str> = match self {
            Self::Loopback if is_loopback(host.host()) => format!("http://{host}").into(),
            Self::Public(url, public)
                if is_loopback(host.host()) || public.host().eq_ignore_ascii_case(host.host()) =>
            {
                url.clone()
            }
            Self::Gateway => format!("https://{host}").into(),
            _ => return Err(unknown()),
        };
        match headers
            .get(header::ORIGIN)
            .map(|origin| origin.to_str().unwrap_or_default())
        {
            Some(origin)
                if !origin.eq_ignore_ascii_case(&base_url) && !is_same_loopback(origin, &host) =>
            {
                Err(Code::Forbidden.because("Requests from another Origin are refused."))
            }
            _ => Ok(base_url),
        }
    }
}

/// A page that this same local port served, under any of loopback's names.
fn is_same_loopback(origin: &str, host: &Authority) -> bool {
    let origin = origin
        .strip_prefix("http://")
        .and_then(|origin| origin.parse::<Authority>().ok());
    origin.is_some_and(|origin| {
        is_loopback(origin.host()) && host.port().is_some() && origin.port() == host.port()
    })
}
