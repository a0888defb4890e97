//! The inbox of held calls, and the page on which one is decided.

use crate::arguments::Arguments;
use crate::browser::Browser;
use crate::failure::Page;
use crate::parts::{
    SKIP_CHANGES, agent, badge_of, card, changes, empty, facts, further_changes, hidden, input,
    more, nav_link, object, table, text, text_or_dash,
};
use crate::person::{Person, run_path};
use aura_core::catalog::Added;
use aura_core::json;
use aura_core::tools::Mention;
use aura_core::tools::approvals::{
    ApprovalStatus, Approve, GetApproval, ListApprovals, Reject, ShownApproval,
};
use axum::extract::Path;
use maud::{Markup, html};

pub async fn inbox(person: Person) -> Page {
    let browser = &person.browser;
    let all = browser.field("all") == "true";
    let arguments = Arguments::from(ListApprovals { all: Some(all) })
        .with(Added::Cursor, browser.field("cursor"));
    let page = person.read::<ListApprovals>(arguments).await?;

    let headings = ["Call", "Asked by", "Through", "Asked", "Status"];
    let none = empty(
        "Nothing is waiting",
        "When an agent asks for something risky, such as a delete, it waits here for a person.",
    );
    let content = html! {
        nav.tabs aria-label="Which approvals" {
            (nav_link("/console/approvals", "Waiting", !all))
            (nav_link("/console/approvals?all=true", "Last 30 days", all))
        }
        (table(&headings, &page.rows, |approval| inbox_cells(&person, approval), none))
        (more(browser, page.next_cursor.as_deref()))
    };
    Ok(person.page("Approvals", content))
}

fn inbox_cells(person: &Person, approval: &ShownApproval) -> Vec<Markup> {
    vec![
        html! { a href={ "/console/approvals/" (approval.id) } { code { (approval.tool) } } },
        text(&approval.requested_by),
        requesting_agent(approval),
        person.time(approval.requested_at),
        html! { (badge_of(approval.risk)) " " (badge_of(approval.status)) },
    ]
}

fn requesting_agent(approval: &ShownApproval) -> Markup {
    agent(
        approval.in_console,
        approval.token.as_deref(),
        approval.client.as_deref(),
    )
}

pub async fn one(Path(id): Path<String>, person: Person) -> Page {
    let arguments = Arguments::unparsed("id", &id)
        .and_unparsed(SKIP_CHANGES, person.browser.field(SKIP_CHANGES));
    let approval = person.read::<GetApproval>(arguments).await?;
    let is_pending = approval.status == ApprovalStatus::Pending;
    let content = html! {
        @if let Some(error) = &approval.error { p.notice.bad { (error) } }
        section.card { (overview(&person, &approval)) }
        @if !approval.summary.is_empty() { (summary_card(&approval.summary)) }
        @if !approval.later_calls.is_empty() { (later_calls_card(&person, &approval.later_calls)) }
        (changes_card(&person.browser, &approval))
        (card("Arguments", object(&approval.arguments)))
        @if let Some(reason) = &approval.cannot_approve { p.notice { (reason) } }
        @if is_pending { (decision_form(&person.browser, &id, &approval)) }
    };
    let title = if is_pending {
        "Approve this call?"
    } else {
        "Approval"
    };
    Ok(person.page(title, content))
}

fn overview(person: &Person, approval: &ShownApproval) -> Markup {
    let status = html! { (badge_of(approval.status)) " " (badge_of(approval.risk)) };
    let mut pairs = vec![
        ("Call", html! { code { (approval.tool) } }),
        ("Status", status),
        ("Asked by", text(&approval.requested_by)),
        ("Through", requesting_agent(approval)),
        ("Asked", person.time(approval.requested_at)),
    ];
    if approval.status == ApprovalStatus::Pending {
        pairs.push(("Expires", person.time(approval.expires_at)));
    }
    if let Some(decider) = &approval.decided_by {
        let time = person.time_or_never(approval.decided_at);
        pairs.push(("Decided", html! { (time) " by " (decider) }));
        pairs.push(("Reason", text_or_dash(approval.reason.as_deref())));
    } else if let Some(time) = approval.decided_at {
        pairs.push(("Ended", person.time(time)));
    }
    if let Some(result) = &approval.result {
        let call = json::text(result, "call_id");
        let link = html! { a href={ "/console/audit/" (call) } { "See it in the audit trail" } };
        pairs.push(("Result", link));
    }
    facts(pairs)
}

fn summary_card(lines: &[String]) -> Markup {
    let list = html! { ul { @for line in lines { li { (text(line)) } } } };
    card("In short", list)
}

fn later_calls_card(person: &Person, calls: &[Mention]) -> Markup {
    let cells = |call: &Mention| {
        vec![
            html! { a href={ "/console/audit/" (call.call_id) } { code { (call.tool) } } },
            text(&call.user_email),
            person.time(call.time),
        ]
    };
    let calls = table(&["Call", "By", "When"], calls, cells, html! {});
    card("Later calls that may depend on it", calls)
}

fn changes_card(browser: &Browser, approval: &ShownApproval) -> Markup {
    let title = match approval.status {
        ApprovalStatus::Executed => "What changed",
        _ => "What would change",
    };
    let content = if approval.changes.is_empty() && approval.changes_left_out.is_empty() {
        html! { p.muted { "It changes nothing that you may see." } }
    } else {
        html! {
            (changes(&approval.changes))
            (further_changes(browser, &approval.changes, &approval.changes_left_out))
        }
    };
    card(title, content)
}

fn decision_form(browser: &Browser, id: &str, approval: &ShownApproval) -> Markup {
    let here = browser.context.path_and_query();
    let fields = html! {
        (hidden("id", id))
        (hidden("back", browser.back_or(here)))
        // Enter in a field presses the first button, and must not decide.
        button hidden disabled {}
        (input("Reason (optional)", "text", "reason", ""))
        div.buttons {
            @if approval.cannot_approve.is_none() { button.primary { "Approve" } }
            button.danger formaction=(run_path::<Reject>()) { "Reject" }
        }
    };
    browser.form(&run_path::<Approve>(), "card row decision", fields)
}
