//! The REST door: the same calls as MCP, and the decision of approvals.

use crate::openapi;
use crate::request::RequestContext;
use crate::response::{self, Refusal};
use crate::route::Route;
use aura_core::keyring::Secret;
use aura_core::pipeline::{Call, Door, Narrowing, Reply};
use aura_core::tools::BuiltinTool;
use aura_core::tools::approvals::{Approve, Reject};
use aura_core::{Batch, Code, Listing, Result, limits};
use axum::extract::Path;
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value as Json, json};

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/api/tools/{code}", call_tool),
        Route::post("/api/in-person/{code}", call_in_person),
        Route::post("/api/batch/{code}", batch),
        Route::post("/api/approvals/{id}/{verdict}", decide),
        Route::get("/api/openapi.json", describe),
        Route::get("/health", health),
    ]
}

async fn call_tool(Path(code): Path<String>, context: RequestContext) -> Response {
    context.answer(read_call(&context, &code)).await
}

fn read_call(context: &RequestContext, code: &str) -> Result<Call> {
    // A missing token is reported before anything that is wrong with the body.
    let token = context.token()?;
    Ok(context.call_with(token, Door::Rest, code, context.json()?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InPerson {
    password: Secret,
    arguments: Json,
}

/// Makes a call that comes with the caller's password, which shows that a person is present.
async fn call_in_person(Path(code): Path<String>, context: RequestContext) -> Response {
    context.answer(read_in_person(&context, &code)).await
}

fn read_in_person(context: &RequestContext, code: &str) -> Result<Call> {
    let body: InPerson = context.json()?;
    let mut call = context.call(Door::Rest, code, body.arguments)?;
    call.password = Some(body.password);
    Ok(call)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Decision {
    password: Option<Secret>,
    reason: Option<String>,
}

async fn decide(Path((id, verdict)): Path<(String, String)>, context: RequestContext) -> Response {
    context.answer(read_decision(&context, &id, &verdict)).await
}

fn read_decision(context: &RequestContext, id: &str, verdict: &str) -> Result<Call> {
    let tool = match verdict {
        "approve" => Approve::CODE,
        "reject" => Reject::CODE,
        _ => return Err(Code::NotFound.because("An approval's path ends in /approve or /reject.")),
    };
    let decision: Decision = context.json()?;
    let arguments = json!({ "id": id, "reason": decision.reason });
    let mut call = context.call(Door::Rest, tool, arguments)?;
    call.password = decision.password;
    Ok(call)
}

/// Makes many calls of one tool. Each stands alone, with its own commit, audit row and answer.
async fn batch(Path(code): Path<String>, context: RequestContext) -> Result<Response, Refusal> {
    match run_batch(&context, &code).await {
        Ok(receipts) => Ok(response::ok(format!("[{}]", receipts.join(",")))),
        Err(error) => Err(context.refuse(error)),
    }
}

/// Gives the JSON text of a receipt for each call, in order.
async fn run_batch(context: &RequestContext, code: &str) -> Result<Vec<String>> {
    let session = context.session(Door::Rest).await?;
    let all_arguments = context.json()?;
    let template = context.call(Door::Rest, code, Json::Null)?;
    let batch = Batch::new(&session, &template, all_arguments)?;
    let receipts = context.run_all(batch, receipt).await?;
    Ok(receipts
        .into_iter()
        .map(|receipt| receipt.unwrap_or_else(receipt_of_skipped_call))
        .collect())
}

/// A reply without its record or rows, so that a batch's answer is small whatever its calls return.
fn receipt(Reply { call_id, outcome }: Reply) -> String {
    let receipt = match outcome {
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
    };
    receipt.to_string()
}

fn receipt_of_skipped_call() -> String {
    let seconds = limits::BATCH_TIME.as_secs();
    let error = Code::Unavailable.because(format!(
        "This was not run, as a batch starts no call after {seconds} seconds. Send it again."
    ));
    json!({ "call_id": null, "status": "not_run", "error": error }).to_string()
}

async fn describe(context: RequestContext) -> Result<Response, Refusal> {
    context.respond(openapi_document(&context).await)
}

async fn openapi_document(context: &RequestContext) -> Result<Json> {
    let session = context.session(Door::Rest).await?;
    let tools = session.tools(Listing::All, &Narrowing::default())?;
    Ok(openapi::document(&context.base_url, tools))
}

async fn health() -> Response {
    response::ok(json!({ "status": "ok" }).to_string())
}
