//! Dynamic registration, by RFC 7591. A client's id is its registration, encrypted, so that strangers can store nothing.

use super::OAuthErrorKind::{InvalidClient, InvalidRedirectUri};
use super::{Client, Metadata, OAuthError};
use aura_engine::identity::token;
use aura_engine::instance::Instance;
use aura_engine::keyring::{Secret, Ticket};
use aura_store::codec::{Encoding, Stored};
use aura_types::{Error, Result, limits};
use serde::{Deserialize, Serialize};

const SECRET_BYTES: usize = 32;

/// The body of `/oauth/register`.
#[derive(Deserialize)]
pub struct Registration {
    pub client_name: Option<String>,
    pub redirect_uris: Vec<String>,
    token_endpoint_auth_method: Option<AuthMethod>,
}

/// How a client proves itself at `/oauth/token`, besides PKCE.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuthMethod {
    ClientSecretBasic,
    ClientSecretPost,
    /// RFC 7591 lets a server replace a method that it does not offer.
    #[serde(other)]
    None,
}

impl AuthMethod {
    pub const ALL: [Self; 3] = [Self::None, Self::ClientSecretBasic, Self::ClientSecretPost];
}

#[derive(Serialize)]
pub struct Registered {
    client_id: Secret,
    token_endpoint_auth_method: AuthMethod,
    #[serde(flatten)]
    secret: Option<IssuedSecret>,
}

#[derive(Serialize)]
struct IssuedSecret {
    client_secret: Secret,
    /// Zero stands for never.
    client_secret_expires_at: u64,
}

/// The id of a client that has no secret.
#[derive(Serialize, Deserialize)]
struct Public {
    /// Always empty, but it has its place in the format.
    client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Vec<String>,
}

impl Public {
    fn client(self) -> Result<Client> {
        let Self {
            client_id,
            client_name,
            redirect_uris,
        } = self;
        Client::new(
            &Metadata {
                client_id,
                client_name,
                redirect_uris,
            },
            None,
        )
    }
}

impl Stored for Public {
    const ENCODING: Encoding = Encoding::Postcard;
}

impl Ticket for Public {
    const KIND: &str = "client";
}

/// The id of a client that has a secret.
#[derive(Serialize, Deserialize)]
struct Confidential {
    public: Public,
    secret_hash: [u8; 32],
    /// False for a client that named no method. Some of those insist on a secret, and others ignore it.
    needs_secret: bool,
}

impl Stored for Confidential {
    const ENCODING: Encoding = Encoding::Postcard;
}

impl Ticket for Confidential {
    const KIND: &str = "confidential client";
}

pub fn register(
    instance: &Instance,
    registration: &Registration,
) -> Result<Registered, OAuthError> {
    let metadata = Metadata {
        client_id: None,
        client_name: registration.client_name.clone(),
        redirect_uris: registration.redirect_uris.clone(),
    };
    let Client {
        name,
        redirect_uris,
        ..
    } = Client::new(&metadata, None).map_err(|error| InvalidRedirectUri.because(error.message))?;
    if redirect_uris.iter().map(|uri| uri.len() + 2).sum::<usize>() > limits::REDIRECT_BYTES {
        return Err(InvalidRedirectUri.because(format!(
            "`redirect_uris` may have {} bytes in all.",
            limits::REDIRECT_BYTES
        )));
    }

    let public = Public {
        client_id: None,
        client_name: Some(name.into()),
        redirect_uris,
    };
    let asked = registration.token_endpoint_auth_method;
    let method = asked.unwrap_or(AuthMethod::ClientSecretBasic);
    if method == AuthMethod::None {
        let client_id = public.encrypt(&instance.keyring())?;
        return Ok(Registered {
            client_id,
            token_endpoint_auth_method: method,
            secret: None,
        });
    }
    let client_secret = Secret::random(SECRET_BYTES)?;
    let secret_hash = token::hash(&client_secret).into();
    Ok(Registered {
        client_id: Confidential {
            public,
            secret_hash,
            needs_secret: asked.is_some(),
        }
        .encrypt(&instance.keyring())?,
        token_endpoint_auth_method: method,
        secret: Some(IssuedSecret {
            client_secret,
            client_secret_expires_at: 0,
        }),
    })
}

/// The client that was registered as `id`.
pub(super) fn client(instance: &Instance, id: &str) -> Result<Client> {
    if let Some(Confidential {
        public,
        needs_secret,
        ..
    }) = Confidential::decrypt(&instance.keyring(), id)
    {
        return Ok(Client {
            needs_secret,
            ..public.client()?
        });
    }
    match Public::decrypt(&instance.keyring(), id) {
        Some(public) => public.client(),
        None => Err(Error::invalid(
            "This client is not registered here. Remove Aura from it, and add it again.",
        )),
    }
}

/// Whether the client has given the secret that it was issued. A wrong one is refused.
pub(super) fn authenticate(
    instance: &Instance,
    id: Option<&str>,
    secret: Option<&Secret>,
) -> Result<bool, OAuthError> {
    let (Some(id), Some(secret)) = (id, secret) else {
        return Ok(false);
    };
    if secret.expose().is_empty() {
        return Ok(false);
    }
    match Confidential::decrypt(&instance.keyring(), id) {
        // Hashes compare in constant time.
        Some(client) if token::hash(secret) == client.secret_hash => Ok(true),
        Some(_) => Err(InvalidClient.because("The `client_secret` is wrong.")),
        None => Ok(false),
    }
}
