//! Lets clients that run in a browser, or that send an `Origin`, reach the routes that are open to them.
//!
//! Those routes take a bearer token and no cookie, so a foreign page gets nothing from them that it could not get from
//! anywhere. The console has a cookie, and a loopback server is out of a stranger's reach, so both stay closed.

use crate::site::Site;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use std::sync::Arc;

/// How long a browser may cache the answer to a preflight request.
const PREFLIGHT_SECONDS: u32 = 7200;

pub async fn allow_origins(
    State(site): State<Arc<Site>>,
    mut request: Request,
    next: Next,
) -> Response {
    let has_origin = request.headers().contains_key(header::ORIGIN);
    if !has_origin || !is_open(&site, request.uri().path()) {
        return next.run(request).await;
    }
    // `Site::base_url` would refuse a foreign origin, so it must not see the header.
    request.headers_mut().remove(header::ORIGIN);
    let mut response = if request.method() == Method::OPTIONS {
        preflight(&request)
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_ORIGIN,
        HeaderValue::from_static("*"),
    );
    headers.insert(
        header::ACCESS_CONTROL_EXPOSE_HEADERS,
        HeaderValue::from_static("WWW-Authenticate, Retry-After"),
    );
    response
}

fn is_open(site: &Site, path: &str) -> bool {
    let is_discovery = path.starts_with("/.well-known/");
    let is_for_programs =
        path == "/mcp" || path.starts_with("/oauth/") || path.starts_with("/api/");
    is_discovery || (is_for_programs && site.is_public())
}

fn preflight(request: &Request) -> Response {
    let mut response = StatusCode::NO_CONTENT.into_response();
    let headers = response.headers_mut();
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_METHODS,
        HeaderValue::from_static("GET, POST, DELETE"),
    );
    headers.insert(header::ACCESS_CONTROL_MAX_AGE, PREFLIGHT_SECONDS.into());
    // The headers that were asked for are echoed, because `*` would not cover `Authorization`.
    if let Some(asked) = request
        .headers()
        .get(header::ACCESS_CONTROL_REQUEST_HEADERS)
    {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
    }
    response
}
