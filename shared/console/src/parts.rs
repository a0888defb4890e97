//! Pieces that several pages share. Whatever comes from an answer goes through `html!`, which escapes it.

use crate::browser::Browser;
pub use aura_core::json::{at, list, members, text};
use maud::{Markup, html};
use serde_json::Value as Json;

/// `path` with a query of the pairs that have a value.
pub fn href<'a>(path: &str, query: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let pairs: Vec<_> = query
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .collect();
    match serde_urlencoded::to_string(pairs)
        .unwrap_or_default()
        .as_str()
    {
        "" => path.to_owned(),
        query => format!("{path}?{query}"),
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
    html! {
        @if rows.is_empty() { (if_none) } @else {
            div.table { table {
                thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
                tbody { @for row in rows {
                    tr { @for (heading, cell) in headings.iter().zip(cells(row)) { td data-label=(heading) { div { (cell) } } } }
                } }
            } }
        }
    }
}

pub fn facts(pairs: impl IntoIterator<Item = (impl maud::Render, Markup)>) -> Markup {
    html! { dl { @for (name, value) in pairs { dt { (name) } dd { (value) } } } }
}

pub fn object(json: &Json) -> Markup {
    match members(json).next() {
        Some(_) => facts(members(json).map(|(name, json)| (name.as_str(), value(json)))),
        None if json.is_object() || json.is_null() => html! { p.muted { "None." } },
        None => value(json),
    }
}

/// Each field of each changed record, before and after.
pub fn changes(changes: &[Json]) -> Markup {
    let cells = |(name, difference): &(&String, &Json)| {
        let side = |member, class| html! { span class=[(!at(difference, member).is_null()).then_some(class)] { (value(at(difference, member))) } };
        vec![
            html! { (name) },
            side("from", "before"),
            side("to", "after"),
        ]
    };
    html! {
        @for change in changes {
            @let (model, id) = (text(change, "model"), text(change, "id"));
            h3 { (badge(text(change, "action"))) " " (model) " " code.muted { (id) } }
            (table(&["Field", "Before", "After"], &members(at(change, "fields")).collect::<Vec<_>>(), cells, html! {}))
        }
    }
}

/// The link to the next page of `answer`, with the same query.
pub fn more(browser: &Browser, answer: &Json) -> Markup {
    let kept = browser
        .fields
        .iter()
        .filter(|(name, _)| name != "cursor")
        .map(|(name, value)| (name.as_str(), value.as_str()));
    html! {
        @if let Some(cursor) = at(answer, "next_cursor").as_str() {
            p.more { a.button href=(href("", kept.chain([("cursor", cursor)]))) rel="next" { "Next page" } }
        }
    }
}

pub fn input(label: &str, kind: &str, name: &str, value: &str) -> Markup {
    html! { label { span { (label) } input type=(kind) name=(name) value=(value); } }
}

pub fn required(label: &str, kind: &str, name: &str, value: &str, autocomplete: &str) -> Markup {
    html! { label { span { (label) } input type=(kind) name=(name) value=(value) autocomplete=(autocomplete) required; } }
}

/// `options` are values with their labels.
pub fn select<'a>(
    label: &str,
    name: &str,
    chosen: &str,
    options: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Markup {
    html! {
        label { span { (label) } select name=(name) {
            @for (value, label) in options { option value=(value) selected[value == chosen] { (label) } }
        } }
    }
}

/// The API token or the connected client behind an audit row or an approval, or else what the client calls itself.
pub fn agent(json: &Json) -> Markup {
    let name = json.get("token").filter(|name| name.is_string());
    html! {
        @if at(json, "in_console") == true { (badge("console")) } @else { (value(name.unwrap_or(at(json, "client")))) }
        @if name.is_some() { " " (badge("agent")) }
    }
}
