//! Tells public IP addresses from private and reserved ones.

use ipnet::IpNet;
use std::net::IpAddr;

/// These come from IANA's registries of special-purpose addresses.
const RESERVED: &[&str] = &[
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    // IPv6 is public only within 2000::/3, and these three are all the rest.
    "::/3",
    "4000::/2",
    "8000::/1",
    // These are within 2000::/3.
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
];

pub fn is_public(address: IpAddr) -> bool {
    for block in RESERVED {
        // A mistyped block closes every address, and opens none.
        let Ok(block) = block.parse::<IpNet>() else {
            return false;
        };
        if block.contains(&address) {
            return false;
        }
    }
    true
}
