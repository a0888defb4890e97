//! The bridge on standard input and output: one message to a line, answered as each finishes.

use super::Bridge;
use crate::print::{on_one_line, text};
use anyhow::Result;
use aura_core::limits::BODY_BYTES;
use aura_http::mcp::{self, Message, Version};
use axum::body::Bytes;
use reqwest::StatusCode;
use std::io::{BufRead, Read, Write};
use std::sync::Arc;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

const IN_FLIGHT: usize = 64;

pub async fn serve(bridge: Arc<Bridge>) -> Result<()> {
    let (sender, mut lines) = mpsc::channel(1);
    std::thread::spawn(move || read_lines(&sender));
    let mut negotiated = None;
    let mut calls = JoinSet::new();
    while let Some(line) = lines.recv().await {
        // A line that does not parse is forwarded too, for the deployment to refuse.
        let mut headers = Vec::new();
        if let Ok(message) = Message::parse(&line) {
            headers = mcp::headers_for(&message, negotiated);
            if message.method.as_deref() == Some("initialize") {
                let wanted = message.params.protocol_version.as_deref();
                negotiated = Some(Version::negotiate(wanted));
            }
        }
        // Finished calls no longer count as in flight.
        while calls.try_join_next().is_some() {}
        if calls.len() >= IN_FLIGHT {
            calls.join_next().await;
        }
        calls.spawn(exchange(bridge.clone(), line, headers));
    }
    calls.join_all().await;
    Ok(())
}

/// Sends on each line. Of one that is too long it sends just enough to be refused, so memory stays bounded.
fn read_lines(lines: &mpsc::Sender<Bytes>) -> std::io::Result<()> {
    let mut input = std::io::stdin().lock();
    loop {
        let mut line = Vec::new();
        let mut bounded = input.by_ref().take(BODY_BYTES as u64 + 1);
        if bounded.read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        if !line.trim_ascii().is_empty() && lines.blocking_send(line.into()).is_err() {
            return Ok(());
        }
    }
}

async fn exchange(bridge: Arc<Bridge>, line: Bytes, headers: Vec<(&'static str, String)>) {
    let reason = match bridge.forward(line.clone(), headers, None).await {
        Ok((status, body)) if status.is_success() || body.starts_with(br#"{"jsonrpc""#) => {
            return write_line(&body);
        }
        Ok((status, body)) => describe_refusal(&bridge, status, &body),
        Err(error) => error.message,
    };
    eprintln!("error: {reason}");
    write_line(mcp::failure(&line, &reason).unwrap_or_default().as_bytes());
}

/// Describes an answer that is not JSON-RPC, such as one from a gateway.
fn describe_refusal(bridge: &Bridge, status: StatusCode, body: &[u8]) -> String {
    let message = match serde_json::from_slice(body) {
        Ok(answer) => text(&answer, "error/message"),
        Err(_) => String::new(),
    };
    let mut reason = format!("{} answered {status}. {message}", bridge.client.origin());
    if status == StatusCode::UNAUTHORIZED {
        reason += " Run `aura login`, then restart this server.";
    }
    reason
}

fn write_line(message: &[u8]) {
    if message.is_empty() {
        return;
    }
    let line = on_one_line(&String::from_utf8_lossy(message)) + "\n";
    // A client that has gone needs no answer.
    _ = std::io::stdout().lock().write_all(line.as_bytes());
}
