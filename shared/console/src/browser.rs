//! A request from a browser: its cookies, its form and the proof that the form is one of ours.

use crate::failure::Failure;
use crate::layout;
use aura_core::keyring::Secret;
use aura_core::{Code, Result};
use aura_http::App;
use aura_http::RequestContext;
use aura_http::credentials::{SESSION_COOKIE, cookie, session_cookie};
use axum::extract::{FromRequest, Request};
use axum::http::{HeaderValue, Method, header};
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use maud::{Markup, html};

/// Carries a sentence over a redirect. A query could, but a stranger's link could then put words on the page.
const NOTICE: &str = "aura_notice";
const CSRF: &str = "csrf";

pub struct Browser {
    pub context: RequestContext,
    pub cookie: Secret,
    pub notice: Option<String>,
    /// The form of a POST, or else the query.
    pub fields: Vec<(String, String)>,
    is_new: bool,
}

impl FromRequest<App> for Browser {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Result<Self, Failure> {
        let is_post = request.method() == Method::POST;
        let context = RequestContext::from_request(request, app)
            .await
            .map_err(|refusal| refusal.error)?;
        let sent = session_cookie(&context.headers);
        let notice = cookie(&context.headers, NOTICE);
        let (is_new, cookie) = (
            sent.is_none(),
            sent.map_or_else(|| Secret::random(24), |sent| Ok(sent.into()))?,
        );
        let fields = if is_post {
            context.form()?
        } else {
            context.query()?
        };
        let mut browser = Self {
            context,
            cookie,
            notice,
            fields,
            is_new,
        };
        if is_post && browser.field(CSRF).parse().ok() != Some(browser.proof()) {
            return Err(Code::Forbidden
                .because("The form's CSRF token is missing or stale. Go back, reload the page and try again.")
                .into());
        }
        browser.fields.retain(|(name, _)| name != CSRF);
        Ok(browser)
    }
}

impl Browser {
    /// Empty if it was not sent.
    pub fn field(&self, name: &str) -> &str {
        self.fields
            .iter()
            .find(|(sent, _)| sent == name)
            .map_or("", |(_, value)| value)
    }

    fn proof(&self) -> blake3::Hash {
        blake3::derive_key("aura console form", self.cookie.expose().as_bytes()).into()
    }

    /// A form that posts to `action`.
    pub fn form(&self, action: &str, class: &str, content: Markup) -> Markup {
        html! {
            form method="post" action=(action) class=(class) {
                input type="hidden" name=(CSRF) value=(self.proof());
                (content)
            }
        }
    }

    /// The page in the field `name`. It is always one of the console's.
    pub fn destination(&self, name: &str) -> &str {
        let is_ours = |path: &&str| {
            path.starts_with("/console/") && path.bytes().all(|byte| byte.is_ascii_graphic())
        };
        Some(self.field(name))
            .filter(is_ours)
            .unwrap_or(layout::HOME)
    }

    pub fn page(&self, title: &str, body: Markup) -> Response {
        let mut response = layout::document(title, body);
        if self.is_new {
            self.keep(&mut response, &self.cookie);
        }
        if self.notice.is_some() {
            self.set(&mut response, Cookie::build(NOTICE).removal());
        }
        response
    }

    pub fn redirect(&self, to: &str, notice: &str) -> Response {
        let mut response = Redirect::to(to).into_response();
        self.set(&mut response, Cookie::build((NOTICE, notice)));
        response
    }

    pub fn keep(&self, response: &mut Response, session: &Secret) {
        self.set(response, Cookie::build((SESSION_COOKIE, session.expose())));
    }

    fn set(&self, response: &mut Response, cookie: cookie::CookieBuilder<'_>) {
        let cookie = cookie
            .path("/console")
            .http_only(true)
            .same_site(SameSite::Lax);
        let cookie = cookie
            .secure(self.context.base_url.starts_with("https:"))
            .build();
        let line = HeaderValue::try_from(cookie.encoded().to_string()).ok();
        line.into_iter()
            .for_each(|line| _ = response.headers_mut().append(header::SET_COOKIE, line));
    }
}
