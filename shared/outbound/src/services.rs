//! Sends the requests of `http` commands, to the hosts that are allowed and no others.

use crate::Hosts;
use async_trait::async_trait;
use aura_core::outbound::{Request, Response, Services, TOLD_HEADERS, Unanswered};
use aura_core::shares::Shares;
use aura_core::{Code, Result, limits};
use encoding_rs::{Encoding, UTF_8};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Method, header, redirect, retry};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::time::{Instant, timeout_at};
use url::{Position, Url};

/// Shorter than servers usually keep an idle connection.
const IDLE: Duration = Duration::from_secs(4);
const CONNECT: Duration = Duration::from_secs(5);

pub struct ListedServices {
    hosts: Arc<Hosts>,
    /// For reads and for writes, without and with TLS. Each is built on first use, as certificates are slow to load.
    clients: [[OnceLock<reqwest::Result<Client>>; 2]; 2],
    large_responses: Shares<url::Origin>,
}

impl ListedServices {
    pub fn new(hosts: Hosts) -> Self {
        let large_responses = Shares::new(limits::LARGE_RESPONSES, limits::LARGE_RESPONSES_EACH);
        Self {
            hosts: Arc::new(hosts),
            clients: Default::default(),
            large_responses,
        }
    }

    fn client(&self, request: &Request) -> Option<&Client> {
        let is_secure = request.url.scheme() == "https";
        let build = || {
            let client = Client::builder()
                .user_agent("aura")
                .no_proxy()
                .redirect(redirect::Policy::none())
                .retry(retry::never());
            let client = client
                .dns_resolver(Resolver(self.hosts.clone()))
                .connect_timeout(CONNECT)
                .pool_idle_timeout(IDLE);
            // On a connection of its own, a write that fails to connect is known not to have left.
            let client = if request.is_write {
                client.pool_max_idle_per_host(0)
            } else {
                client
            };
            (if is_secure {
                client
            } else {
                client.tls_certs_only([])
            })
            .build()
        };
        let built = self
            .clients
            .get(usize::from(request.is_write))?
            .get(usize::from(is_secure))?
            .get_or_init(build);
        built
            .as_ref()
            .inspect_err(|error| tracing::error!(%error, "no HTTP client"))
            .ok()
    }
}

#[async_trait]
impl Services for ListedServices {
    fn permit(&self, url: &Url) -> Result<()> {
        let host = &url[Position::BeforeHost..Position::AfterPort];
        let advice = format!(
            "The host {host} is not allowed. Aura's operator can list it with --allow-host, or AllowedHosts on AWS."
        );
        self.hosts
            .allows(url)
            .then_some(())
            .ok_or_else(|| Code::Forbidden.because(advice))
    }

    async fn send(&self, request: &Request) -> Result<Response, Unanswered> {
        let unsent = |reason: &str| Unanswered {
            reason: reason.into(),
            has_left: false,
        };
        self.permit(&request.url)
            .map_err(|_| unsent("its host is not allowed"))?;
        let client = self
            .client(request)
            .ok_or_else(|| unsent("Aura could not set up TLS"))?;
        let method = Method::from_bytes(request.method.as_bytes())
            .map_err(|_| unsent("the method is unknown"))?;
        let mut sending = client.request(method, request.url.clone());
        if request
            .headers
            .iter()
            .all(|(name, _)| !name.eq_ignore_ascii_case("accept"))
        {
            sending = sending.header(header::ACCEPT, "application/json, */*;q=0.5");
        }
        sending = request
            .headers
            .iter()
            .fold(sending, |sending, (name, value)| {
                sending.header(name.as_str(), value.expose())
            });
        sending = match &request.body {
            Some(body) => sending.body(body.clone()),
            None if request.is_write => sending.header(header::CONTENT_LENGTH, 0),
            None => sending,
        };
        let deadline = Instant::now() + request.timeout;
        let mut response = match timeout_at(deadline, sending.send()).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) if error.is_connect() || error.is_builder() => {
                return Err(unsent(&cause(error)));
            }
            Ok(Err(error)) => {
                return Err(Unanswered {
                    reason: format!("no answer came ({})", cause(error)),
                    has_left: true,
                });
            }
            Err(_) => {
                return Err(Unanswered {
                    reason: format!("it timed out after {:?}", request.timeout),
                    has_left: true,
                });
            }
        };
        let mut body = Vec::new();
        let mut permit = None;
        let is_whole = loop {
            if permit.is_none() && body.len() > limits::SMALL_RESPONSE_BYTES {
                match timeout_at(deadline, self.large_responses.take(request.url.origin())).await {
                    Ok(Ok(taken)) => permit = Some(taken),
                    _ => break false,
                }
            }
            match timeout_at(deadline, response.chunk()).await {
                Ok(Ok(Some(chunk))) if body.len() <= limits::RESPONSE_BYTES => body.extend(chunk),
                ended => break matches!(ended, Ok(Ok(None))),
            }
        };
        let told = |name: &str| response.headers().get(name)?.to_str().ok();
        let charset = told("content-type").and_then(|kind| kind.parse::<mime::Mime>().ok());
        let encoding = charset.and_then(|kind| {
            Encoding::for_label(kind.get_param(mime::CHARSET)?.as_str().as_bytes())
        });
        let headers = TOLD_HEADERS
            .into_iter()
            .filter_map(|name| Some((name, told(name)?.to_owned())))
            .collect();
        Ok(Response {
            status: response.status().as_u16(),
            headers,
            body: encoding.unwrap_or(UTF_8).decode(&body).0.into(),
            is_whole,
        })
    }
}

/// The URL may hold a credential, so it is left out.
fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
        error.source()
    });
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// Hands on only the addresses that may be reached, so the check and the connection cannot differ.
struct Resolver(Arc<Hosts>);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let hosts = self.0.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let reachable: Vec<_> = found
                .filter(|address| hosts.reaches(name.as_str(), address.ip()))
                .collect();
            if reachable.is_empty() {
                return Err(
                    "its name has only private addresses, which the operator has not listed".into(),
                );
            }
            Ok(Box::new(reachable.into_iter()) as Addrs)
        })
    }
}
