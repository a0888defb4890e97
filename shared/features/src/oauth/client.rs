//! Who a client says it is, and where it may be sent.

use super::{document, registration};
use aura_engine::instance::Instance;
use aura_engine::outbound;
use aura_types::{Error, Name, Result, TenantId, suggest};
use serde::{Deserialize, Serialize};
use url::Url;

/// What Aura uses of a registration or a metadata document. RFC 7591 has it ignore the rest.
#[derive(Serialize, Deserialize)]
pub struct Metadata {
    pub client_id: Option<String>,
    pub client_name: Option<String>,
    pub redirect_uris: Vec<String>,
}

pub struct Client {
    pub name: Name,
    /// The host that published its metadata document, if it has one. Nobody vouches for any other client's name.
    pub publisher: Option<String>,
    pub(super) redirect_uris: Vec<String>,
    pub(super) needs_secret: bool,
}

pub(super) async fn client(instance: &Instance, tenant: &TenantId, id: &str) -> Result<Client> {
    let Ok(url) = Url::parse(id) else {
        return registration::client(instance, id);
    };
    if url.scheme() != "https" || url.path() == "/" || !is_plain(&url) || url.as_str() != id {
        return Err(Error::invalid(
            "A `client_id` that is a URL must be HTTPS, with a path and no fragment.",
        ));
    }
    let metadata = document::load(instance, tenant, &url).await?;
    Client::new(&metadata, url.host_str())
}

impl Client {
    pub(super) fn new(metadata: &Metadata, publisher: Option<&str>) -> Result<Self> {
        if metadata.redirect_uris.is_empty() {
            return Err(Error::invalid("`redirect_uris` must name at least one."));
        }
        for uri in &metadata.redirect_uris {
            redirect_url(uri)?;
        }
        let words: Vec<_> = metadata
            .client_name
            .iter()
            .flat_map(|name| name.split_whitespace())
            .collect();
        let name = if words.is_empty() {
            "An unnamed client".into()
        } else {
            suggest::shown(&words.join(" ")).into()
        };
        Ok(Self {
            name,
            publisher: publisher.map(str::to_owned),
            redirect_uris: metadata.redirect_uris.clone(),
            needs_secret: false,
        })
    }

    /// `uri`, if it was registered. A program on the person's own machine may listen on any port.
    pub(super) fn redirect(&self, uri: &str) -> Result<Url> {
        let asked = redirect_url(uri)?;
        let differs_in_port = |registered: &str| {
            Url::parse(registered).is_ok_and(|mut url| {
                is_loopback(&url) && url.set_port(asked.port()).is_ok() && url == asked
            })
        };
        let is_registered = self
            .redirect_uris
            .iter()
            .any(|registered| registered == uri || differs_in_port(registered));
        if !is_registered {
            return Err(Error::invalid(
                "The client did not register this `redirect_uri`.",
            ));
        }
        Ok(asked)
    }
}

fn redirect_url(uri: &str) -> Result<Url> {
    let is_safe = |url: &Url| match url.scheme() {
        "http" => is_loopback(url),
        "javascript" | "vbscript" | "data" | "blob" | "file" | "about" | "ftp" | "ws" | "wss" => {
            false
        }
        _ => !url.cannot_be_a_base(),
    };
    match Url::parse(uri) {
        Ok(url) if is_plain(&url) && is_safe(&url) => Ok(url),
        _ => Err(Error::invalid(format!(
            "The redirect `{}` must be HTTPS, HTTP on loopback or an app's own scheme, with no user and no fragment.",
            suggest::shown(uri)
        ))),
    }
}

fn is_plain(url: &Url) -> bool {
    url.fragment().is_none() && url.username().is_empty() && url.password().is_none()
}

pub(super) fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(outbound::is_loopback)
}
