//! The adapters for the core's outbound ports.

mod smtp;
mod web;

pub use smtp::Smtp;
pub use web::{PublicWeb, is_public};

use aura_core::outbound::{Mailer, Outbound};

pub fn outbound(mailer: Option<Box<dyn Mailer>>) -> Outbound {
    Outbound { web: Box::new(PublicWeb), mailer }
}
