//! JSON logs, with one line for each request that is also a set of metrics in CloudWatch's embedded format.
//! No line holds a header, a query or a body.

use crate::Routes;
use aura_core::Code;
use aura_http::LoggedCall;
use axum::http::{Method, StatusCode};
use serde_json::json;
use std::io::Write;
use std::time::Duration;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub fn init() {
    let own = Targets::new()
        .with_default(LevelFilter::WARN)
        .with_target("aura", LevelFilter::INFO);
    let json = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .with_target(false);
    tracing_subscriber::registry().with(json).with(own).init();
}

pub struct Request {
    pub request_id: String,
    pub gateway_id: Option<String>,
    pub method: Method,
    pub path: String,
}

impl Request {
    pub fn write(self, routes: Routes, status: StatusCode, calls: &[LoggedCall], took: Duration) {
        let count = |codes: &[Code]| {
            calls
                .iter()
                .filter(|call| call.error.is_some_and(|code| codes.contains(&code)))
                .count()
        };
        // Over MCP a call that failed still has status 200, so API Gateway's own metrics miss it.
        let faults =
            count(&[Code::Unavailable, Code::OutcomeUnknown]).max(status.is_server_error().into());
        let metrics = [
            ("Calls", "Count"),
            ("Faults", "Count"),
            ("Refusals", "Count"),
            ("Latency", "Milliseconds"),
        ];
        let line = json!({
            "_aws": {
                "Timestamp": jiff::Timestamp::now().as_millisecond(),
                "CloudWatchMetrics": [{
                    "Namespace": "Aura",
                    "Dimensions": [["Stack"]],
                    "Metrics": metrics.map(|(name, unit)| json!({ "Name": name, "Unit": unit })),
                }],
            },
            "Stack": crate::settings::optional("AURA_STACK").unwrap_or_else(|| "local".into()),
            "Calls": calls.len(),
            "Faults": faults,
            "Refusals": count(&[Code::Forbidden, Code::Unauthenticated]).max(matches!(status.as_u16(), 401 | 403).into()),
            "Latency": took.as_micros() as f64 / 1000.0,
            "function": format!("aura-{routes:?}").to_lowercase(),
            "request_id": self.request_id,
            "gateway_request_id": self.gateway_id,
            "method": self.method.as_str(),
            "path": self.path,
            "status": status.as_u16(),
            "calls": calls,
        });
        // A log that cannot be written must not cost the caller their answer.
        _ = std::io::stdout()
            .lock()
            .write_all(format!("{line}\n").as_bytes());
    }
}
