//! Stores a service's credential, for one tenant and for the hosts that the service had when it was set.

use super::request::is_header_value;
use crate::audit::Change;
use crate::catalog::{Auth, Service};
use crate::keyring::Secret;
use crate::pipeline::{Access, Basis, Outcome, Output, Plan};
use crate::store::codec::{Encoding, Stored};
use crate::store::{Expect, layout};
use crate::value::Value;
use crate::{Aura, Code, Error, Id, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

const SIGNING_CHARS: usize = 32;

#[derive(Serialize, Deserialize)]
struct Kept {
    /// The call that set it.
    version: Id,
    origins: Vec<String>,
    /// None if it is in the safe.
    encrypted: Option<Vec<u8>>,
}

impl Stored for Kept {
    const ENCODING: Encoding = Encoding::Postcard;
}

pub struct Deposit {
    name: String,
    version: Id,
    secret: Secret,
}

impl Deposit {
    pub async fn make(&self, aura: &Aura) -> Result<()> {
        safe(aura)?.put(&self.name, self.version, &self.secret).await
    }
}

fn safe(aura: &Aura) -> Result<&dyn crate::outbound::Safe> {
    aura.outbound.safe.as_deref().ok_or_else(|| Error::internal("a credential is in a safe that this instance lacks"))
}

fn name(access: &Access<'_>, service: &Service) -> String {
    format!("{}/{}", access.tenant(), service.code)
}

fn origins(service: &Service) -> Vec<String> {
    let token_url = if let Auth::ClientCredentials { token_url, .. } = &service.auth { Some(token_url) } else { None };
    let urls = [&service.base_url].into_iter().chain(token_url).filter_map(|url| Url::parse(url).ok());
    urls.map(|url| url.origin().ascii_serialization()).collect()
}

/// What the credential must look like, if `secret` does not.
fn misfit(auth: &Auth, secret: &str) -> Option<&'static str> {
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

pub async fn set_secret(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let service = access.catalog().service(arguments.get("service").text().unwrap_or_default())?;
    let secret = arguments.get("credential").text().unwrap_or_default();
    if let Some(shape) = misfit(&service.auth, secret) {
        return Err(Error::invalid(format!("The credential that {} takes is {shape}.", service.code)));
    }
    let (key, name, version) = (layout::credential(access.tenant(), &service.code), name(access, service), access.id);
    let (old, stamp) = access.reader.load::<Kept>(key.clone()).await?.unzip();
    let in_safe = access.aura.outbound.safe.is_some();
    let encrypted =
        (!in_safe).then(|| access.aura.keyring().encrypt(name.as_bytes(), secret.as_bytes())).transpose()?;
    let new = Kept { version, origins: origins(service), encrypted };
    let [before, after] = [old.as_ref(), Some(&new)]
        .map(|kept| kept.map(|kept| json!({ "for": kept.origins, "set_at": kept.version.time() })));
    let shown = json!({ "service": service.code, "for": new.origins });
    let mut plan = Plan {
        deposit: in_safe.then(|| Box::new(Deposit { name, version, secret: secret.into() })),
        changes: vec![Change::between("aura.secret", &service.code, before.as_ref(), after.as_ref())],
        basis: vec![Basis { name: "the tenant's app".into(), version: access.catalog().version }],
        ..Plan::writing(Outcome::plain(format!("Stored the credential of {}.", service.code), "secret", &shown))
    };
    plan.transaction.put(key, Expect::unchanged(stamp), &new)?;
    Ok(plan)
}

pub async fn list_secrets(access: &Access<'_>) -> Result<Plan> {
    let services = &access.catalog().services;
    let keys = services.iter().map(|service| layout::credential(access.tenant(), &service.code)).collect();
    let mut rows = Vec::new();
    for (service, item) in services.iter().zip(access.reader.get(keys).await?) {
        let kept = item.map(|item| Kept::decode(&item.body)).transpose()?;
        let state = match &kept {
            _ if service.auth == Auth::None => "not needed",
            Some(kept) if kept.origins == origins(service) => "set",
            Some(_) => "set for another host",
            None => "missing",
        };
        let set_at = kept.map(|kept| kept.version.time());
        rows.push(
            json!({ "service": service.code, "base_url": service.base_url, "credential": state, "set_at": set_at }),
        );
    }
    Output::new(format!("{} services.", rows.len())).with("rows", &rows).map(Plan::answering)
}

/// The service's credential, and its version.
pub async fn load(access: &Access<'_>, service: &Service) -> Result<(Secret, Id)> {
    let (aura, code, name) = (access.aura, &service.code, name(access, service));
    let unset = |why: &str| {
        Code::PreconditionFailed.because(format!("{why}. An admin sets it with `aura secrets set {code}`."))
    };
    let kept = access.reader.load::<Kept>(layout::credential(access.tenant(), code)).await?;
    let (kept, _) = kept.ok_or_else(|| unset(&format!("The service {code} has no credential")))?;
    let secret = match (&kept.encrypted, aura.secrets.get(&kept.version)) {
        (Some(encrypted), _) => {
            let plain =
                aura.keyring().decrypt(name.as_bytes(), encrypted).and_then(|bytes| String::from_utf8(bytes).ok());
            plain.ok_or_else(|| Error::internal("a credential does not decrypt"))?.into()
        }
        (None, Some(known)) => known,
        (None, None) => {
            let secret = safe(aura)?.get(&name, kept.version).await?;
            aura.secrets.insert(kept.version, secret.clone());
            secret
        }
    };
    match kept.origins == origins(service) && misfit(&service.auth, secret.expose()).is_none() {
        true => Ok((secret, kept.version)),
        false => Err(unset(&format!("The credential of {code} was set for another host or `auth`"))),
    }
}
