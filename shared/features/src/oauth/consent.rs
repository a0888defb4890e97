//! The authorization request, and the person's answer to it.

use super::exchange::{GrantTicket, Verification};
use super::{Client, READ, WRITE};
use aura_engine::amendment::Amendment;
use aura_engine::call::Door;
use aura_engine::identity::rotation::{CODE_SERIAL, EarlierTokens};
use aura_engine::identity::{Account, Caller, Connection};
use aura_engine::instance::Instance;
use aura_engine::keyring::Ticket;
use aura_types::{CallId, Code, Error, Result, limits, suggest};
use serde::Deserialize;
use std::cmp::Reverse;
use url::{Position, Url};

/// A SHA-256 digest in Base64, with no padding.
const CHALLENGE_CHARS: usize = 43;

/// The query of `/oauth/authorize`.
#[derive(Deserialize)]
pub struct Authorization {
    response_type: String,
    client_id: String,
    /// Empty stands for the only one that the client registered.
    #[serde(default)]
    redirect_uri: String,
    code_challenge: String,
    code_challenge_method: String,
    scope: Option<String>,
    state: Option<String>,
    resource: Option<String>,
}

/// A request that is sound, and waits for the person.
pub struct Consent<'a> {
    pub client: Client,
    pub asks_to_write: bool,
    request: Authorization,
    redirect: Url,
    instance: &'a Instance,
    caller: &'a Caller,
    base_url: &'a str,
}

/// A fault is never sent to the redirect, which anyone can register. It takes a caller, as it may fetch a URL.
pub async fn consent<'a>(
    instance: &'a Instance,
    caller: &'a Caller,
    mut request: Authorization,
    base_url: &'a str,
) -> Result<Consent<'a>> {
    if request.response_type != "code" {
        return Err(Error::invalid("`response_type` must be `code`."));
    }
    if request.code_challenge_method != "S256" || request.code_challenge.len() != CHALLENGE_CHARS {
        return Err(Error::invalid(
            "The client must use PKCE, with an `S256` challenge.",
        ));
    }
    require_resource(request.resource.as_deref(), base_url)?;
    let client = super::client::client(instance, &caller.tenant, &request.client_id).await?;
    if request.redirect_uri.is_empty()
        && let [only] = client.redirect_uris.as_slice()
    {
        request.redirect_uri = only.clone();
    }
    let redirect = client.redirect(&request.redirect_uri)?;
    let asks = |scope| {
        request
            .scope
            .iter()
            .flat_map(|scopes| scopes.split(' '))
            .any(|asked| asked == scope)
    };
    let asks_to_write = asks(WRITE) || !asks(READ);
    Ok(Consent {
        client,
        asks_to_write,
        request,
        redirect,
        instance,
        caller,
        base_url,
    })
}

/// Clients name the site or its `/mcp`, which may have options.
pub(super) fn require_resource(resource: Option<&str>, base_url: &str) -> Result<()> {
    let Some(resource) = resource else {
        return Ok(());
    };
    let mcp = Door::Mcp.url(base_url);
    let without_query = resource.split_once('?').map_or(resource, |(url, _)| url);
    let plain = without_query.trim_end_matches('/');
    if !plain.eq_ignore_ascii_case(&mcp) && !plain.eq_ignore_ascii_case(base_url) {
        return Err(Code::NotFound.because(format!("`resource` must be {mcp}.")));
    }
    Ok(())
}

impl Consent<'_> {
    /// The redirect's scheme and host.
    pub fn redirects_to(&self) -> &str {
        &self.redirect[..Position::AfterPort]
    }

    /// Whether the code goes to a program on the person's own machine, where any program can pose as the client.
    pub fn redirects_to_loopback(&self) -> bool {
        super::client::is_loopback(&self.redirect)
    }

    /// Connects the client, and gives the URL that takes its code to it. Read-only access ends its earlier write access.
    pub async fn allow(&self, read_only: bool) -> Result<String> {
        let instance = self.instance;
        let caller = self.caller;
        let id = instance.next_id();
        let connection = Connection {
            id,
            name: self.client.name.clone(),
            redirects_to: suggest::shown(self.redirects_to()).into(),
            read_only: read_only || !self.asks_to_write,
            serial: CODE_SERIAL,
            renewed_at: id.time(),
            earlier: EarlierTokens::default(),
            client: Some(blake3::hash(self.request.client_id.as_bytes()).to_string()),
            needs_secret: self.client.needs_secret,
        };
        let connect = |account: &mut Account| {
            add_connection(account, &connection);
            Ok(())
        };
        let amendment = Amendment {
            client: Some(&connection.name),
            ..Amendment::in_person(self.caller)?
        };
        amendment
            .commit(instance, CallId(id), "oauth.consent", connect)
            .await?;
        let Authorization {
            client_id,
            redirect_uri,
            code_challenge,
            ..
        } = &self.request;
        let code = GrantTicket {
            tenant: caller.tenant.clone(),
            account: caller.id(),
            generation: caller.account.generation,
            connection: id,
            serial: CODE_SERIAL,
            client: GrantTicket::digest(client_id),
            audience: Door::Mcp.url(self.base_url),
            verification: Some(Verification {
                challenge: code_challenge.clone(),
                redirect: GrantTicket::digest(redirect_uri),
            }),
        };
        Ok(self.answer("code", code.encrypt(&instance.keyring())?.expose()))
    }

    pub fn deny(&self) -> String {
        self.answer("error", "access_denied")
    }

    fn answer(&self, name: &str, value: &str) -> String {
        let mut url = self.redirect.clone();
        url.query_pairs_mut().append_pair(name, value);
        if let Some(state) = &self.request.state {
            url.query_pairs_mut().append_pair("state", state);
        }
        url.query_pairs_mut().append_pair("iss", self.base_url);
        url.into()
    }
}

/// If the account has too many connections, those that were renewed longest ago end.
fn add_connection(account: &mut Account, new: &Connection) {
    let connections = &mut account.connections;
    connections.retain(|other| other.is_live(new.id.time()));
    if new.read_only {
        connections.retain(|other| other.read_only || !other.has_same_client(new));
    }
    connections.sort_by_key(|other| Reverse(other.renewed_at));
    connections.truncate(limits::CONNECTIONS - 1);
    connections.insert(0, new.clone());
}
