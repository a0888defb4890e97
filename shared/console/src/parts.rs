//! Pieces that several pages share. Whatever comes from an answer goes through `html!`,
//! which escapes it.

use crate::browser::Browser;
use aura_core::Name;
use aura_core::tools::{Change, Difference, LeftOut};
use maud::{Markup, html};
use serde::Serialize;
use serde_json::Value as Json;
use std::fmt::{self, Display};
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

/// A value whose type the console does not know, such as a field of a record.
pub fn value(json: &Json) -> Markup {
    match json {
        Json::Null => dash(),
        Json::String(string) => text(string),
        Json::Bool(true) => html! { "Yes" },
        Json::Bool(false) => html! { "No" },
        Json::Number(number) => html! { (number) },
        Json::Array(items) if items.iter().all(Json::is_string) => {
            comma_list(items.iter().filter_map(Json::as_str))
        }
        other => html! { code.text { (format!("{other:#}")) } },
    }
}

/// What stands in for a missing value.
pub fn dash() -> Markup {
    html! { span.muted { "—" } }
}

/// Text that someone else wrote. Its direction cannot affect what is around it.
pub fn text(text: &str) -> Markup {
    html! { bdi.text { (text) } }
}

pub fn text_or_dash(string: Option<&str>) -> Markup {
    match string {
        Some(string) => text(string),
        None => dash(),
    }
}

pub fn number_or_dash(number: Option<u64>) -> Markup {
    match number {
        Some(number) => html! { (number) },
        None => dash(),
    }
}

pub fn comma_list(items: impl IntoIterator<Item = impl Display>) -> Markup {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() {
        dash()
    } else {
        html! { (items.join(", ")) }
    }
}

/// Displays a variant of an enum by the name that answers give it.
struct VariantName<T>(T);

impl<T: Serialize> Display for VariantName<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.serialize(formatter)
    }
}

/// The badge for a variant of an enum, such as a status or a risk.
pub fn badge_of(variant: impl Serialize) -> Markup {
    badge(&VariantName(variant).to_string())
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

/// A link among several, of which one is the current page.
pub fn nav_link(path: &str, label: &str, is_current: bool) -> Markup {
    if is_current {
        html! { a href=(path) aria-current="page" { (label) } }
    } else {
        html! { a href=(path) { (label) } }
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
pub fn changes(changes: &[Change]) -> Markup {
    html! {
        @for change in changes {
            h3 {
                (badge_of(change.action)) " "
                (change.model) " "
                code.muted { (change.id) }
            }
            (changed_fields(change))
        }
    }
}

/// The argument, and the field of a page's query, that leads to the changes which an answer left out.
pub const SKIP_CHANGES: &str = "skip_changes";

/// Counts the changes that follow the `shown` ones, and links to them if there is more to see.
pub fn further_changes(browser: &Browser, shown: &[Change], left_out: &[LeftOut]) -> Markup {
    let skipped = browser.field(SKIP_CHANGES).parse().unwrap_or(0) + shown.len();
    let next = href("", [(SKIP_CHANGES, skipped.to_string().as_str())]);
    html! {
        @if !left_out.is_empty() {
            h3 { "And" }
            ul { @for kind in left_out { li { (kind.count) " more " (kind.model) " " (badge_of(kind.action)) } } }
            @if !shown.is_empty() { p.more { a.button href=(next) rel="next" { "Next changes" } } }
        }
    }
}

fn changed_fields(change: &Change) -> Markup {
    let fields: Vec<_> = change.fields.iter().collect();
    let cells = |(name, difference): &(&Name, &Difference)| {
        vec![
            html! { (name) },
            highlighted(&difference.from, "before"),
            html! {
                @for value in &difference.between { (highlighted(value, "before")) " → " }
                (highlighted(&difference.to, "after"))
            },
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

/// The link to the next page, with the same query.
pub fn more(browser: &Browser, next_cursor: Option<&str>) -> Markup {
    let Some(cursor) = next_cursor else {
        return html! {};
    };
    let mut query = Vec::new();
    for (name, value) in browser.fields_except("cursor") {
        query.push((name.as_str(), value.as_str()));
    }
    query.push(("cursor", cursor));
    html! { p.more { a.button href=(href("", query)) rel="next" { "Next page" } } }
}

/// A value as the text of a form's field.
pub fn form_value(json: &Json) -> String {
    match json {
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn hidden(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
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
pub fn agent(in_console: bool, token: Option<&str>, client: Option<&str>) -> Markup {
    html! {
        @if in_console {
            (badge("console"))
        } @else {
            (text_or_dash(token.or(client)))
        }
        @if token.is_some() { " " (badge("agent")) }
    }
}
