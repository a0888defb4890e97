//! Turns a form into a call, and its answer into the next page.

use crate::arguments::form_arguments;
use crate::failure::alert;
use crate::parts::href;
use crate::person::{Answered, Outcome, Person};
use aura_core::{CallId, Error};
use aura_http::response;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde::de::IgnoredAny;

/// A redirect to the approval that a held call waits for.
pub fn to_approval(approval: CallId, back: &str) -> Response {
    let path = format!("/console/approvals/{approval}");
    Redirect::to(&href(&path, [("back", back)])).into_response()
}

pub async fn run(Path(tool): Path<String>, person: Person) -> Response {
    let browser = &person.browser;
    let back = browser.destination("back");
    let arguments = form_arguments(browser.fields_except("back"));
    match person.call_by_code::<IgnoredAny>(&tool, arguments).await {
        Ok(Outcome::Answered(Answered {
            summary,
            new_credential,
            ..
        })) => match new_credential {
            Some(credential) => credential_page(&person, &summary, credential.expose(), back),
            None => browser.redirect(back, &summary),
        },
        Ok(Outcome::Held { approval }) => to_approval(approval, back),
        Err(error) => error_page(&person, &error, back),
    }
}

fn error_page(person: &Person, error: &Error, back: &str) -> Response {
    let content = html! {
        (alert(error))
        p { a.button href=(back) { "Go back" } }
    };
    let page = person.page("That did not work", content);
    (response::status(error.code), page).into_response()
}

/// Shows a new credential once. A redirect would have to put it in a cookie or a URL.
fn credential_page(person: &Person, summary: &str, credential: &str, back: &str) -> Response {
    let content = html! {
        section.card {
            p { (summary) }
            pre.secret tabindex="0" { (credential) }
            a.button.primary href=(back) { "Done" }
        }
    };
    person.page("Copy this now", content)
}
