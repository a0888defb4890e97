//! The MCP door: stateless Streamable HTTP, in four versions of the protocol.

mod batch;
mod exchange;
mod headers;
mod method_error;
mod methods;
mod options;
mod protocol;
mod resources;
mod rpc;
mod tools;

pub use crate::credentials::bearer;
pub use headers::headers_for;
pub use protocol::Version;
pub use rpc::{Message, failure};

use crate::request::RequestContext;
use crate::response;
use crate::route::Route;
use aura_core::Result;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use exchange::Answer;

pub fn routes() -> Vec<Route> {
    vec![Route::post("/mcp", serve)]
}

async fn serve(context: RequestContext) -> Response {
    let mut response = match answer(&context).await {
        Ok(Some(answer)) => response::json(answer.status, answer.body),
        Ok(None) => StatusCode::ACCEPTED.into_response(),
        Err(error) => context.refuse(error).into_response(),
    };
    if matches!(
        response.status(),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
    ) {
        response::add_challenge(&mut response, &context.base_url, context.raw_query());
    }
    response
}

/// Gives `None` if the body holds nothing that takes an answer.
async fn answer(context: &RequestContext) -> Result<Option<Answer>> {
    // A missing token is reported before anything that is wrong with the body.
    context.token()?;
    if context.body.trim_ascii_start().starts_with(b"[") {
        Box::pin(batch::answer(context)).await
    } else {
        exchange::answer(context, &context.body).await
    }
}
