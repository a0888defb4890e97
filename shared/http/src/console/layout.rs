//! What is around every page: its headers, its head and the navigation.

use super::browser::Browser;
use super::person::Person;
use crate::response;
use aura_core::{Code, Error};
use axum::http::{HeaderValue, header};
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

macro_rules! policy {
    ($more:literal) => {
        HeaderValue::from_static(concat!(
            "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'",
            $more
        ))
    };
}

pub type Page = Result<Response, Failure>;

/// An error, as a page.
pub struct Failure(pub Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let title = if self.0.code == Code::NotFound {
            "Not found"
        } else {
            "That did not work"
        };
        let content = html! { p.notice.bad role="alert" { (self.0) } a.button href=(super::HOME) { "Go to the console" } };
        (
            response::status(self.0.code),
            document(title, panel(title, content)),
        )
            .into_response()
    }
}

pub async fn not_found() -> Failure {
    Failure(Code::NotFound.because("The console has no such page."))
}

pub async fn wrong_method() -> impl IntoResponse {
    let failure = Failure(Error::invalid(
        "This address cannot be opened that way. Start from a page of the console.",
    ));
    (axum::http::StatusCode::METHOD_NOT_ALLOWED, failure)
}

pub fn document(title: &str, body: Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Aura" }
                link rel="stylesheet" href="/console/style.css";
                link rel="icon" href="/console/icon.svg";
            }
            body { (body) }
        }
    };
    let headers = [
        (
            header::CONTENT_SECURITY_POLICY,
            policy!("; form-action 'self'"),
        ),
        (header::X_FRAME_OPTIONS, HeaderValue::from_static("DENY")),
        (
            header::X_CONTENT_TYPE_OPTIONS,
            HeaderValue::from_static("nosniff"),
        ),
        (
            header::REFERRER_POLICY,
            HeaderValue::from_static("same-origin"),
        ),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ];
    (headers, Html(page.into_string())).into_response()
}

/// For a page whose form ends on another site. Browsers hold every redirect after a form to `form-action`.
pub fn leading_away(mut page: Response) -> Response {
    page.headers_mut()
        .insert(header::CONTENT_SECURITY_POLICY, policy!(""));
    page
}

fn brand() -> Markup {
    html! { a.brand href=(super::HOME) { img src="/console/icon.svg" alt="" width="24" height="24"; "Aura" } }
}

pub fn notice(browser: &Browser) -> Markup {
    html! { @if let Some(notice) = &browser.notice { p.notice role="status" { (notice) } } }
}

/// A page with one purpose, and no navigation.
pub fn panel(title: &str, content: Markup) -> Markup {
    html! { main.panel { (brand()) section.card { h1 { (title) } (content) } } }
}

pub fn frame(person: &Person, title: &str, content: Markup) -> Markup {
    let (browser, session) = (&person.browser, &person.session);
    let link = |path: &str, label: &str| {
        let is_current = browser
            .context
            .path_and_query()
            .starts_with(&format!("/console/{path}"));
        html! { a href={ "/console/" (path) } aria-current=[is_current.then_some("page")] { (label) } }
    };
    html! {
        a.skip href="#content" { "Skip to the content" }
        header.side {
            (brand())
            nav aria-label="Work" {
                (link("approvals", "Approvals")) (link("audit", "Audit")) (link("tools", "Tools")) (link("records", "Records"))
            }
            nav.settings aria-label="Settings" {
                span.label { "Settings" }
                (link("settings/clients", "Clients")) (link("settings/tokens", "Tokens"))
                @if session.can_run("cmd:aura.user.list") { (link("settings/users", "Users")) }
                (link("settings/roles", "Roles")) (link("settings/vaults", "Vaults")) (link("settings/account", "Account"))
            }
            div.who {
                span { strong { (session.tenant()) } small { (session.email()) } }
                (browser.form("/console/sign-out", "inline", html! { button { "Sign out" } }))
            }
        }
        main #content { h1 { (title) } (notice(browser)) (content) }
    }
}
