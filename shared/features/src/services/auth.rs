//! Proves to a service who is calling: Aura with a stored credential, or the caller with a token that Aura signs.

use super::credential;
use super::deadline::send_by;
use super::request::{encoded, escaped};
use aura_catalog::{Auth, Http, Service};
use aura_engine::access::Access;
use aura_engine::instance::Instance;
use aura_engine::keyring::Secret;
use aura_engine::outbound::Request;
use aura_types::value::Json;
use aura_types::{Code, Error, Id, Name, Result, limits};
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{EncodingKey, Header};
use quick_cache::sync::Cache;
use serde_json::json;
use url::Url;

/// An access token is given up this long before its end, and kept this long if its end is not told.
const MARGIN: SignedDuration = SignedDuration::from_secs(30);

const CACHED_TOKENS: usize = 1000;

/// Services' access tokens with their ends, by the version of the credential and the scope.
struct AccessTokens(Cache<(Id, Option<Name>), (Secret, Timestamp)>);

impl Default for AccessTokens {
    fn default() -> Self {
        Self(Cache::new(CACHED_TOKENS))
    }
}

pub struct Proof {
    auth: Auth,
    /// The stored credential and its version, unless the service needs none.
    credential: Option<(Secret, Id)>,
    /// What has been made from the credential.
    derived: Vec<Secret>,
}

impl Proof {
    pub async fn find(access: &Access<'_>, service: &Service) -> Result<Self> {
        let auth = service.auth.clone();
        if let Auth::ClientCredentials { token_url, .. } = &auth {
            access
                .instance()
                .outbound()
                .services
                .permit(&Url::parse(token_url).map_err(Error::internal)?)?;
        }
        let credential = if auth == Auth::None {
            None
        } else {
            Some(credential::load(access, service).await?)
        };
        let signed = credential
            .iter()
            .filter(|_| auth == Auth::Caller)
            .map(|(key, _)| caller_token(access, service, key));
        Ok(Self {
            derived: signed.collect::<Result<_>>()?,
            auth,
            credential,
        })
    }

    pub async fn attach(
        &mut self,
        instance: &Instance,
        request: &mut Request,
        deadline: Timestamp,
    ) -> Result<()> {
        let Some((secret, version)) = &self.credential else {
            return Ok(());
        };
        let (name, scheme) = match &self.auth {
            Auth::None => return Ok(()),
            Auth::Query(name) => {
                request
                    .url
                    .query_pairs_mut()
                    .append_pair(name, secret.expose());
                return Ok(());
            }
            Auth::Header(name) => (name.as_str(), ""),
            Auth::Bearer | Auth::Caller => ("authorization", "Bearer "),
            Auth::Basic => {
                self.derived
                    .push(BASE64_STANDARD.encode(secret.expose()).into());
                ("authorization", "Basic ")
            }
            Auth::ClientCredentials {
                token_url,
                scope,
                in_body,
            } => {
                self.derived.push(
                    access_token(
                        instance,
                        (secret, *version),
                        token_url,
                        scope.as_ref(),
                        *in_body,
                        deadline,
                    )
                    .await?,
                );
                ("authorization", "Bearer ")
            }
        };
        request
            .headers
            .retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        request.headers.push((
            name.into(),
            format!("{scheme}{}", self.derived.last().unwrap_or(secret).expose()).into(),
        ));
        Ok(())
    }

    /// The service has refused the access token, so the next call gets another.
    pub fn forget(&self, instance: &Instance) {
        if let (Auth::ClientCredentials { scope, .. }, Some((_, version))) =
            (&self.auth, &self.credential)
        {
            instance
                .state::<AccessTokens>()
                .0
                .remove(&(*version, scope.clone()));
        }
    }

