//! A person's own email and password.

use super::entry::{SIGN_IN, listed, new_password, new_password_fields};
use crate::parts::{badge, card, href, required};
use crate::person::Person;
use aura_core::Error;
use aura_http::response;
use axum::response::{IntoResponse, Response};
use maud::html;

const PATH: &str = "/console/settings/account";

fn show(person: &Person, error: Option<&Error>) -> Response {
    let Person { browser, session } = person;
    let known = [
        ("tenant", session.tenant().as_str()),
        ("email", session.email()),
        ("purpose", "verification"),
        ("back", PATH),
    ];
    let verify = html! {
        @for (name, value) in known { input type="hidden" name=(name) value=(value); }
        button { "Send a verification link" }
    };
    let email = html! {
        p { (session.email()) " " (badge(if session.is_verified() { "verified" } else { "unverified" })) }
        @if !session.is_verified() && browser.context.aura.sends_mail() { (browser.form("/console/help", "inline", verify)) }
    };
    let password = html! {
        p.muted {
            "Changing it ends your sign-ins to this tenant, and disconnects your clients. API tokens stay. "
            "Tenants that you created with this password change with it. Any other account of yours keeps its own."
        }
        @if let Some(error) = error { p.notice.bad role="alert" { (error) } }
        (required("Current password", "password", "current", "", "current-password"))
        (new_password_fields())
        button.primary { "Change the password" }
    };
    person.page(
        "Account",
        html! { (card("Email", email)) (card("Password", browser.form(PATH, "stack narrow", password))) },
    )
}

pub async fn page(person: Person) -> Response {
    show(&person, None)
}

pub async fn change_password(person: Person) -> Response {
    let Person { browser, session } = &person;
    let current = browser.field("current").into();
    match async {
        browser
            .context
            .aura
            .change_password(session, &current, &new_password(browser)?)
            .await
    }
    .await
    {
        Ok(tenants) => {
            let sign_in = href(
                SIGN_IN,
                [
                    ("tenant", session.tenant().as_str()),
                    ("email", session.email()),
                ],
            );
            browser.redirect(
                &sign_in,
                &format!(
                    "Your password has changed in {}. Sign in again.",
                    listed(&tenants)
                ),
            )
        }
        Err(error) => (response::status(error.code), show(&person, Some(&error))).into_response(),
    }
}
