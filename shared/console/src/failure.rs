//! Errors, as pages and within them.

use crate::layout::{self, HOME};
use aura_core::{Code, Error};
use aura_http::response;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

/// What the handler of a page returns.
pub type Page = Result<Response, Failure>;

/// An error that is shown as a page of its own.
pub struct Failure(pub Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self(error) = self;
        let title = match error.code {
            Code::NotFound => "Not found",
            _ => "That did not work",
        };
        let content = html! {
            (alert(&error))
            a.button href=(HOME) { "Go to the console" }
        };
        let page = layout::document(title, layout::panel(title, content));
        (response::status(error.code), page).into_response()
    }
}

/// An error within a page.
pub fn alert(error: &Error) -> Markup {
    html! { p.notice.bad role="alert" { (error) } }
}

pub async fn not_found() -> Failure {
    Failure(Code::NotFound.because("The console has no such page."))
}

pub async fn wrong_method() -> Response {
    let error =
        Error::invalid("This address cannot be opened that way. Start from a page of the console.");
    (StatusCode::METHOD_NOT_ALLOWED, Failure(error)).into_response()
}
