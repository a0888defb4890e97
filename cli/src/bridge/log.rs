//! The local log of calls. It holds no arguments, since only the deployment knows which are sensitive.

use crate::home;
use anyhow::Result;
use aura_http::mcp::Message;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use std::fs::File;
use std::io::Write;
use std::time::Duration;

pub struct Log(File);

#[derive(Deserialize)]
struct Answer<'a> {
    #[serde(borrow)]
    id: &'a RawValue,
    result: Option<ToolResult>,
}

#[derive(Deserialize)]
struct ToolResult {
    #[serde(rename = "structuredContent")]
    content: Content,
}

#[derive(Default, Deserialize)]
struct Content {
    call_id: Option<String>,
    status: Option<String>,
    error: Option<aura_core::Error>,
}

impl Log {
    pub fn open() -> Result<Self> {
        home::append_to(&home::path("mcp-audit.log")?).map(Self)
    }

    /// Adds a line of JSON for each tool call in `request`.
    pub fn append(&self, url: &str, request: &[u8], response: Option<&[u8]>, took: Duration) {
        for message in messages::<&RawValue>(request) {
            let Ok(call) = Message::parse(message.get().as_bytes()) else {
                continue;
            };
            let Some(id) = call.id else { continue };
            if call.method.as_deref() != Some("tools/call") {
                continue;
            }
            let content = response.and_then(|response| content_for(id, response));
            let success = content
                .as_ref()
                .is_some_and(|content| content.error.is_none());
            let content = content.unwrap_or_default();
            let line = json!({
                "time": Timestamp::now(),
                "url": url,
                "tool": call.params.name,
                "success": success,
                "status": content.status,
                "error": content.error.map(|error| error.code),
                "call_id": content.call_id,
                "duration_ms": took.as_micros() as f64 / 1000.0,
            });
            if let Err(error) = (&self.0).write_all(format!("{line}\n").as_bytes()) {
                eprintln!("warning: cannot write the local log: {error}");
            }
        }
    }
}

/// What `response` says of the call with this id.
fn content_for(id: &RawValue, response: &[u8]) -> Option<Content> {
    let answers = messages::<Answer<'_>>(response);
    let answer = answers
        .into_iter()
        .find(|answer| answer.id.get() == id.get())?;
    Some(answer.result?.content)
}

/// The one message in `body`, or those of its batch. Any that does not parse is left out.
fn messages<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Vec<T> {
    let texts = match serde_json::from_slice::<Vec<&RawValue>>(body) {
        Ok(batch) => batch.iter().map(|raw| raw.get().as_bytes()).collect(),
        Err(_) => vec![body],
    };
    texts
        .into_iter()
        .filter_map(|text| serde_json::from_slice(text).ok())
        .collect()
}
