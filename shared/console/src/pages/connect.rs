//! The consent page, where a person lets a client act for them.

use crate::failure::Page;
use crate::layout;
use crate::parts::facts;
use crate::person::Person;
use aura_core::Result;
use aura_core::oauth::Consent;
use axum::response::{IntoResponse, Redirect};
use maud::html;

async fn consent(Person { browser, session }: &Person) -> Result<Consent<'_>> {
    browser
        .context
        .aura
        .consent(session, browser.context.query()?, &browser.context.base_url)
        .await
}

pub async fn ask(person: Person) -> Page {
    let (consent, Person { browser, session }) = (consent(&person).await?, &person);
    let (client, here) = (&consent.client, browser.context.path_and_query());
    let choices = html! {
        input type="hidden" name="back" value=(here);
        fieldset {
            legend { "Access" }
            @if consent.asks_to_write {
                label.choice {
                    input type="radio" name="access" value="write" checked;
                    span { "Read and write" small { "All that you can do. Risky calls still wait for a person." } }
                }
            }
            label.choice {
                input type="radio" name="access" value="read" checked[!consent.asks_to_write];
                span { "Read only" small { "It sees what you see, and changes nothing. Its earlier connections that can write are ended." } }
            }
        }
        div.buttons { button.primary name="answer" value="allow" { "Allow" } button name="answer" value="deny" { "Deny" } }
    };
    let publisher = client
        .publisher
        .as_deref()
        .unwrap_or("Unknown: the client chose its own name");
    let switch = html! { input type="hidden" name="back" value=(here); button.link { "Use another account" } };
    let content = html! {
        p { strong { bdi { (client.name) } } " asks to act for you. Allow it only if you have just added Aura to it." }
        (facts([
            ("Account", html! { (session.email()) }),
            ("Tenant", html! { (session.tenant()) }),
            ("Redirects to", html! { code { (consent.redirects_to()) } }),
            ("Published by", html! { (publisher) }),
        ]))
        @if consent.redirects_to_loopback() {
            p.notice.bad role="note" {
                "Warning: this gives access to a program on your own computer, and any program there can claim this name. "
                "Deny it unless you started this sign-in yourself."
            }
        }
        (browser.form(here, "stack", choices))
        (browser.form("/console/sign-out", "aside", switch))
    };
    Ok(layout::leading_away(browser.page(
        "Connect a client",
        layout::panel("Connect a client", content),
    )))
}

pub async fn answer(person: Person) -> Page {
    let (consent, browser) = (consent(&person).await?, &person.browser);
    let is_allowed = browser.field("answer") == "allow";
    let url = if is_allowed {
        consent.allow(browser.field("access") != "write").await?
    } else {
        consent.deny()
    };
    Ok(Redirect::to(&url).into_response())
}
