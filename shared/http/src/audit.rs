//! The audit door: queries of the trail, and calls that clients report.

use crate::request::RequestContext;
use crate::response::Refusal;
use crate::route::Route;
use aura_core::Result;
use aura_core::pipeline::{Call, Door};
use aura_core::tools::BuiltinTool;
use aura_core::tools::audit::QueryAudit;
use axum::response::Response;
use serde_json::{Value as Json, json};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/meta/audit", query),
        Route::post("/api/meta/audit/mcp-tool", report),
    ]
}

async fn query(context: RequestContext) -> Response {
    context.answer(read_query(&context)).await
}

fn read_query(context: &RequestContext) -> Result<Call> {
    let filters: Vec<(String, String)> = context.query()?;
    let arguments = Json::from_iter(filters);
    context.call(Door::Rest, QueryAudit::CODE, arguments)
}

async fn report(context: RequestContext) -> Result<Response, Refusal> {
    context.respond(store_report(&context).await)
}

async fn store_report(context: &RequestContext) -> Result<Json> {
    let aura = &context.aura;
    let session = context.session(Door::Rest).await?;
    let report = context.json()?;
    let id = aura.report(&session, report, context.client()).await?;
    Ok(json!({ "id": id, "source": "reported" }))
}
