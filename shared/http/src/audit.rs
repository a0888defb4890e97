//! The audit door: queries of the trail, and calls that clients report.

use crate::api;
use crate::request::RequestContext;
use crate::response::{self, Refusal};
use crate::route::Route;
use aura_core::pipeline::Door;
use axum::http::StatusCode;
use axum::response::Response;
use serde_json::json;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/meta/audit", query),
        Route::post("/api/meta/audit/mcp-tool", report),
    ]
}

async fn query(context: RequestContext) -> Result<Response, Refusal> {
    let call = |filters: Vec<(String, String)>| {
        context.call(
            Door::Rest,
            "cmd:aura.audit.query",
            filters.into_iter().collect(),
        )
    };
    api::answer(&context, context.query().and_then(call)).await
}

async fn report(context: RequestContext) -> Result<Response, Refusal> {
    let stored = async {
        context
            .aura
            .report(
                &context.session(Door::Rest).await?,
                context.json()?,
                context.client(),
            )
            .await
    };
    let id = stored.await.map_err(|error| context.refuse(error))?;
    Ok(response::json(
        StatusCode::OK,
        json!({ "id": id, "source": "reported" }).to_string(),
    ))
}