    /// All that must not come back in a response, longest first: a password or a token is secret without its user or scheme.
    /// Each is also there as a URL and as JSON would spell it.
    pub fn secrets(&self) -> Vec<String> {
        let whole = self
            .credential
            .iter()
            .map(|(secret, _)| secret)
            .chain(&self.derived)
            .map(Secret::expose);
        let inner = whole
            .clone()
            .filter_map(|text| text.split_once([':', ' ']))
            .map(|(user, rest)| if rest.is_empty() { user } else { rest });
        let spellings = |text: &str| {
            let quoted = text.escape_debug().to_string().replace("\\'", "'");
            [
                text.to_owned(),
                escaped(text),
                quoted.replace('/', "\\/"),
                quoted,
            ]
        };
        let mut secrets: Vec<_> = whole
            .chain(inner.filter(|text| text.len() >= 6))
            .flat_map(spellings)
            .collect();
        secrets.sort_by_key(|text| std::cmp::Reverse(text.len()));
        secrets
    }
}

fn caller_token(access: &Access<'_>, service: &Service, key: &Secret) -> Result<Secret> {
    let (account, now) = (&access.caller().account, access.now().as_second());
    let roles: Vec<_> = account
        .roles(access.catalog())
        .map(|role| &role.code)
        .collect();
    let claims = json!({
        "iss": "aura", "aud": service.code, "sub": account.id, "email": account.email, "email_verified": account.verified,
        "tenantId": access.tenant(), "roles": roles, "jti": access.id(), "iat": now, "exp": now + limits::CALLER_TOKEN_LIFE.as_secs(),
    });
    let key = EncodingKey::from_secret(key.expose().as_bytes()).map_err(Error::internal)?;
    jsonwebtoken::encode(&Header::default(), &claims, &key)
        .map(Secret::from)
        .map_err(Error::internal)
}

/// RFC 6749, section 4.4.
async fn access_token(
    instance: &Instance,
    (secret, version): (&Secret, Id),
    url: &str,
    scope: Option<&Name>,
    in_body: bool,
    deadline: Timestamp,
) -> Result<Secret> {
    let (key, now) = ((version, scope.cloned()), instance.now());
    if let Some((token, _)) = instance
        .state::<AccessTokens>()
        .0
        .get(&key)
        .filter(|(_, end)| now < *end)
    {
        return Ok(token);
    }
    let (client, password) = secret.expose().split_once(':').unwrap_or_default();
    let mut form = vec![("grant_type", "client_credentials")];
    form.extend(scope.map(|scope| ("scope", scope.as_str())));
    form.extend(
        [("client_id", client), ("client_secret", password)]
            .into_iter()
            .filter(|_| in_body),
    );
    let basic = format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{}:{}", escaped(client), escaped(password)))
    );
    let mut request = Request {
        method: "POST".into(),
        url: Url::parse(url).map_err(Error::internal)?,
        headers: [("content-type".into(), Http::FORM.into())]
            .into_iter()
            .chain((!in_body).then(|| ("authorization".into(), basic.into())))
            .collect(),
        body: Some(encoded(
            &form
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect::<Vec<_>>(),
        )),
        timeout: limits::OUTBOUND_TIME,
        is_write: false,
    };
    let failed = |why: &str| {
        Code::UpstreamFailed.because(format!(
            "Nothing was sent, as the service's token endpoint gave no token: {why}."
        ))
    };
    let response = send_by(instance, &mut request, deadline)
        .await
        .map_err(|unanswered| failed(&unanswered.reason))?;
    let answer: Json = serde_json::from_str(&response.body).unwrap_or_default();
    let token = answer
        .get("access_token")
        .and_then(Json::as_str)
        .filter(|token| response.status == 200 && !token.is_empty());
    let token =
        Secret::from(token.ok_or_else(|| failed(&format!("it answered {}", response.status)))?);
    let life = answer
        .get("expires_in")
        .and_then(Json::as_i64)
        .map_or(MARGIN, |seconds| {
            SignedDuration::from_secs(seconds.clamp(0, 86_400)) - MARGIN
        });
    instance
        .state::<AccessTokens>()
        .0
        .insert(key, (token.clone(), now + life));
    Ok(token)
}
