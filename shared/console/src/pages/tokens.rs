//! A person's API tokens.

use super::credentials::{access_badge, link_to_calls};
use crate::failure::Page;
use crate::parts::{card, empty, input, number_or_dash, required, select, table};
use crate::person::Person;
use aura_core::limits;
use aura_core::tools::tokens::{CreateToken, ListTokens, ListedToken, RevokeToken};
use maud::{Markup, html};

pub async fn page(person: Person) -> Page {
    let tokens = person.read(ListTokens {}).await?;
    let headings = [
        "Name",
        "Access",
        "Writes an hour",
        "Last used",
        "Expires",
        "",
    ];
    let none = empty(
        "No API tokens",
        "A token suits a script, or an agent that cannot open a browser.",
    );
    let content = html! {
        (table(&headings, &tokens.rows, |token| cells(&person, token), none))
        (card("New token", creation_form(&person)))
    };
    Ok(person.page("API tokens", content))
}

fn cells(person: &Person, listed: &ListedToken) -> Vec<Markup> {
    let token = &listed.token;
    let name = token.name.to_string();
    vec![
        link_to_calls(&token.name),
        access_badge(token.read_only),
        number_or_dash(token.max_writes),
        person.time_or_never(listed.last_used_at),
        person.time(token.expires_at),
        person.button("Revoke", RevokeToken { name }),
    ]
}

fn creation_form(person: &Person) -> Markup {
    let access_options = [("false", "Read and write"), ("true", "Read only")];
    let default_days = limits::API_TOKEN_DAYS.to_string();
    let fields = html! {
        (required("Name", "text", "name", "", "off"))
        (select("Access", "read_only", "", access_options))
        (input("Most writes an hour (optional)", "number", "max_writes", ""))
        (input("Expires in days", "number", "expires_in_days", &default_days))
        div.buttons { button.primary { "Create" } }
    };
    person.action::<CreateToken>("grid", fields)
}
