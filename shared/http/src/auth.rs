//! The sign-in door.

use crate::request::RequestContext;
use crate::response::Refusal;
use crate::route::Route;
use aura_core::{Result, limits};
use axum::response::Response;
use serde_json::{Value as Json, json};

pub fn routes() -> Vec<Route> {
    vec![Route::post("/api/auth/login", login)]
}

async fn login(context: RequestContext) -> Result<Response, Refusal> {
    context.respond(issue_token(&context).await)
}

async fn issue_token(context: &RequestContext) -> Result<Json> {
    let aura = &context.aura;
    let login = context.json()?;
    let token = aura
        .login(&login, limits::LOGIN_LIFE, context.client())
        .await?;
    Ok(json!(token))
}
