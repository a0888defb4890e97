//! Stores a service's credential, for one tenant and for the hosts that the service had when it was set.

use aura_catalog::{Auth, Service, is_header_value};
use aura_engine::access::Access;
use aura_engine::instance::Instance;
use aura_engine::keyring::Secret;
use aura_store::codec::{Encoding, Stored};
use aura_store::layout;
use aura_types::{Code, Error, Id, Result};
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use url::Url;

const SIGNING_CHARS: usize = 32;

#[derive(Serialize, Deserialize)]
pub struct Kept {
    /// The call that set it.
    pub version: Id,
    pub origins: Vec<String>,
    /// None if it is in the secret store.
    pub encrypted: Option<Vec<u8>>,
}

impl Stored for Kept {
    const ENCODING: Encoding = Encoding::Postcard;
}

const CACHED_SECRETS: usize = 1000;

/// What has been read from the secret store, by version.
struct Fetched(Cache<Id, Secret>);

impl Default for Fetched {
    fn default() -> Self {
        Self(Cache::new(CACHED_SECRETS))
    }
}

pub fn secret_store(instance: &Instance) -> Result<&dyn aura_engine::outbound::SecretStore> {
    instance.outbound().secret_store.as_deref().ok_or_else(|| {
        Error::internal("a credential is in a secret store that this instance lacks")
    })
}

pub fn name(access: &Access<'_>, service: &Service) -> String {
    format!("{}/{}", access.tenant(), service.code)
}

pub fn origins(service: &Service) -> Vec<String> {
    let token_url = if let Auth::ClientCredentials { token_url, .. } = &service.auth {
        Some(token_url)
    } else {
        None
    };
    let urls = [&service.base_url]
        .into_iter()
        .chain(token_url)
        .filter_map(|url| Url::parse(url).ok());
    urls.map(|url| url.origin().ascii_serialization()).collect()
}

/// What the credential must look like, if `secret` does not.
pub fn misfit(auth: &Auth, secret: &str) -> Option<&'static str> {
    match auth {
        Auth::None => Some("none, as its `auth` is not set"),
        Auth::Basic if !secret.contains(':') => Some("USER:PASSWORD"),
        Auth::ClientCredentials { .. } if !secret.contains(':') => Some("CLIENT_ID:CLIENT_SECRET"),
        Auth::Caller if secret.len() < SIGNING_CHARS => {
            Some("a key of at least 32 characters, which the service also has")
        }
        Auth::Bearer | Auth::Header(_) if !is_header_value(secret) => Some("one line of ASCII"),
        _ => None,
    }
}

/// The service's credential, and its version.
pub async fn load(access: &Access<'_>, service: &Service) -> Result<(Secret, Id)> {
    let (instance, code, name) = (access.instance(), &service.code, name(access, service));
    let unset = |why: &str| {
        Code::PreconditionFailed.because(format!(
            "{why}. An admin sets it with `aura secrets set {code}`."
        ))
    };
    let kept = access
        .reader()
        .load::<Kept>(layout::credential(access.tenant(), code))
        .await?;
    let (kept, _) = kept.ok_or_else(|| unset(&format!("The service {code} has no credential")))?;
    let secret = match (
        &kept.encrypted,
        instance.state::<Fetched>().0.get(&kept.version),
    ) {
        (Some(encrypted), _) => {
            let plain = instance
                .keyring()
                .decrypt(name.as_bytes(), encrypted)
                .and_then(|bytes| String::from_utf8(bytes).ok());
            plain
                .ok_or_else(|| Error::internal("a credential does not decrypt"))?
                .into()
        }
        (None, Some(known)) => known,
        (None, None) => {
            let secret = secret_store(instance)?.get(&name, kept.version).await?;
            instance
                .state::<Fetched>()
                .0
                .insert(kept.version, secret.clone());
            secret
        }
    };
    match kept.origins == origins(service) && misfit(&service.auth, secret.expose()).is_none() {
        true => Ok((secret, kept.version)),
        false => Err(unset(&format!(
            "The credential of {code} was set for another host or `auth`"
        ))),
    }
}
