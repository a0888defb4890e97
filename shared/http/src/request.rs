//! What every door reads from a request: its site, its token and its bounded body.

use crate::admission::{Admission, RequestPermit};
use crate::credentials::bearer;
use crate::response::Refusal;
use crate::sender::Sender;
use crate::{App, CallLog};
use aura_core::catalog::portable_name;
use aura_core::keyring::Secret;
use aura_core::pipeline::{Call, Door, Narrowing, Reply, Session};
use aura_core::{Aura, Code, Error, Result, limits};
use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, Uri, header};
use futures_util::future::{BoxFuture, FutureExt};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

pub struct RequestContext {
    pub aura: Arc<Aura>,
    pub base_url: Arc<str>,
    pub headers: HeaderMap,
    pub body: Bytes,
    uri: Uri,
    call_log: Option<CallLog>,
    admission: Arc<Admission>,
    permit: Arc<RequestPermit>,
}

impl FromRequest<App> for RequestContext {
    type Rejection = Refusal;

    async fn from_request(request: Request, app: &App) -> Result<Self, Refusal> {
        let (mut parts, body) = request.into_parts();
        let call_log = parts.extensions.remove();
        let refusal = |error| Refusal {
            error,
            base_url: "".into(),
        };
        let base_url = app.site.base_url(&parts.headers).map_err(refusal)?;
        let sender = Sender::new(&app.aura, &parts.headers, parts.uri.path(), &base_url);
        let (body, permit) = app
            .admission
            .admit(&sender, body, body_limit(parts.uri.path()))
            .await
            .map_err(refusal)?;
        Ok(Self {
            aura: app.aura.clone(),
            base_url,
            headers: parts.headers,
            body,
            uri: parts.uri,
            call_log,
            admission: app.admission.clone(),
            permit: permit.into(),
        })
    }
}

impl RequestContext {
    pub fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn client(&self) -> Option<&str> {
        self.header(header::USER_AGENT)
    }

    pub fn token(&self) -> Result<Secret> {
        let missing = || {
            Code::Unauthenticated
                .because("Send a token, as the header `Authorization: Bearer <token>`.")
        };
        bearer(&self.headers).map(Secret::from).ok_or_else(missing)
    }

    pub async fn session(&self, door: Door) -> Result<Session> {
        Box::pin(self.aura.session(&self.token()?, door, &self.base_url)).await
    }

    /// The body as JSON. An empty one counts as `{}`.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let body = if self.body.trim_ascii().is_empty() {
            b"{}".as_slice()
        } else {
            &self.body
        };
        serde_json::from_slice(body).map_err(|error| {
            Error::invalid(format!(
                "The body is not the JSON that this takes: {error}."
            ))
        })
    }

    pub fn form<T: DeserializeOwned>(&self) -> Result<T> {
        serde_urlencoded::from_bytes(&self.body)
            .map_err(|error| Error::invalid(format!("In the form: {error}.")))
    }

    pub fn path_and_query(&self) -> &str {
        self.uri
            .path_and_query()
            .map_or("/", |target| target.as_str().trim_end_matches('?'))
    }

    pub fn raw_query(&self) -> &str {
        self.uri.query().unwrap_or_default()
    }

    pub fn query<T: DeserializeOwned>(&self) -> Result<T> {
        serde_urlencoded::from_str(self.raw_query())
            .map_err(|error| Error::invalid(format!("In the URL's query: {error}.")))
    }

    pub fn call(&self, door: Door, tool: &str, arguments: Json) -> Result<Call> {
        Ok(self.call_with(self.token()?, door, tool, arguments))
    }

    pub fn call_with(&self, token: Secret, door: Door, tool: &str, arguments: Json) -> Call {
        Call {
            token,
            password: None,
            door,
            client: self.client().map(str::to_owned),
            base_url: self.base_url.clone(),
            narrowing: Narrowing::default(),
            is_batched: false,
            tool: tool.to_owned(),
            arguments,
        }
    }

    pub async fn run(&self, call: Call) -> Reply {
        let aura = self.aura.clone();
        let reply = self
            .detached(Box::pin(async move { aura.call(call).await }))
            .await
            .unwrap_or_else(interrupted);
        self.call_log
            .iter()
            .for_each(|call_log| call_log.note(&reply));
        reply
    }

    /// Runs the calls `width` at a time, and gives what `keep` makes of each reply; `None` for one that was not run.
    pub async fn run_all<T: Send + 'static>(
        &self,
        calls: Vec<Call>,
        width: usize,
        keep: fn(Reply) -> T,
    ) -> Result<Vec<Option<T>>> {
        let count = calls.len();
        let sender = Sender::new(&self.aura, &self.headers, self.uri.path(), &self.base_url);
        let admission = self
            .admission
            .admit_batch(&sender, width.min(count))
            .await?;
        let aura = self.aura.clone();
        let call_log = self.call_log.clone();
        let note_and_keep = move |reply| {
            if let Some(call_log) = &call_log {
                call_log.note(&reply);
            }
            keep(reply)
        };
        let note_interrupted = note_and_keep.clone();
        let work = async move {
            let _admission = admission;
            aura.call_all(calls, width, note_and_keep).await
        };
        match self.detached(Box::pin(work)).await {
            Some(kept) => Ok(kept),
            None => Ok((0..count)
                .map(|_| Some(note_interrupted(interrupted())))
                .collect()),
        }
    }

    pub fn refuse(&self, error: Error) -> Refusal {
        Refusal {
            error,
            base_url: self.base_url.clone(),
        }
    }

    /// Runs `work`, and hands it to a task of its own if the client hangs up, so that it finishes and is audited.
    /// `None` if it panicked.
    async fn detached<T: Send + 'static>(&self, work: BoxFuture<'static, T>) -> Option<T> {
        let mut unfinished = Unfinished(Some(work), &self.permit);
        let result = AssertUnwindSafe(unfinished.0.as_mut()?)
            .catch_unwind()
            .await;
        unfinished.0 = None;
        result.ok()
    }
}

struct Unfinished<'a, T: Send + 'static>(Option<BoxFuture<'static, T>>, &'a Arc<RequestPermit>);

impl<T: Send + 'static> Drop for Unfinished<'_, T> {
    fn drop(&mut self) {
        if let (Some(work), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            let permit = self.1.clone();
            runtime.spawn(work.map(|_| drop(permit)));
        }
    }
}

fn interrupted() -> Reply {
    Reply::unaudited(Code::OutcomeUnknown.because("The call was interrupted."))
}

/// The most bytes that a request to `path` may have.
pub fn body_limit(path: &str) -> usize {
    let tool = path
        .rsplit_once("api/")
        .and_then(|(_, rest)| rest.split_once('/'))
        .map_or("", |(_, tool)| tool);
    match portable_name(&percent_encoding::percent_decode_str(tool).decode_utf8_lossy()).as_str() {
        "cmd_aura_definition_apply" => limits::APP_BYTES,
        _ => limits::BODY_BYTES,
    }
}
