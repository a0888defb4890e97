//! Someone who is signed in to the console, and the calls that their pages make.

use crate::browser::Browser;
use crate::failure::Failure;
use crate::navigation;
use crate::parts::{href, text};
use aura_core::pipeline::{Door, Session};
use aura_core::{Code, Result};
use aura_http::{App, RequestContext};
use axum::extract::{FromRequest, Request};
use axum::http::Method;
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use maud::{Markup, html};
use serde_json::Value as Json;

pub struct Person {
    pub browser: Browser,
    pub session: Session,
}

impl FromRequest<App> for Person {
    type Rejection = Response;

    async fn from_request(request: Request, app: &App) -> Result<Self, Response> {
        let is_get = request.method() == Method::GET;
        let browser = Browser::from_request(request, app)
            .await
            .map_err(IntoResponse::into_response)?;
        let RequestContext { aura, base_url, .. } = &browser.context;
        match aura.session(&browser.cookie, Door::Console, base_url).await {
            Ok(session) => Ok(Self { browser, session }),
            Err(error) if error.code == Code::Unauthenticated => {
                // A form cannot be posted again by a redirect, so the way back leads to its page.
                let next = if is_get {
                    browser.context.path_and_query()
                } else {
                    browser.destination("back")
                };
                let sign_in = href("/console/sign-in", [("next", next)]);
                Err(Redirect::to(&sign_in).into_response())
            }
            Err(error) => Err(Failure(error).into_response()),
        }
    }
}

impl Person {
    /// Makes a call, and gives its summary and its answer.
    pub async fn run(&self, tool: &str, arguments: Json) -> Result<(String, Json)> {
        let context = &self.browser.context;
        let call = context.call_with(self.browser.cookie.clone(), Door::Console, tool, arguments);
        context.run_and_parse(call).await
    }

    /// Makes a call, and gives its answer.
    pub async fn read(&self, tool: &str, arguments: Json) -> Result<Json> {
        let (_summary, answer) = self.run(tool, arguments).await?;
        Ok(answer)
    }

    /// A form whose fields are the arguments of `tool`. It comes back to the page that it is on.
    pub fn action(&self, tool: &str, class: &str, content: Markup) -> Markup {
        let here = self.browser.context.path_and_query();
        let content = html! {
            input type="hidden" name="back" value=(here);
            (content)
        };
        let action = format!("/console/run/{tool}");
        self.browser.form(&action, class, content)
    }

    /// A button that calls `tool`.
    pub fn button(&self, tool: &str, label: &str, arguments: &[(&str, &str)]) -> Markup {
        let content = html! {
            @for (name, value) in arguments { input type="hidden" name=(name) value=(value); }
            button { (label) }
        };
        self.action(tool, "inline", content)
    }

    /// A member of `json` as a time in the tenant's zone.
    pub fn time(&self, json: &Json, member: &str) -> Markup {
        let Ok(time) = text(json, member).parse::<Timestamp>() else {
            return html! { span.muted { "Never" } };
        };
        let zoned = time.to_zoned_datetime(self.session.zone().clone());
        html! {
            time datetime=(time) title=(zoned.strftime("%Y-%m-%d %H:%M:%S %Z")) {
                (zoned.strftime("%-d %b %Y, %H:%M:%S"))
            }
        }
    }

    pub fn page(&self, title: &str, content: Markup) -> Response {
        let body = navigation::frame(&self.browser, &self.session, title, content);
        self.browser.page(title, body)
    }
}
