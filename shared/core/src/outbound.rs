//! The ports through which Aura reaches other systems.

use crate::Result;
use async_trait::async_trait;
use url::Url;

/// A mail in plain text.
#[derive(Clone, Debug)]
pub struct Letter {
    pub to: String,
    pub subject: String,
    pub body: String,
}

#[async_trait]
pub trait Mailer: Send + Sync {
    /// Returns once a mail server has taken it.
    async fn send(&self, letter: &Letter) -> Result<()>;
}

#[async_trait]
pub trait Web: Send + Sync {
    /// A small document from a public HTTPS host. It follows no redirect, and reaches no private address.
    async fn document(&self, url: &Url) -> Result<Vec<u8>>;
}

pub struct Outbound {
    pub web: Box<dyn Web>,
    /// None if the operator has set no mail server.
    pub mailer: Option<Box<dyn Mailer>>,
}

/// Whether `host`, as a URL spells it, is one of this machine's usual names for itself.
pub fn is_loopback(host: &str) -> bool {
    matches!(host, "127.0.0.1" | "localhost" | "[::1]")
}
