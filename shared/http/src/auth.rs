//! The sign-in door.

use crate::request::RequestContext;
use crate::response::{self, Refusal};
use crate::route::Route;
use aura_core::limits;
use axum::http::StatusCode;
use axum::response::Response;
use serde_json::json;

pub fn routes() -> Vec<Route> {
    vec![Route::post("/api/auth/login", login)]
}

async fn login(context: RequestContext) -> Result<Response, Refusal> {
    let login = context.json().map_err(|error| context.refuse(error))?;
    let token = context
        .aura
        .login(&login, limits::LOGIN_LIFE, context.client())
        .await
        .map_err(|error| context.refuse(error))?;
    Ok(response::json(StatusCode::OK, json!(token).to_string()))
}
