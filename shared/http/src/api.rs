//! The REST door: the same calls as MCP, and the decision of approvals.

use crate::openapi;
use crate::request::RequestContext;
use crate::response::{self, Refusal};
use crate::route::Route;
use aura_core::keyring::Secret;
use aura_core::pipeline::{Call, Door, Narrowing};
use aura_core::tools::BuiltinTool;
use aura_core::tools::approvals::{Approve, Reject};
use aura_core::{Batch, Code, Error, Listing, Receipt, Result};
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
    context.call(Door::Rest, code, context.json()?)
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
        Ok(receipts) => Ok(response::ok(receipts)),
        Err(error) => Err(context.refuse(error)),
    }
}

/// Gives the JSON text of the receipts, in the order of their calls.
async fn run_batch(context: &RequestContext, code: &str) -> Result<String> {
    let session = context.session(Door::Rest).await?;
    let all_arguments = context.json()?;
    let template = context.call(Door::Rest, code, Json::Null)?;
    let batch = Batch::new(&session, &template, all_arguments)?;
    let kept = context.run_all(batch, Receipt::of).await?;
    let receipts: Vec<_> = kept
        .into_iter()
        .map(|receipt| receipt.unwrap_or_else(Receipt::not_run))
        .collect();
    serde_json::to_string(&receipts).map_err(Error::internal)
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
