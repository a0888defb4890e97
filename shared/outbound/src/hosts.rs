//! The hosts that an operator lets `http` commands reach.

use crate::is_public;
use aura_core::{Error, Result};
use ipnet::IpNet;
use std::net::IpAddr;
use std::str::FromStr;
use url::{Host, Url};

#[derive(Clone, Debug)]
pub enum Allowed {
    /// On one port, or on any.
    Host(Host, Option<u16>),
    /// Private addresses that an allowed name may resolve to.
    Network(IpNet),
}

impl FromStr for Allowed {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Ok(network) = text.trim().parse() {
            return Ok(Self::Network(network));
        }
        let split = text
            .trim()
            .rsplit_once(':')
            .and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
        let (host, port) = split.unwrap_or((text.trim(), None));
        let wrong = || {
            Error::invalid(format!(
                "`{text}` is not HOST, HOST:PORT or a network such as 10.0.0.0/8."
            ))
        };
        Host::parse(host)
            .ok()
            .filter(|_| !host.contains('*'))
            .map(|host| Self::Host(host, port))
            .ok_or_else(wrong)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Hosts(pub Vec<Allowed>);

impl Hosts {
    pub fn allows(&self, url: &Url) -> bool {
        self.0.iter().any(|allowed| {
            matches!(allowed, Allowed::Host(host, port) if url.host().is_some_and(|own| own == *host)
                && port.is_none_or(|port| url.port_or_known_default() == Some(port)))
        })
    }

    /// Whether the allowed `name` may be reached at `address`. Whoever runs its DNS must not be able to aim it inwards.
    pub fn reaches(&self, name: &str, address: IpAddr) -> bool {
        let is_listed = |allowed: &Allowed| match allowed {
            Allowed::Network(network) => network.contains(&address),
            Allowed::Host(Host::Ipv4(own), _) => address == *own,
            Allowed::Host(Host::Ipv6(own), _) => address == *own,
            Allowed::Host(Host::Domain(_), _) => false,
        };
        is_public(address)
            || (name == "localhost" && address.is_loopback())
            || self.0.iter().any(is_listed)
    }
}
