//! The console: pages for people, rendered on the server and free of scripts. Each is made of calls to the pipeline.

mod browser;
mod layout;
mod pages;
mod parts;
mod person;
mod run;

pub use browser::sign_in_cookie;

use crate::App;
use axum::Router;
use axum::http::header;
use axum::response::Redirect;
use axum::routing::{get, post};
use pages::{account, approvals, audit, connect, entry, records, settings, tools};

const HOME: &str = "/console/approvals";

pub fn router() -> Router<App> {
    let asset = |kind, text: &'static str| {
        get(async move || {
            (
                [
                    (header::CONTENT_TYPE, kind),
                    (header::CACHE_CONTROL, "max-age=600"),
                ],
                text,
            )
        })
    };
    let home = || get(async || Redirect::to(HOME));
    Router::new()
        .route("/", home())
        .route("/console", home())
        .route("/console/", home())
        .route(
            "/console/style.css",
            asset("text/css", include_str!("style.css")),
        )
        .route(
            "/console/icon.svg",
            asset("image/svg+xml", include_str!("icon.svg")),
        )
        .route(
            "/console/sign-in",
            get(entry::sign_in_page).post(entry::sign_in),
        )
        .route("/console/sign-out", post(entry::sign_out))
        .route(
            "/console/help",
            get(entry::help_page).post(entry::mail_link),
        )
        .route("/console/link", get(entry::link_page).post(entry::use_link))
        .route("/console/connect", get(connect::ask).post(connect::answer))
        .route("/console/run/{tool}", post(run::run))
        .route(HOME, get(approvals::inbox))
        .route("/console/approvals/{id}", get(approvals::one))
        .route("/console/audit", get(audit::trail))
        .route("/console/audit/verify", post(audit::verify))
        .route("/console/audit/{id}", get(audit::one))
        .route("/console/tools", get(tools::catalog))
        .route("/console/tools/{code}", get(tools::one).post(tools::try_it))
        .route("/console/records", get(records::models))
        .route("/console/records/{model}", get(records::list_of))
        .route("/console/records/{model}/{id}", get(records::one))
        .route("/console/settings/clients", get(settings::clients))
        .route("/console/settings/tokens", get(settings::tokens))
        .route("/console/settings/users", get(settings::users))
        .route("/console/settings/roles", get(settings::roles))
        .route("/console/settings/vaults", get(settings::vaults))
        .route("/console/settings/vaults/{id}", get(settings::vault))
        .route(
            "/console/settings/account",
            get(account::page).post(account::change_password),
        )
        .route("/console/{*rest}", get(layout::not_found))
        .method_not_allowed_fallback(layout::wrong_method)
}
