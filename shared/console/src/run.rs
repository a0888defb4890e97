//! Turns a form into a call, and its answer into the next page.

use crate::parts::{at, href, text};
use crate::person::Person;
use aura_http::response;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde_json::{Map, Value as Json};

/// Fields stay text, which the pipeline reads as what it spells. Those whose names end in `[]` make a list.
pub fn arguments<'a>(fields: impl IntoIterator<Item = &'a (String, String)>) -> Json {
    let mut arguments = Map::new();
    for (name, value) in fields {
        let value = Some(value)
            .filter(|value| !value.is_empty())
            .map(|value| Json::from(value.replace("\r\n", "\n")));
        match name.strip_suffix("[]") {
            Some(name) => {
                let list = arguments
                    .entry(name)
                    .or_insert_with(|| Json::Array(Vec::new()))
                    .as_array_mut();
                list.into_iter()
                    .zip(value)
                    .for_each(|(list, value)| list.push(value));
            }
            None => arguments.extend(value.map(|value| (name.clone(), value))),
        }
    }
    arguments.into()
}

/// The way to the approval of a call that was held.
pub fn if_held(answer: &Json, back: &str) -> Option<Response> {
    let approval = format!("/console/approvals/{}", text(answer.get("approval")?, "id"));
    Some(Redirect::to(&href(&approval, [("back", back)])).into_response())
}

pub async fn run(Path(tool): Path<String>, person: Person) -> Response {
    let (browser, back) = (&person.browser, person.browser.destination("back"));
    let (summary, answer) = match person
        .run(
            &tool,
            arguments(browser.fields.iter().filter(|(name, _)| name != "back")),
        )
        .await
    {
        Ok(answered) => answered,
        Err(error) => {
            let content = html! { p.notice.bad role="alert" { (error) } p { a.button href=(back) { "Go back" } } };
            return (
                response::status(error.code),
                person.page("That did not work", content),
            )
                .into_response();
        }
    };
    // A new credential is shown once, and is kept out of cookies and URLs.
    if let Some(secret) = ["token", "link"]
        .iter()
        .find_map(|member| at(&answer, "result").get(member)?.as_str())
    {
        let content = html! {
            section.card {
                p { (summary) }
                pre.secret tabindex="0" { (secret) }
                a.button.primary href=(back) { "Done" }
            }
        };
        return person.page("Copy this now", content);
    }
    if_held(&answer, back).unwrap_or_else(|| browser.redirect(back, &summary))
}
