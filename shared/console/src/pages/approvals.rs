//! The inbox of held calls, and the page on which one is decided.

use crate::failure::Page;
use crate::parts::{
    agent, at, badge, card, changes, empty, facts, input, list, more, object, table, text, value,
};
use crate::person::Person;
use axum::extract::Path;
use maud::html;
use serde_json::{Value as Json, json};

pub async fn inbox(person: Person) -> Page {
    let (browser, all) = (&person.browser, person.browser.field("all") == "true");
    let page = person
        .read(
            "cmd:aura.approval.list",
            json!({ "all": all, "cursor": browser.field("cursor") }),
        )
        .await?;
    let cells = |row: &Json| {
        vec![
            html! { a href={ "/console/approvals/" (text(row, "id")) } { code { (text(row, "tool")) } } },
            value(at(row, "requested_by")),
            agent(row),
            person.time(row, "requested_at"),
            html! { (badge(text(row, "risk"))) " " (badge(text(row, "status"))) },
        ]
    };
    let none = empty(
        "Nothing is waiting",
        "When an agent asks for something risky, such as a delete, it waits here for a person.",
    );
    let content = html! {
        nav.tabs aria-label="Which approvals" {
            a href="/console/approvals" aria-current=[(!all).then_some("page")] { "Waiting" }
            a href="/console/approvals?all=true" aria-current=[all.then_some("page")] { "Last 30 days" }
        }
        (table(&["Call", "Asked by", "Through", "Asked", "Status"], list(&page, "rows"), cells, none))
        (more(browser, &page))
    };
    Ok(person.page("Approvals", content))
}

pub async fn one(Path(id): Path<String>, person: Person) -> Page {
    let (held, browser) = (
        person.read("get_approval", json!({ "id": id })).await?,
        &person.browser,
    );
    let is_pending = text(&held, "status") == "pending";
    let mut about = vec![
        ("Call", html! { code { (text(&held, "tool")) } }),
        (
            "Status",
            html! { (badge(text(&held, "status"))) " " (badge(text(&held, "risk"))) },
        ),
        ("Asked by", value(at(&held, "requested_by"))),
        ("Through", agent(&held)),
        ("Asked", person.time(&held, "requested_at")),
    ];
    about.extend(is_pending.then(|| ("Expires", person.time(&held, "expires_at"))));
    if at(&held, "decided_by").is_null() && at(&held, "decided_at").is_string() {
        about.push(("Ended", person.time(&held, "decided_at")));
    }
    if at(&held, "decided_by").is_string() {
        about.push((
            "Decided",
            html! { (person.time(&held, "decided_at")) " by " (text(&held, "decided_by")) },
        ));
        about.push(("Reason", value(at(&held, "reason"))));
    }
    if let Some(result) = held.get("result") {
        about.push((
            "Result",
            html! { a href={ "/console/audit/" (text(result, "call_id")) } { "See it in the audit trail" } },
        ));
    }
    let back = if browser.field("back").is_empty() {
        browser.context.path_and_query()
    } else {
        browser.destination("back")
    };
    let cannot_approve = at(&held, "cannot_approve").as_str();
    let decision = html! {
        input type="hidden" name="id" value=(id);
        input type="hidden" name="back" value=(back);
        // Enter in a field presses the first button, and must not decide.
        button hidden disabled {}
        (input("Reason (optional)", "text", "reason", ""))
        div.buttons {
            @if cannot_approve.is_none() { button.primary { "Approve" } }
            button.danger formaction="/console/run/cmd:aura.approval.reject" { "Reject" }
        }
    };
    let diff = match list(&held, "changes") {
        [] => html! { p.muted { "It changes nothing that you may see." } },
        some => changes(some),
    };
    let summary = html! { ul { @for line in list(&held, "summary") { li { (value(line)) } } } };
    let later_call = |call: &Json| {
        vec![
            html! { a href={ "/console/audit/" (text(call, "call_id")) } { code { (text(call, "tool")) } } },
            value(at(call, "user_email")),
            person.time(call, "time"),
        ]
    };
    let later_calls = list(&held, "later_calls");
    let content = html! {
        @if let Some(message) = held.pointer("/error/message").and_then(Json::as_str) { p.notice.bad { (message) } }
        section.card { (facts(about)) }
        @if !list(&held, "summary").is_empty() { (card("In short", summary)) }
        @if !later_calls.is_empty() {
            (card("Later calls that may depend on it", table(&["Call", "By", "When"], later_calls, later_call, html! {})))
        }
        (card(if text(&held, "status") == "executed" { "What changed" } else { "What would change" }, diff))
        (card("Arguments", object(at(&held, "arguments"))))
        @if let Some(reason) = cannot_approve { p.notice { (reason) } }
        @if is_pending { (browser.form("/console/run/cmd:aura.approval.approve", "card row decision", decision)) }
    };
    Ok(person.page(
        if is_pending {
            "Approve this call?"
        } else {
            "Approval"
        },
        content,
    ))
}
