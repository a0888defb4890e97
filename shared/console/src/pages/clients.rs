//! A person's connected clients, and how to connect another.

use super::credentials::{access_badge, link_to_calls};
use crate::failure::Page;
use crate::parts::{card, empty, table, text};
use crate::person::Person;
use aura_core::pipeline::Door;
use aura_core::tools::oauth::{ListClients, RevokeClient, ShownClient};
use maud::{Markup, html};
use serde_json::json;

pub async fn page(person: Person) -> Page {
    let clients = person.read(ListClients {}).await?;
    let url = Door::Mcp.url(&person.browser.context.base_url);
    let headings = ["Client", "Redirects to", "Access", "Last renewed", ""];
    let none = empty(
        "No client is connected",
        "Give one the URL below. It will bring you here to sign in.",
    );
    let content = html! {
        (table(&headings, &clients.rows, |client| cells(&person, client), none))
        (card("Connect one", instructions(&url)))
    };
    Ok(person.page("Connected clients", content))
}

fn cells(person: &Person, client: &ShownClient) -> Vec<Markup> {
    vec![
        link_to_calls(&client.name),
        text(&client.redirects_to),
        access_badge(client.read_only),
        person.time(client.renewed_at),
        person.button("Revoke", RevokeClient { id: client.id }),
    ]
}

fn instructions(url: &str) -> Markup {
    let claude_code = format!("claude mcp add --transport http aura {url}");
    let cursor = json!({ "mcpServers": { "aura": { "url": url } } });
    let vs_code = json!({ "servers": { "aura": { "type": "http", "url": url } } });
    html! {
        (snippet("Claude and ChatGPT: add a custom connector with this URL", url))
        (snippet("Claude Code", &claude_code))
        (snippet("Cursor, in ~/.cursor/mcp.json", &cursor.to_string()))
        (snippet("VS Code, in mcp.json", &vs_code.to_string()))
    }
}

fn snippet(heading: &str, to_copy: &str) -> Markup {
    html! {
        h3 { (heading) }
        pre.secret tabindex="0" { (to_copy) }
    }
}
