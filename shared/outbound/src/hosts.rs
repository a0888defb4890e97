//! The hosts that an operator lets `http` commands reach.

use crate::addresses::is_public;
use aura_core::{Error, Result};
use ipnet::IpNet;
use std::net::IpAddr;
use std::str::FromStr;
use url::{Host, Url};

#[derive(Clone, Debug)]
pub enum Allowed {
    /// A host, on one port or on any.
    Host(Host, Option<u16>),
    /// Private addresses that an allowed name may resolve to.
    Network(IpNet),
}

impl FromStr for Allowed {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let trimmed = text.trim();
        if let Ok(network) = trimmed.parse() {
            return Ok(Self::Network(network));
        }
        let (name, port) = split_port(trimmed);
        match Host::parse(name) {
            // A wildcard parses as a name, but would match nothing.
            Ok(host) if !name.contains('*') => Ok(Self::Host(host, port)),
            _ => Err(Error::invalid(format!(
                "`{text}` is not HOST, HOST:PORT or a network such as 10.0.0.0/8."
            ))),
        }
    }
}

fn split_port(text: &str) -> (&str, Option<u16>) {
    if let Some((host, port)) = text.rsplit_once(':')
        && let Ok(port) = port.parse()
    {
        return (host, Some(port));
    }
    (text, None)
}

impl Allowed {
    fn covers_url(&self, url: &Url) -> bool {
        let Self::Host(host, port) = self else {
            return false;
        };
        let has_host = url.host().is_some_and(|in_url| in_url == *host);
        let has_port = port.is_none() || url.port_or_known_default() == *port;
        has_host && has_port
    }

    fn covers_address(&self, address: IpAddr) -> bool {
        match self {
            Self::Network(network) => network.contains(&address),
            Self::Host(Host::Ipv4(listed), _) => address == *listed,
            Self::Host(Host::Ipv6(listed), _) => address == *listed,
            Self::Host(Host::Domain(_), _) => false,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Hosts(pub Vec<Allowed>);

impl Hosts {
    pub fn allows(&self, url: &Url) -> bool {
        self.0.iter().any(|allowed| allowed.covers_url(url))
    }

    /// Whether the allowed `name` may be reached at `address`. Whoever runs its DNS must not be able to aim it inwards.
    pub fn reaches(&self, name: &str, address: IpAddr) -> bool {
        is_public(address)
            || (name == "localhost" && address.is_loopback())
            || self.0.iter().any(|allowed| allowed.covers_address(address))
    }
}
