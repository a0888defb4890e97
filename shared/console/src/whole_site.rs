//! Which routes make up the whole site, and which Lambda function serves each.

use aura_http::{Route, api, audit, auth, mcp, oauth};

/// The four groups of routes. One process mounts them all, and each Lambda function mounts one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routes {
    Mcp,
    Auth,
    Audit,
    Api,
}

impl Routes {
    const ALL: [Self; 4] = [Self::Mcp, Self::Auth, Self::Audit, Self::Api];

    /// The routes of this group.
    pub fn table(self) -> Vec<Route> {
        let tables = match self {
            Self::Mcp => vec![mcp::routes()],
            Self::Auth => vec![auth::routes(), oauth::routes()],
            Self::Audit => vec![audit::routes()],
            Self::Api => vec![api::routes(), crate::routes::routes()],
        };
        tables.into_iter().flatten().collect()
    }
}

/// Every route that Aura serves.
pub fn all_routes() -> Vec<Route> {
    Routes::ALL.into_iter().flat_map(Routes::table).collect()
}
