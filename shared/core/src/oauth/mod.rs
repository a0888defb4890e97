//! The OAuth 2.1 authorization server: a person lets a client act for them at `/mcp`.
//!
//! Consent adds a [`Connection`] to their account. Its code and its refresh tokens are numbered tickets, and the
//! connection knows which numbers are still good. So one that is replayed is known, and ends the connection.

mod client;
mod connection;
mod consent;
mod document;
mod exchange;
mod registration;
mod rotation;

pub use client::{Client, Metadata};
pub(crate) use connection::{Connection, list, revoke};
pub use consent::{Authorization, Consent};
pub use exchange::{Grant, Tokens};
pub use registration::{AuthMethod, Registered, Registration};

pub const READ: &str = "read";
pub const WRITE: &str = "write";
