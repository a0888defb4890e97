//! The bridge on standard input and output: one message to a line, answered as each finishes.

use super::Bridge;
use crate::print::text;
use anyhow::Result;
use aura_core::limits::BODY_BYTES;
use aura_http::mcp::{self, Message, Version};
use axum::body::Bytes;
use std::io::{BufRead, Read, Write};
use std::sync::Arc;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

const IN_FLIGHT: usize = 64;

pub async fn serve(bridge: Arc<Bridge>) -> Result<()> {
    let (sender, mut lines) = mpsc::channel(1);
    std::thread::spawn(move || read_lines(&sender));
    let (mut negotiated, mut calls) = (None, JoinSet::new());
    while let Some(line) = lines.recv().await {
        let message = Message::parse(&line).ok();
        let headers = message
            .as_ref()
            .map(|message| mcp::headers_for(message, negotiated))
            .unwrap_or_default();
        if let Some(handshake) =
            message.filter(|message| message.method.as_deref() == Some("initialize"))
        {
            negotiated = Some(Version::negotiate(
                handshake.params.protocol_version.as_deref(),
            ));
        }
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
        if input
            .by_ref()
            .take(BODY_BYTES as u64 + 1)
            .read_until(b'\n', &mut line)?
            == 0
        {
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
        Ok((status, body)) => {
            let message = text(
                &serde_json::from_slice(&body).unwrap_or_default(),
                "error/message",
            );
            let advice = if status == reqwest::StatusCode::UNAUTHORIZED {
                " Run `aura login`, then restart this server."
            } else {
                ""
            };
            format!(
                "{} answered {status}. {message}{advice}",
                bridge.client.origin()
            )
        }
        Err(error) => error.message,
    };
    eprintln!("error: {reason}");
    write_line(mcp::failure(&line, &reason).unwrap_or_default().as_bytes());
}

/// A client that has gone needs no answer.
fn write_line(message: &[u8]) {
    if !message.is_empty() {
        _ = std::io::stdout().lock().write_all(
            (crate::print::on_one_line(&String::from_utf8_lossy(message)) + "\n").as_bytes(),
        );
    }
}
