//! Turns a form into a call, and its answer into the next page.

use crate::parts::{at, href, text};
use crate::person::Person;
use aura_core::Error;
use aura_http::response;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde_json::{Map, Value as Json};

/// The arguments that a form's fields stand for.
///
/// Values stay text, which the pipeline reads as the type that it expects. Empty values are left
/// out. Fields whose names end in `[]` make a list.
pub fn arguments<'a>(fields: impl IntoIterator<Item = &'a (String, String)>) -> Json {
    let mut arguments = Map::new();
    for (name, value) in fields {
        let value = value.replace("\r\n", "\n");
        if let Some(name) = name.strip_suffix("[]") {
            // An empty value still starts the list, so that a form can send a list of nothing.
            let list = arguments.entry(name).or_insert(Json::Array(Vec::new()));
            if let Json::Array(items) = list
                && !value.is_empty()
            {
                items.push(value.into());
            }
        } else if !value.is_empty() {
            arguments.insert(name.clone(), value.into());
        }
    }
    arguments.into()
}

/// A redirect to the call's approval, if the call was held.
pub fn if_held(answer: &Json, back: &str) -> Option<Response> {
    let approval = answer.get("approval")?;
    let path = format!("/console/approvals/{}", text(approval, "id"));
    Some(Redirect::to(&href(&path, [("back", back)])).into_response())
}

pub async fn run(Path(tool): Path<String>, person: Person) -> Response {
    let browser = &person.browser;
    let back = browser.destination("back");
    let fields = browser.fields.iter().filter(|(name, _)| name != "back");
    let (summary, answer) = match person.run(&tool, arguments(fields)).await {
        Ok(answered) => answered,
        Err(error) => return error_page(&person, &error, back),
    };
    if let Some(credential) = new_credential(&answer) {
        return credential_page(&person, &summary, credential, back);
    }
    match if_held(&answer, back) {
        Some(to_approval) => to_approval,
        None => browser.redirect(back, &summary),
    }
}

fn error_page(person: &Person, error: &Error, back: &str) -> Response {
    let content = html! {
        p.notice.bad role="alert" { (error) }
        p { a.button href=(back) { "Go back" } }
    };
    let page = person.page("That did not work", content);
    (response::status(error.code), page).into_response()
}

/// The token or link that an approved call has made.
fn new_credential(answer: &Json) -> Option<&str> {
    let result = at(answer, "result");
    at(result, "token").as_str().or(at(result, "link").as_str())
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
