//! The sign-in door.

use crate::App;
use crate::request::Visit;
use crate::response::{self, Refusal};
use aura_core::limits;
use axum::Router;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{get, post};
use serde_json::json;

pub fn router() -> Router<App> {
    Router::new()
        .route("/api/auth/login", post(login))
        .route("/.well-known/oauth-protected-resource", get(resource_metadata))
        .route("/.well-known/oauth-protected-resource/mcp", get(resource_metadata))
}

async fn login(visit: Visit) -> Result<Response, Refusal> {
    let login = visit.json().map_err(|error| visit.refuse(error))?;
    let token =
        visit.aura.login(&login, limits::LOGIN_LIFE, visit.client()).await.map_err(|error| visit.refuse(error))?;
    Ok(response::json(StatusCode::OK, json!(token).to_string()))
}

/// RFC 9728. It names no authorization server, since tokens come from `/api/auth/login`.
async fn resource_metadata(visit: Visit) -> Response {
    let metadata = json!({ "resource": format!("{}/mcp", visit.base_url), "resource_name": "Aura", "bearer_methods_supported": ["header"] });
    response::json(StatusCode::OK, metadata.to_string())
}
