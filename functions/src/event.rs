//! Hands an API Gateway event to the router as the request that a local server would have seen.

use crate::{Function, Routes, log};
use aura_http::CallLog;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use lambda_http::request::RequestContext;
use lambda_http::{Error, Request, RequestExt};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use std::time::Instant;
use tower::ServiceExt;
use tracing::Instrument;

const NOT_IN_PATH: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'`')
    .add(b'{')
    .add(b'}');

impl Function {
    pub(crate) async fn serve(&self, mut request: Request) -> Result<Response, Error> {
        let request_id = request
            .lambda_context_ref()
            .map(|context| context.request_id.clone())
            .unwrap_or_default();
        let span = tracing::info_span!("request", request_id);
        let (domain, stage, gateway_id) = match request.request_context_ref() {
            Some(RequestContext::ApiGatewayV2(gateway)) => {
                (&gateway.domain_name, &gateway.stage, &gateway.request_id)
            }
            Some(RequestContext::ApiGatewayV1(gateway)) => {
                (&gateway.domain_name, &None, &gateway.request_id)
            }
            _ => return self.scheduled(request.body()).instrument(span).await,
        };
        // Only payload 2.0 has a named stage in its path.
        let path = request.raw_http_path();
        let unstaged = stage
            .as_ref()
            .and_then(|stage| path.strip_prefix('/')?.strip_prefix(stage.as_str()));
        let path = unstaged
            .filter(|rest| rest.starts_with('/'))
            .unwrap_or(path);
        // API Gateway may have decoded it.
        let path = &utf8_percent_encode(path, NOT_IN_PATH).to_string();
        let uri: Uri = request
            .uri()
            .query()
            .map_or_else(|| path.parse(), |query| format!("{path}?{query}").parse())?;
        // API Gateway vouches for this name, and for no header.
        let host = HeaderValue::try_from(domain.as_deref().unwrap_or_default())?;

        let (started, call_log) = (Instant::now(), CallLog::default());
        let line = log::Request {
            request_id,
            gateway_id: gateway_id.clone(),
            method: request.method().clone(),
            path: path.to_owned(),
        };
        *request.uri_mut() = uri;
        request.headers_mut().insert(header::HOST, host);
        request.extensions_mut().insert(call_log.clone());
        let response = self.route(request).instrument(span).await;
        line.write(
            self.routes,
            response.status(),
            &call_log.calls(),
            started.elapsed(),
        );
        Ok(response)
    }

    async fn route(&self, request: Request) -> Response {
        let founded = self.found().await.map_err(aura_core::Error::internal);
        match founded.and(self.keys.refresh(&self.aura).await) {
            Ok(()) => self.router.clone().oneshot(request).await.into_response(),
            Err(error) => aura_http::refusal(error),
        }
    }

    async fn scheduled(&self, event: &[u8]) -> Result<Response, Error> {
        let event: serde_json::Value = serde_json::from_slice(event)?;
        self.found().await.map_err(aura_core::Error::internal)?;
        match (self.routes, event.get("job").and_then(|job| job.as_str())) {
            (Routes::Api, Some("maintain")) => self.aura.maintain().await?,
            (Routes::Audit, Some("seal")) => self.aura.seal_trails().await?,
            _ => {
                return Err(
                    "the event is neither from API Gateway nor a job of this function".into(),
                );
            }
        }
        Ok(aura_http::json(StatusCode::OK, "{}"))
    }
}
