//! Sends the requests of `http` commands, to the hosts that are allowed and no others.

use crate::hosts::Hosts;
use crate::service_clients::ServiceClients;
use async_trait::async_trait;
use aura_core::outbound::{Request, Response, Services, TOLD_HEADERS, Unanswered};
use aura_core::permits::PermitPool;
use aura_core::{Code, Result, limits};
use encoding_rs::{Encoding, UTF_8};
use reqwest::header::{self, HeaderMap};
use reqwest::{Method, RequestBuilder};
use std::error::Error;
use std::sync::Arc;
use tokio::time::{Instant, timeout_at};
use url::{Origin, Position, Url};

pub struct ListedServices {
    hosts: Arc<Hosts>,
    clients: ServiceClients,
    /// Bounds how many large responses are read at once, in all and from each origin.
    large_responses: PermitPool<Origin>,
}

/// As much of a response's body as could be read.
struct Body {
    bytes: Vec<u8>,
    is_whole: bool,
}

impl ListedServices {
    pub fn new(hosts: Hosts) -> Self {
        let hosts = Arc::new(hosts);
        Self {
            clients: ServiceClients::new(hosts.clone()),
            hosts,
            large_responses: PermitPool::new(limits::LARGE_RESPONSES, limits::LARGE_RESPONSES_EACH),
        }
    }

    fn prepare(&self, request: &Request) -> Result<RequestBuilder, Unanswered> {
        if !self.hosts.allows(&request.url) {
            return Err(not_sent("its host is not allowed"));
        }
        let Some(client) = self.clients.client_for(request) else {
            return Err(not_sent("Aura could not set up TLS"));
        };
        let Ok(method) = Method::from_bytes(request.method.as_bytes()) else {
            return Err(not_sent("the method is unknown"));
        };

        let mut builder = client.request(method, request.url.clone());
        let has_accept = request
            .headers
            .iter()
            .any(|(name, _)| name.eq_ignore_ascii_case("accept"));
        if !has_accept {
            builder = builder.header(header::ACCEPT, "application/json, */*;q=0.5");
        }
        for (name, value) in &request.headers {
            builder = builder.header(name.as_str(), value.expose());
        }
        Ok(match &request.body {
            Some(body) => builder.body(body.clone()),
            None if request.is_write => builder.header(header::CONTENT_LENGTH, 0),
            None => builder,
        })
    }

    /// Reads until the body ends, breaks off, grows too large or runs out of time.
    async fn read_body(
        &self,
        response: &mut reqwest::Response,
        url: &Url,
        deadline: Instant,
    ) -> Body {
        let mut body = Body {
            bytes: Vec::new(),
            is_whole: false,
        };
        let mut permit = None;
        loop {
            if permit.is_none() && body.bytes.len() > limits::SMALL_RESPONSE_BYTES {
                match timeout_at(deadline, self.large_responses.take(url.origin())).await {
                    Ok(Ok(taken)) => permit = Some(taken),
                    _ => return body,
                }
            }
            let Ok(Ok(chunk)) = timeout_at(deadline, response.chunk()).await else {
                return body;
            };
            let Some(chunk) = chunk else {
                body.is_whole = true;
                return body;
            };
            if body.bytes.len() > limits::RESPONSE_BYTES {
                return body;
            }
            body.bytes.extend(chunk);
        }
    }
}

#[async_trait]
impl Services for ListedServices {
    fn permit(&self, url: &Url) -> Result<()> {
        if self.hosts.allows(url) {
            return Ok(());
        }
        let host = &url[Position::BeforeHost..Position::AfterPort];
        Err(Code::Forbidden.because(format!(
            "The host {host} is not allowed. \
             Aura's operator can list it with --allow-host, or AllowedHosts on AWS."
        )))
    }

    async fn send(&self, request: &Request) -> Result<Response, Unanswered> {
        let prepared = self.prepare(request)?;
        let deadline = Instant::now() + request.timeout;
        let mut response = match timeout_at(deadline, prepared.send()).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) if error.is_connect() || error.is_builder() => {
                return Err(not_sent(&root_cause(error)));
            }
            Ok(Err(error)) => {
                return Err(maybe_sent(format!(
                    "no answer came ({})",
                    root_cause(error)
                )));
            }
            Err(_) => {
                return Err(maybe_sent(format!(
                    "it timed out after {:?}",
                    request.timeout
                )));
            }
        };
        let body = self.read_body(&mut response, &request.url, deadline).await;

        let headers = response.headers();
        let encoding = declared_encoding(headers).unwrap_or(UTF_8);
        let (text, _encoding, _had_errors) = encoding.decode(&body.bytes);
        Ok(Response {
            status: response.status().as_u16(),
            headers: headers_to_pass_on(headers),
            body: text.into(),
            is_whole: body.is_whole,
        })
    }
}

fn not_sent(reason: &str) -> Unanswered {
    Unanswered {
        reason: reason.into(),
        has_left: false,
    }
}

fn maybe_sent(reason: String) -> Unanswered {
    Unanswered {
        reason,
        has_left: true,
    }
}

fn declared_encoding(headers: &HeaderMap) -> Option<&'static Encoding> {
    let content_type = headers.get(header::CONTENT_TYPE)?.to_str().ok()?;
    let content_type: mime::Mime = content_type.parse().ok()?;
    let charset = content_type.get_param(mime::CHARSET)?;
    Encoding::for_label(charset.as_str().as_bytes())
}

fn headers_to_pass_on(headers: &HeaderMap) -> Vec<(&'static str, String)> {
    let mut passed_on = Vec::new();
    for name in TOLD_HEADERS {
        if let Some(value) = headers.get(name)
            && let Ok(value) = value.to_str()
        {
            passed_on.push((name, value.to_owned()));
        }
    }
    passed_on
}

/// The URL may hold a credential, so it is left out.
fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}
