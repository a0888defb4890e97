//! The rows of the audit trail, and their filters.

use super::chart::chart;
use super::seals;
use crate::arguments::Arguments;
use crate::browser::Browser;
use crate::failure::{Page, alert};
use crate::parts::{agent, badge, badge_of, dash, empty, input, more, select, table, text};
use crate::person::{Person, both};
use aura_core::tools::audit::{AuditActivity, QueryAudit, TrailEntry};
use aura_core::tools::{self, Row};
use maud::{Markup, html};

/// The field of the filter form that asks for page views. It is no argument of the tools.
const SHOW_PAGE_VIEWS: &str = "page_views";

pub async fn trail(person: Person) -> Page {
    let query = query_fields(&person.browser);
    let filters = query.iter().filter(|(name, _)| name != "cursor");
    let answers = both(
        person.read::<QueryAudit>(Arguments::from_form(&query)),
        person.read::<AuditActivity>(Arguments::from_form(filters)),
    )
    .await;
    let content = match answers {
        Ok((page, activity)) => html! {
            (chart(&person, &activity))
            @if let Some(state) = &activity.seals { (seals::status_bar(&person, state)) }
            (filter_form(&person.browser))
            (rows(&person, &page, no_match(&page)))
        },
        Err(error) => html! {
            (filter_form(&person.browser))
            (alert(&error))
        },
    };
    Ok(person.page("Audit", content))
}

/// The filters and the cursor. The console's own page views are left out unless they are asked for.
fn query_fields(browser: &Browser) -> Vec<(String, String)> {
    let mut fields: Vec<_> = browser.fields_except(SHOW_PAGE_VIEWS).cloned().collect();
    if browser.field(SHOW_PAGE_VIEWS).is_empty() {
        fields.push(("page_view".into(), "false".into()));
    }
    fields
}

fn filter_form(browser: &Browser) -> Markup {
    let field = |label, kind, name| input(label, kind, name, browser.field(name));
    let choice = |label, name, yes, no| {
        let options = [("", "Any"), ("true", yes), ("false", no)];
        select(label, name, browser.field(name), options)
    };
    let page_views = select(
        "Console page views",
        SHOW_PAGE_VIEWS,
        browser.field(SHOW_PAGE_VIEWS),
        [("", "Hide"), ("show", "Show")],
    );
    let is_filtered = browser
        .fields_except("cursor")
        .any(|(_, value)| !value.is_empty());
    html! {
        details.card open[is_filtered] {
            summary { "Filters" }
            form.grid {
                (field("Call", "text", "command_code"))
                (field("User's email", "text", "user"))
                (field("Token or client", "text", "token"))
                (choice("Door", "mcp", "MCP", "REST, CLI and console"))
                (choice("Outcome", "success", "Succeeded", "Refused or failed"))
                (page_views)
                (field("From", "datetime-local", "since"))
                (field("Until", "datetime-local", "until"))
                div.buttons {
                    button.primary { "Filter" }
                    a.button href="/console/audit" { "Clear" }
                }
            }
        }
    }
}

fn no_match(page: &tools::Page<TrailEntry>) -> Markup {
    if page.next_cursor.is_some() {
        empty("None so far", "The next page looks further back.")
    } else {
        empty(
            "No calls match",
            "Every call by a person or an agent is listed here. Try fewer filters.",
        )
    }
}

/// One page of the trail, and the link to the next.
pub fn rows(person: &Person, page: &tools::Page<TrailEntry>, if_none: Markup) -> Markup {
    let headings = ["Time", "Call", "Who", "Through", "Status"];
    html! {
        (table(&headings, &page.rows, |entry| cells(person, entry), if_none))
        (more(&person.browser, page.next_cursor.as_deref()))
    }
}

fn cells(person: &Person, entry: &TrailEntry) -> Vec<Markup> {
    match entry {
        TrailEntry::Call(row) => vec![
            html! { a href={ "/console/audit/" (row.id) } { (person.time(row.time)) } },
            tool_and_door(&row.command_code),
            text(&row.user_email),
            html! { span.clip { (calling_agent(row)) } },
            badge_of(row.status),
        ],
        TrailEntry::Tampered { id, time, status } => vec![
            html! { a href={ "/console/audit/" (id) } { (person.time(*time)) } },
            html! { code {} },
            dash(),
            html! { span.clip { (dash()) } },
            badge(status),
        ],
    }
}

fn tool_and_door(command_code: &str) -> Markup {
    match command_code.strip_prefix("mcp.") {
        Some(tool) => html! { code { (tool) } " " (badge("MCP")) },
        None => html! { code { (command_code) } },
    }
}

pub fn calling_agent(row: &Row) -> Markup {
    agent(row.in_console, row.token.as_deref(), row.client.as_deref())
}
