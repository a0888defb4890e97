//! The OAuth 2.1 authorization server: a person lets a client act for them at `/mcp`.
//!
//! Consent adds a [`Connection`] to their account. Its code and its refresh tokens are tickets that carry a turn, and
//! each use moves the connection to the next turn. So one that is used again is known, and ends the connection.

mod client;
mod connection;
mod consent;
mod exchange;

pub use client::{Client, Metadata};
pub(crate) use connection::{Connection, list, revoke};
pub use consent::{Authorization, Consent};
pub use exchange::{Grant, Tokens};

pub const READ: &str = "read";
pub const WRITE: &str = "write";
