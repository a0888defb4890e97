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

#[derive(Deserialize)]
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
        let calls = each::<&RawValue>(request)
            .into_iter()
            .filter_map(|message| Message::parse(message.get().as_bytes()).ok());
        for call in calls.filter(|message| message.method.as_deref() == Some("tools/call")) {
            let Some(id) = call.id else { continue };
            let answer = each::<Answer<'_>>(response.unwrap_or_default())
                .into_iter()
                .find(|answer| answer.id.get() == id.get());
            let content = answer
                .and_then(|answer| answer.result)
                .map(|result| result.content);
            let line = json!({
                "time": Timestamp::now(),
                "url": url,
                "tool": call.params.name,
                "success": content.as_ref().is_some_and(|content| content.error.is_none()),
                "status": content.as_ref().and_then(|content| content.status.as_ref()),
                "error": content.as_ref().and_then(|content| Some(content.error.as_ref()?.code)),
                "call_id": content.as_ref().and_then(|content| content.call_id.as_ref()),
                "duration_ms": took.as_micros() as f64 / 1000.0,
            });
            if let Err(error) = (&self.0).write_all(format!("{line}\n").as_bytes()) {
                eprintln!("warning: cannot write the local log: {error}");
            }
        }
    }
}

/// The one message in `body`, or those of its batch.
fn each<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Vec<T> {
    let messages = serde_json::from_slice::<Vec<&RawValue>>(body)
        .map(|batch| batch.iter().map(|raw| raw.get().as_bytes()).collect());
    messages
        .unwrap_or_else(|_| vec![body])
        .into_iter()
        .filter_map(|message| serde_json::from_slice(message).ok())
        .collect()
}
