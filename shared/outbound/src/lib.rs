//! The adapters for the core's outbound ports.

mod hosts;
mod services;
mod smtp;
mod web;

pub use hosts::{Allowed, Hosts};
pub use services::ListedServices;
pub use smtp::Smtp;
pub use web::{PublicWeb, is_public};

use aura_core::outbound::{Mailer, Outbound};

pub fn outbound(hosts: Hosts, mailer: Option<Box<dyn Mailer>>) -> Outbound {
    Outbound {
        services: Box::new(ListedServices::new(hosts)),
        safe: None,
        web: Box::new(PublicWeb),
        mailer,
    }
}
