//! The sign-in door.

use crate::App;
use crate::request::Visit;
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

async fn login(visit: Visit) -> Result<Response, Refusal> {
    let login = visit.json().map_err(|error| visit.refuse(error))?;
    let token = visit
        .aura
        .login(&login, limits::LOGIN_LIFE, visit.client())
        .await
        .map_err(|error| visit.refuse(error))?;
    Ok(response::json(StatusCode::OK, json!(token).to_string()))
}
