//! Answers a JSON-RPC batch, which only protocol 2025-03-26 has.

use super::exchange::{self, Answer};
use super::headers;
use super::protocol::Version;
use super::rpc::{self, RpcError};
use crate::request::RequestContext;
use aura_core::Result;
use axum::http::StatusCode;
use serde_json::value::RawValue;
use std::time::{Duration, Instant};

const MAX_MESSAGES: usize = 50;
/// A batch starts no further call after this, so that it ends within Lambda's 29 seconds.
const MAX_TIME: Duration = Duration::from_secs(2);
/// A batch starts no further call once its answers are this long, so that they fit Lambda's 6 MB.
const MAX_ANSWER_BYTES: usize = 1024 * 1024;
const SKIPPED: &str =
    "This was not run, as the batch took too long or grew too large. Send it again.";

pub async fn answer(context: &RequestContext) -> Result<Option<Answer>> {
    let messages = match read_messages(context) {
        Ok(messages) => messages,
        Err(error) => return Ok(Some(Answer::bad_request(&error, None))),
    };

    let started = Instant::now();
    let mut answers: Vec<String> = Vec::new();
    let mut answer_bytes = 0;
    for message in messages {
        let message = message.get().as_bytes();
        let answer = if started.elapsed() > MAX_TIME || answer_bytes > MAX_ANSWER_BYTES {
            rpc::failure(message, SKIPPED)
        } else {
            match exchange::answer(context, message).await {
                Ok(answer) => answer.map(|answer| answer.body),
                Err(error) if answers.is_empty() => return Err(error),
                // Earlier calls have run, so their answers must still be delivered.
                Err(error) => rpc::failure(message, &error.message),
            }
        };
        if let Some(answer) = answer {
            answer_bytes += answer.len();
            answers.push(answer);
        }
    }

    if answers.is_empty() {
        return Ok(None);
    }
    Ok(Some(Answer {
        status: StatusCode::OK,
        body: format!("[{}]", answers.join(",")),
    }))
}

fn read_messages(context: &RequestContext) -> Result<Vec<&RawValue>, RpcError> {
    let messages: Vec<&RawValue> =
        serde_json::from_slice(&context.body).map_err(|error| RpcError::unreadable(&error))?;
    let has_batches = matches!(
        headers::version_in_header(context),
        Ok(Version::V2025_03_26)
    );
    if !has_batches || messages.is_empty() || messages.len() > MAX_MESSAGES {
        return Err(RpcError::new(
            rpc::INVALID_REQUEST,
            format!("A batch needs protocol 2025-03-26, and 1 to {MAX_MESSAGES} messages."),
        ));
    }
    Ok(messages)
}
