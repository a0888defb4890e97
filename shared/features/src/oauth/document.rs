//! Gets the metadata document of a client whose id is a URL, even while its host turns this server away.

use super::Metadata;
use aura_engine::instance::Instance;
use aura_store::codec::Stored;
use aura_store::{Expect, Transaction, layout};
use aura_types::{Code, Error, Result, TenantId, limits};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

/// The last sound document that a URL served.
#[derive(Serialize, Deserialize)]
struct Fetched {
    metadata: Metadata,
    fetched_at: Timestamp,
}

impl Stored for Fetched {}

pub(super) async fn load(instance: &Instance, tenant: &TenantId, url: &Url) -> Result<Metadata> {
    let key = layout::client_document(tenant, url.as_str());
    let now = instance.now();
    let fallback = match instance.reader().load::<Fetched>(key.clone()).await? {
        Some((last, _)) if now < last.fetched_at + limits::DOCUMENT_FRESH => {
            return Ok(last.metadata);
        }
        Some((last, _)) if now < last.fetched_at + limits::DOCUMENT_KEPT => Some(last.metadata),
        _ => built_in(url),
    };
    match fetch(instance, url).await {
        Ok(metadata) => {
            let fetched = Fetched {
                metadata,
                fetched_at: now,
            };
            let mut transaction = Transaction::default();
            transaction.put_until(key, Expect::Anything, &fetched, now + limits::DOCUMENT_KEPT)?;
            instance.lands(transaction).await?;
            Ok(fetched.metadata)
        }
        Err(error) if error.code == Code::UpstreamFailed => fallback.ok_or(error),
        // Its publisher has withdrawn it, or replaced it with one that is not this client's.
        Err(error) => Err(error),
    }
}

async fn fetch(instance: &Instance, url: &Url) -> Result<Metadata> {
    let body = instance.outbound().web.document(url).await?;
    // A host that challenges robots may serve a page in its place.
    let document: serde_json::Value = serde_json::from_slice(&body)
        .map_err(|_| Code::UpstreamFailed.because("The client's metadata document is not JSON."))?;
    let metadata: Metadata = serde_json::from_value(document).map_err(|_| {
        Error::invalid("The client's metadata document has no list of `redirect_uris`.")
    })?;
    if metadata.client_id.as_deref() != Some(url.as_str()) {
        return Err(Error::invalid(
            "The client's metadata document names another `client_id`.",
        ));
    }
    Ok(metadata)
}

/// The documents of a host that refuses some cloud addresses for good, so that no copy is ever fetched there.
fn built_in(url: &Url) -> Option<Metadata> {
    let (name, redirects): (&str, &[&str]) = match url.as_str() {
        "https://claude.ai/oauth/mcp-oauth-client-metadata" => {
            ("Claude", &["https://claude.ai/api/mcp/auth_callback"])
        }
        "https://claude.ai/oauth/claude-code-client-metadata" => (
            "Claude Code",
            &["http://localhost/callback", "http://127.0.0.1/callback"],
        ),
        _ => return None,
    };
    Some(Metadata {
        client_id: Some(url.to_string()),
        client_name: Some(name.into()),
        redirect_uris: redirects.iter().map(ToString::to_string).collect(),
    })
}
