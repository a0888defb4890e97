//! The trail: its rows, one row with its changes, and its seals.

use super::chart::chart;
use crate::failure::Page;
use crate::parts::{
    agent, at, badge, card, changes, empty, facts, input, list, more, object, select, table, text,
    value,
};
use crate::person::Person;
use crate::run::arguments;
use aura_core::Code;
use axum::extract::Path;
use maud::{Markup, html};
use serde_json::{Value as Json, json};

const QUERY: &str = "cmd:aura.audit.query";

pub fn rows(person: &Person, page: &Json, if_none: Markup) -> Markup {
    let cells = |row: &Json| {
        let code = text(row, "command_code");
        let (door, code) = code
            .strip_prefix("mcp.")
            .map_or((None, code), |code| (Some(badge("MCP")), code));
        vec![
            html! { a href={ "/console/audit/" (text(row, "id")) } { (person.time(row, "time")) } },
            html! { code { (code) } @if let Some(door) = door { " " (door) } },
            value(at(row, "user_email")),
            html! { span.clip { (agent(row)) } },
            badge(text(row, "status")),
        ]
    };
    html! { (table(&["Time", "Call", "Who", "Through", "Status"], list(page, "rows"), cells, if_none)) (more(&person.browser, page)) }
}

pub async fn trail(person: Person) -> Page {
    let browser = &person.browser;
    let mut given = browser.fields.clone();
    given.retain(|(name, _)| name != "page_views");
    given.extend(
        browser
            .field("page_views")
            .is_empty()
            .then(|| ("page_view".into(), "false".into())),
    );
    let filters = arguments(given.iter().filter(|(name, _)| name != "cursor"));
    let answers = tokio::try_join!(
        person.read(QUERY, arguments(&given)),
        person.read("cmd:aura.audit.activity", filters)
    );

    let field = |label, kind, name| input(label, kind, name, browser.field(name));
    let choice = |label, name, yes, no| {
        select(
            label,
            name,
            browser.field(name),
            [("", "Any"), ("true", yes), ("false", no)],
        )
    };
    let is_filtered = browser
        .fields
        .iter()
        .any(|(name, value)| name != "cursor" && !value.is_empty());
    let content = html! {
        @if let Ok((_, activity)) = &answers { (chart(&person, activity)) (seals(&person, activity)) }
        details.card open[is_filtered] {
            summary { "Filters" }
            form.grid {
                (field("Call", "text", "command_code")) (field("User's email", "text", "user")) (field("Token or client", "text", "token"))
                (choice("Door", "mcp", "MCP", "REST, CLI and console")) (choice("Outcome", "success", "Succeeded", "Refused or failed"))
                (select("Console page views", "page_views", browser.field("page_views"), [("", "Hide"), ("show", "Show")]))
                (field("From", "datetime-local", "since")) (field("Until", "datetime-local", "until"))
                div.buttons { button.primary { "Filter" } a.button href="/console/audit" { "Clear" } }
            }
        }
        @match &answers {
            Ok((page, _)) if at(page, "next_cursor").is_string() => (rows(&person, page, empty("None so far", "The next page looks further back."))),
            Ok((page, _)) => (rows(&person, page, empty("No calls match", "Every call by a person or an agent is listed here. Try fewer filters."))),
            Err(error) => p.notice.bad role="alert" { (error) },
        }
    };
    Ok(person.page("Audit", content))
}

fn seals(person: &Person, activity: &Json) -> Markup {
    let seals = at(activity, "seals");
    html! {
        @if seals.is_object() {
            section.card.bar {
                @if at(seals, "until").is_string() {
                    span { "Sealed up to " (person.time(seals, "until")) ", by seal " (at(seals, "count")) "." }
                } @else { span { "Nothing is sealed yet. Aura seals the trail every few minutes." } }
                div.buttons {
                    (person.button("cmd:aura.audit.seal", "Seal now", &[]))
                    (person.browser.form("/console/audit/verify", "inline", html! { button { "Verify" } }))
                }
            }
        }
    }
}

pub async fn verify(person: Person) -> Page {
    let (summary, report) = person
        .run("cmd:aura.audit.verify", arguments(&person.browser.fields))
        .await?;
    let fault = |fault: &Json| {
        vec![
            person.time(fault, "from"),
            value(at(fault, "seal")),
            value(at(fault, "problem")),
        ]
    };
    let counts = [
        ("Seals", "seals"),
        ("Sealed rows", "sealed_rows"),
        ("Unsealed rows", "unsealed_rows"),
        ("Last hash", "hash"),
    ];
    let content = html! {
        p.notice.bad[at(&report, "ok") == false] role="status" { (summary) }
        section.card { (facts(counts.map(|(label, member)| (label, value(at(&report, member)))))) }
        (table(&["From", "Seal", "Problem"], list(&report, "faults"), fault, html! {}))
        @if let Some(cursor) = at(&report, "next_cursor").as_str() {
            (person.browser.form("/console/audit/verify", "inline", html! { button.primary name="cursor" value=(cursor) { "Check the rest" } }))
        }
    };
    Ok(person.page("Verify the trail", content))
}

pub async fn one(Path(id): Path<String>, person: Person) -> Page {
    let found = person.read(QUERY, json!({ "call": id })).await?;
    let row = list(&found, "rows")
        .first()
        .ok_or_else(|| Code::NotFound.because("No call that you can see has this id."))?;
    let mut about = vec![
        ("Call", html! { code { (text(row, "command_code")) } }),
        (
            "Status",
            html! { (badge(text(row, "status"))) " " (badge(text(row, "source"))) },
        ),
        ("Who", value(at(row, "user_email"))),
        ("Through", agent(row)),
        (
            "Time",
            html! { (person.time(row, "time")) span.muted { " in " (at(row, "duration_ms")) " ms" } },
        ),
        ("Id", html! { code { (id) } }),
    ];
    let approval = |id| {
        (
            "Approval",
            html! { a href={ "/console/approvals/" (id) } { "See who decided" } },
        )
    };
    about.extend(at(row, "approval_id").as_str().map(approval));
    let content = html! {
        @if let Some(message) = row.pointer("/error/message").and_then(Json::as_str) { p.notice.bad { (message) } }
        section.card { (facts(about)) }
        @if !list(row, "changes").is_empty() {
            (card("Changes", html! {
                (changes(list(row, "changes")))
                @if at(row, "undoable") == true { (person.button("cmd:aura.undo", "Undo this call", &[("call_id", text(row, "id"))])) }
            }))
        }
        (card("Arguments", object(at(row, "arguments"))))
        @if !list(row, "returned_ids").is_empty() { (card("Records read", value(at(row, "returned_ids")))) }
        @if let Some(output) = row.get("output") { (card("Reported output", value(output))) }
    };
    Ok(person.page("One call", content))
}
