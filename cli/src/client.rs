//! Talks to a deployment over its REST door.

use crate::failure::Refused;
use crate::home::SignIn;
use crate::home::variable;
use crate::print::text;
use anyhow::{Context, Result};
use aura_core::keyring::Secret;
use aura_core::{Code, Error, limits};
use reqwest::{Method, RequestBuilder, Url, redirect};
use serde::Serialize;
use serde_json::{Value as Json, json};
use std::time::Duration;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: Url,
    token: Option<Secret>,
}

impl Client {
    pub fn new(url: &str, token: Option<Secret>) -> Result<Self> {
        let parsed = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = parsed.ok_or_else(|| {
            Error::invalid(format!(
                "`{url}` is not a URL such as https://aura.example.com."
            ))
        })?;
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("aura-cli/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(600));
        if url.scheme() == "http" {
            // Loading the system's certificates takes longer than the rest of a command.
            http = http.tls_certs_only([]).no_proxy();
        }
        Ok(Self {
            http: http.build()?,
            url,
            token,
        })
    }

    /// A client for the environment's token, or else for the saved sign-in.
    pub fn signed_in() -> Result<Self> {
        let (url, saved) = (variable("AURA_API_URL"), || SignIn::load());
        if let Some(token) = variable("AURA_TOKEN") {
            return Self::new(&Self::chosen_url(url)?, Some(token.into()));
        }
        let refuse = |message: String| Code::Unauthenticated.because(message);
        let saved = saved()?.ok_or_else(|| {
            refuse("No tenant is pinned. Sign in with `aura login --tenant NAME`.".into())
        })?;
        let client = Self::new(url.as_ref().unwrap_or(&saved.url), Some(saved.token))?;
        if client.origin() != saved.url {
            let (issuer, other) = (saved.url, client.origin());
            return Err(refuse(format!(
                "The saved sign-in is for {issuer}, not {other}. Sign in there, or set AURA_TOKEN."
            ))
            .into());
        }
        Ok(client)
    }

    /// The given URL, or else that of the saved sign-in, or else that of a local server.
    pub fn chosen_url(given: Option<String>) -> Result<String> {
        let local = || format!("http://127.0.0.1:{}", crate::server::DEFAULT_PORT);
        given.map_or_else(
            || Ok(SignIn::load()?.map_or_else(local, |saved| saved.url)),
            Ok,
        )
    }

    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// Each segment is escaped, so no text can change the path.
    pub fn request(
        &self,
        method: Method,
        segments: &[&str],
        query: Option<&str>,
    ) -> RequestBuilder {
        let mut url = self.url.clone();
        url.set_query(query);
        _ = url
            .path_segments_mut()
            .map(|mut path| _ = path.clear().extend(segments));
        self.token
            .iter()
            .fold(self.http.request(method, url), |request, token| {
                request.bearer_auth(token.expose())
            })
    }

    pub fn unreachable(&self, error: &reqwest::Error) -> Error {
        let cause = std::iter::successors(Some(error as &dyn std::error::Error), |error| {
            error.source()
        })
        .last();
        let (url, cause) = (
            self.origin(),
            cause.map(ToString::to_string).unwrap_or_default(),
        );
        if error.is_connect() {
            Code::Unavailable.because(format!(
                "Cannot reach Aura at {url}: {cause}. Is it running?"
            ))
        } else {
            Code::OutcomeUnknown.because(format!(
                "The answer from {url} was lost: {cause}. The call may have run."
            ))
        }
    }

    pub async fn get(
        &self,
        segments: &[&str],
        query: &impl Serialize,
        more: &[(&str, Option<String>)],
    ) -> Result<Json> {
        self.send(
            self.request(Method::GET, segments, None)
                .query(query)
                .query(more),
        )
        .await
    }

    pub async fn post(&self, segments: &[&str], body: &Json) -> Result<Json> {
        let body = bounded(segments, body)?;
        self.send(
            self.request(Method::POST, segments, None)
                .header("content-type", "application/json")
                .body(body),
        )
        .await
    }

    pub async fn call(&self, tool: &str, arguments: &Json) -> Result<Json> {
        self.post(&["api", "tools", tool], arguments).await
    }

    /// Every page of a tool that lists.
    pub async fn call_all(&self, tool: &str, arguments: &[(&str, Json)]) -> Result<Json> {
        let (mut rows, mut cursor) = (Vec::new(), Json::Null);
        loop {
            let paging = [("limit", json!(limits::PAGE_ROWS)), ("cursor", cursor)];
            let page = self
                .call(tool, &arguments.iter().cloned().chain(paging).collect())
                .await?;
            rows.extend_from_slice(crate::print::list(&page, "rows"));
            cursor = page.get("next_cursor").cloned().unwrap_or_default();
            if cursor.is_null() {
                return Ok(json!({ "rows": rows }));
            }
        }
    }

    pub async fn decide(
        &self,
        id: &str,
        verdict: &str,
        password: &Secret,
        reason: Option<&str>,
    ) -> Result<Json> {
        loop {
            let answer = self
                .post(
                    &["api", "approvals", id, verdict],
                    &json!({ "password": password, "reason": reason }),
                )
                .await?;
            // An apply goes through a large model a slice at a time.
            if text(&answer, "status") != "unfinished" {
                return Ok(answer);
            }
            eprintln!(
                "{} records checked and indexed so far.",
                text(&answer, "records_checked")
            );
        }
    }

    /// Runs an administrative call, and approves it with the person's password if it is held and they may.
    pub async fn administer(
        &self,
        tool: &str,
        arguments: &Json,
        password: impl FnOnce() -> Result<Secret>,
    ) -> Result<Json> {
        self.approve_if_held(self.call(tool, arguments).await?, password)
            .await
    }

    /// The same, for a call that takes the person even to ask for.
    pub async fn administer_in_person(
        &self,
        tool: &str,
        arguments: &Json,
        password: Secret,
    ) -> Result<Json> {
        let request = json!({ "password": password, "arguments": arguments });
        self.approve_if_held(
            self.post(&["api", "in-person", tool], &request).await?,
            || Ok(password),
        )
        .await
    }

    async fn approve_if_held(
        &self,
        answer: Json,
        password: impl FnOnce() -> Result<Secret>,
    ) -> Result<Json> {
        if text(&answer, "status") != "approval_required" || text(&answer, "approval/risk") == "L4"
        {
            return Ok(answer);
        }
        let id = text(&answer, "approval/id");
        let approved = async { self.decide(&id, "approve", &password()?, None).await }.await;
        let approved = approved.with_context(|| format!("the call was held as approval {id}"))?;
        Ok(approved.get("result").cloned().unwrap_or_default())
    }

    async fn send(&self, request: RequestBuilder) -> Result<Json> {
        let response = request
            .send()
            .await
            .map_err(|error| self.unreachable(&error))?;
        let (status, body) = (
            response.status(),
            response
                .bytes()
                .await
                .map_err(|error| self.unreachable(&error))?,
        );
        let foreign = || format!("{} answered {status}, and not as Aura does", self.origin());
        let answer: Json = serde_json::from_slice(&body).with_context(foreign)?;
        if status.is_success() {
            return Ok(answer);
        }
        let error = serde_json::from_value(answer.get("error").cloned().unwrap_or_default())
            .with_context(foreign)?;
        Err(Refused { error, answer }.into())
    }
}

/// The body as text, if a request to that path may be so long.
pub fn bounded(segments: &[&str], body: &Json) -> Result<String> {
    let (body, most) = (body.to_string(), aura_http::body_limit(&segments.join("/")));
    if body.len() > most {
        let message = format!(
            "The request has {} bytes, and the most is {} MB.",
            body.len(),
            most >> 20
        );
        return Err(Code::TooLarge.because(message).into());
    }
    Ok(body)
}
