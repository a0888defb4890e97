//! The ports through which Aura reaches other systems.

use crate::keyring::Secret;
use async_trait::async_trait;
use aura_types::{Id, Name, Result};
use std::time::Duration;
use url::Url;

/// A mail in plain text.
#[derive(Clone, Debug)]
pub struct Email {
    pub to: String,
    pub subject: String,
    pub body: String,
}

#[async_trait]
pub trait Mailer: Send + Sync {
    /// Returns once a mail server has taken it.
    async fn send(&self, email: &Email) -> Result<()>;
}

#[async_trait]
pub trait Web: Send + Sync {
    /// A small document from a public HTTPS host. It follows no redirect, and reaches no private address.
    /// The error is `NotFound` if the host says that there is none, and otherwise `UpstreamFailed`.
    async fn document(&self, url: &Url) -> Result<Vec<u8>>;
}

pub struct Request {
    pub method: Name,
    pub url: Url,
    pub headers: Vec<(Name, Secret)>,
    pub body: Option<String>,
    pub timeout: Duration,
    /// It must not be sent twice.
    pub is_write: bool,
}

/// The headers of a response that a caller may need in order to go on.
pub const TOLD_HEADERS: [&str; 5] = ["content-type", "etag", "link", "location", "retry-after"];

pub struct Response {
    pub status: u16,
    /// Those of `TOLD_HEADERS` that it has.
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    /// False if the body was too long, too slow or broken off.
    pub is_whole: bool,
}

/// Why there is no response.
pub struct Unanswered {
    pub reason: String,
    /// Whether the service may have got the request.
    pub has_left: bool,
}

/// The hosts that the operator has listed. It follows no redirect, and sends nothing twice.
#[async_trait]
pub trait Services: Send + Sync {
    fn permit(&self, url: &Url) -> Result<()>;

    async fn send(&self, request: &Request) -> Result<Response, Unanswered>;
}

/// Keeps services' credentials outside the store. A version never changes.
#[async_trait]
pub trait SecretStore: Send + Sync {
    async fn put(&self, name: &str, version: Id, secret: &Secret) -> Result<()>;

    async fn get(&self, name: &str, version: Id) -> Result<Secret>;
}

pub struct Outbound {
    pub services: Box<dyn Services>,
    /// Without one, credentials are kept in the store, encrypted.
    pub secret_store: Option<Box<dyn SecretStore>>,
    pub web: Box<dyn Web>,
    /// None if the operator has set no mail server.
    pub mailer: Option<Box<dyn Mailer>>,
}

/// Whether `host`, as a URL spells it, is one of this machine's usual names for itself.
pub fn is_loopback(host: &str) -> bool {
    matches!(host, "127.0.0.1" | "localhost" | "[::1]")
}
