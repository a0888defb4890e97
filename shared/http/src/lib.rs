//! Aura's HTTP doors. They turn requests into calls and replies into responses, and hold no rules.

mod admission;
mod api;
mod audit;
mod auth;
mod call_log;
mod console;
mod cors;
pub mod mcp;
mod oauth;
mod openapi;
mod request;
mod response;
mod sender;
mod site;

pub use admission::Admission;
pub use call_log::{CallLog, LoggedCall};
pub use request::body_limit;
pub use response::{json, refusal};
pub use site::Site;

use aura_core::Aura;
use axum::{Router, middleware};
use std::sync::Arc;

/// What every router serves.
#[derive(Clone)]
pub struct App {
    aura: Arc<Aura>,
    site: Arc<Site>,
    pub admission: Arc<Admission>,
}

/// The four routers. One process mounts them all, and each Lambda function mounts one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routes {
    Mcp,
    Auth,
    Audit,
    Api,
}

impl Routes {
    pub const ALL: [Self; 4] = [Self::Mcp, Self::Auth, Self::Audit, Self::Api];
}

impl App {
    pub fn new(aura: Arc<Aura>, site: Site) -> Self {
        Self {
            aura,
            site: site.into(),
            admission: Arc::default(),
        }
    }

    pub fn router(self, routes: &[Routes]) -> Router {
        let router = |routes: &Routes| match routes {
            Routes::Mcp => mcp::router(),
            Routes::Auth => auth::router().merge(oauth::router()),
            Routes::Audit => audit::router(),
            Routes::Api => api::router().merge(console::router()),
        };
        let merged = routes
            .iter()
            .map(router)
            .fold(Router::new(), Router::merge)
            .fallback(response::no_route);
        merged
            .layer(middleware::from_fn_with_state(
                self.site.clone(),
                cors::allow_origins,
            ))
            .with_state(self)
    }
}
