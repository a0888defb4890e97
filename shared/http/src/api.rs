//! The REST door: the same calls as MCP, and the decision of approvals.

use crate::openapi;
use crate::request::RequestContext;
use crate::response::{self, Refusal};
use crate::route::Route;
use aura_core::Listing;
use aura_core::keyring::Secret;
use aura_core::pipeline::{Call, Door, Narrowing, Reply};
use aura_core::{Code, Result, limits};
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use serde_json::json;

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/api/tools/{code}", call),
        Route::post("/api/in-person/{code}", call_in_person),
        Route::post("/api/batch/{code}", batch),
        Route::post("/api/approvals/{id}/{verdict}", decide),
        Route::get("/api/openapi.json", describe),
        Route::get("/health", health),
    ]
}

async fn health() -> Response {
    response::json(StatusCode::OK, json!({ "status": "ok" }).to_string())
}

pub async fn answer(context: &RequestContext, call: Result<Call>) -> Result<Response, Refusal> {
    let call = call.map_err(|error| context.refuse(error))?;
    Ok(response::reply(context.run(call).await, &context.base_url))
}

async fn call(Path(code): Path<String>, context: RequestContext) -> Result<Response, Refusal> {
    answer(
        &context,
        context
            .token()
            .and_then(|_| context.call(Door::Rest, &code, context.json()?)),
    )
    .await
}

/// Many calls of one tool. Each stands alone, with its own commit, audit row and answer.
async fn batch(Path(code): Path<String>, context: RequestContext) -> Result<Response, Refusal> {
    let run = async {
        let width = context.session(Door::Rest).await?.batch_width(&code);
        let arguments: Vec<serde_json::Value> = context.json()?;
        if arguments.len() > limits::BATCH_CALLS {
            return Err(Code::TooLarge.because(format!(
                "A batch has at most {} calls.",
                limits::BATCH_CALLS
            )));
        }
        let call = |arguments| {
            Ok(Call {
                is_batched: true,
                ..context.call(Door::Rest, &code, arguments)?
            })
        };
        let calls = arguments.into_iter().map(call).collect::<Result<_>>()?;
        context.run_all(calls, width, receipt).await
    };
    let receipts = run.await.map_err(|error| context.refuse(error))?;
    let receipts: Vec<_> = receipts
        .into_iter()
        .map(|receipt| receipt.unwrap_or_else(not_run))
        .collect();
    Ok(response::json(
        StatusCode::OK,
        format!("[{}]", receipts.join(",")),
    ))
}

fn not_run() -> String {
    let seconds = limits::BATCH_TIME.as_secs();
    let error = Code::Unavailable.because(format!(
        "This was not run, as a batch starts no call after {seconds} seconds. Send it again."
    ));
    json!({ "call_id": null, "status": "not_run", "error": error }).to_string()
}

/// A reply without its record or rows, so that a batch's answer is small whatever its calls return.
fn receipt(Reply { call_id, outcome }: Reply) -> String {
    match outcome {
        Ok(output) => {
            let status = if output.held.is_some() {
                "held"
            } else if output.is_replay {
                "replayed"
            } else {
                "executed"
            };
            json!({ "call_id": call_id, "status": status, "approval_id": output.held })
        }
        Err(error) => json!({ "call_id": call_id, "status": "failed", "error": error }),
    }
    .to_string()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InPerson {
    password: Secret,
    arguments: serde_json::Value,
}

async fn call_in_person(
    Path(code): Path<String>,
    context: RequestContext,
) -> Result<Response, Refusal> {
    let call = |InPerson {
                    password,
                    arguments,
                }| {
        Ok(Call {
            password: Some(password),
            ..context.call(Door::Rest, &code, arguments)?
        })
    };
    answer(&context, context.json().and_then(call)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Decision {
    password: Option<Secret>,
    reason: Option<String>,
}

async fn decide(
    Path((id, verdict)): Path<(String, String)>,
    context: RequestContext,
) -> Result<Response, Refusal> {
    let call = || {
        if !matches!(verdict.as_str(), "approve" | "reject") {
            return Err(Code::NotFound.because("An approval's path ends in /approve or /reject."));
        }
        let Decision { password, reason } = context.json()?;
        let call = context.call(
            Door::Rest,
            &format!("cmd:aura.approval.{verdict}"),
            json!({ "id": id, "reason": reason }),
        )?;
        Ok(Call { password, ..call })
    };
    answer(&context, call()).await
}

async fn describe(context: RequestContext) -> Result<Response, Refusal> {
    let tools = context
        .session(Door::Rest)
        .await
        .and_then(|session| session.tools(Listing::All, &Narrowing::default()));
    let document = openapi::document(
        &context.base_url,
        tools.map_err(|error| context.refuse(error))?,
    );
    Ok(response::json(StatusCode::OK, document.to_string()))
}
