//! The sign-in door.

use crate::App;
use crate::request::RequestContext;
use crate::response::{self, Refusal};
use aura_core::limits;
use axum::Router;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::post;
use serde_json::json;

pub fn router() -> Router<App> {
    Router::new().route("/api/auth/login", post(login))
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
