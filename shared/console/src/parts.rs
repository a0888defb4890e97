//! Pieces that several pages share. Whatever comes from an answer goes through `html!`, which escapes it.

use crate::browser::Browser;
pub use aura_core::json::{at, list, members, text};
use maud::{Markup, html};
use serde_json::Value as Json;
use url::form_urlencoded;

/// `path` with a query of the pairs that have a value.
pub fn href<'a>(path: &str, query: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let mut encoder = form_urlencoded::Serializer::new(String::new());
    for (name, value) in query {
        if !value.is_empty() {
            encoder.append_pair(name, value);
        }
    }
    let query = encoder.finish();
    if query.is_empty() {
        path.to_owned()
    } else {
        format!("{path}?{query}")
    }
}

pub fn value(json: &Json) -> Markup {
    html! {
        @match json {
            Json::Null => span.muted { "—" },
            Json::Array(items) if items.is_empty() => span.muted { "—" },
            Json::String(text) => bdi.text { (text) },
            Json::Bool(is) => (if *is { "Yes" } else { "No" }),
            Json::Array(items) if items.iter().all(Json::is_string) => {
                (items.iter().filter_map(Json::as_str).collect::<Vec<_>>().join(", "))
            }
            Json::Number(number) => (number),
            other => code.text { (format!("{other:#}")) },
        }
    }
}

pub fn badge(word: &str) -> Markup {
    let tone = match word {
        "executed" | "active" | "L0" => "good",
        "pending" | "sending" | "held" | "invited" | "unverified" | "L2" | "L3" => "warn",
        "failed" | "rejected" | "tampered" | "disabled" | "L4" => "bad",
        _ => "plain",
    };
    html! { span.badge.(tone) { (word) } }
}

/// The sentence that the last redirect carried, if there is one.
pub fn notice(browser: &Browser) -> Markup {
    html! {
        @if let Some(notice) = &browser.notice {
            p.notice role="status" { (notice) }
        }
    }
}

pub fn empty(title: &str, advice: &str) -> Markup {
    html! { div.empty { strong { (title) } p { (advice) } } }
}

pub fn card(title: &str, content: Markup) -> Markup {
    html! { section.card { h2 { (title) } (content) } }
}

/// On a phone each row becomes a card, whose cells carry their headings.
pub fn table<T>(
    headings: &[&str],
    rows: &[T],
    cells: impl Fn(&T) -> Vec<Markup>,
    if_none: Markup,
) -> Markup {
    if rows.is_empty() {
        return if_none;
    }
    html! {
        div.table {
            table {
                thead {
                    tr { @for heading in headings { th scope="col" { (heading) } } }
                }
                tbody {
                    @for row in rows { (table_row(headings, cells(row))) }
                }
            }
        }
    }
}

fn table_row(headings: &[&str], cells: Vec<Markup>) -> Markup {
    html! {
        tr {
            @for (heading, cell) in headings.iter().zip(cells) {
                td data-label=(heading) { div { (cell) } }
            }
        }
    }
}

pub fn facts(pairs: impl IntoIterator<Item = (impl maud::Render, Markup)>) -> Markup {
    html! { dl { @for (name, value) in pairs { dt { (name) } dd { (value) } } } }
}

pub fn object(json: &Json) -> Markup {
    match json {
        Json::Object(members) if !members.is_empty() => facts(
            members
                .iter()
                .map(|(name, member)| (name.as_str(), value(member))),
        ),
        Json::Object(_) | Json::Null => html! { p.muted { "None." } },
        other => value(other),
    }
}

/// Each field of each changed record, before and after.
pub fn changes(changes: &[Json]) -> Markup {
    html! {
        @for change in changes {
            h3 {
                (badge(text(change, "action"))) " "
                (text(change, "model")) " "
                code.muted { (text(change, "id")) }
            }
            (changed_fields(change))
        }
    }
}

fn changed_fields(change: &Json) -> Markup {
    let fields: Vec<_> = members(at(change, "fields")).collect();
    let cells = |(name, difference): &(&String, &Json)| {
        vec![
            html! { (name) },
            highlighted(at(difference, "from"), "before"),
            highlighted(at(difference, "to"), "after"),
        ]
    };
    table(&["Field", "Before", "After"], &fields, cells, html! {})
}

/// A value in the colour of `class`. A missing value has no colour.
fn highlighted(json: &Json, class: &str) -> Markup {
    if json.is_null() {
        html! { span { (value(json)) } }
    } else {
        html! { span class=(class) { (value(json)) } }
    }
}

/// The link to the next page of `answer`, with the same query.
pub fn more(browser: &Browser, answer: &Json) -> Markup {
    let Some(cursor) = at(answer, "next_cursor").as_str() else {
        return html! {};
    };
    let mut query = Vec::new();
    for (name, value) in &browser.fields {
        if name != "cursor" {
            query.push((name.as_str(), value.as_str()));
        }
    }
    query.push(("cursor", cursor));
    html! { p.more { a.button href=(href("", query)) rel="next" { "Next page" } } }
}

pub fn input(label: &str, kind: &str, name: &str, value: &str) -> Markup {
    html! { label { span { (label) } input type=(kind) name=(name) value=(value); } }
}

pub fn required(label: &str, kind: &str, name: &str, value: &str, autocomplete: &str) -> Markup {
    html! {
        label {
            span { (label) }
            input type=(kind) name=(name) value=(value) autocomplete=(autocomplete) required;
        }
    }
}

/// `options` are values with their labels.
pub fn select<'a>(
    label: &str,
    name: &str,
    chosen: &str,
    options: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Markup {
    html! {
        label {
            span { (label) }
            select name=(name) {
                @for (value, label) in options {
                    option value=(value) selected[value == chosen] { (label) }
                }
            }
        }
    }
}

/// The API token or the connected client behind an audit row or an approval, or else what the client
/// calls itself.
pub fn agent(json: &Json) -> Markup {
    let token = at(json, "token");
    html! {
        @if at(json, "in_console") == true {
            (badge("console"))
        } @else if token.is_string() {
            (value(token))
        } @else {
            (value(at(json, "client")))
        }
        @if token.is_string() { " " (badge("agent")) }
    }
}
