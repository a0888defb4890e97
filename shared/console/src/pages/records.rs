//! Browsing and searching records, and one record with its history.

use super::audit;
use crate::failure::Page;
use crate::parts::{
    at, card, empty, facts, href, input, list, members, more, select, table, text, value,
};
use crate::person::Person;
use aura_core::pipeline::{Narrowing, Readable};
use aura_core::{Code, Result};
use axum::extract::Path;
use maud::{Markup, html};
use serde_json::{Value as Json, json};

/// How many of a record's fields a list shows, beside its title.
const COLUMNS: usize = 5;

fn readable(person: &Person, code: &str) -> Result<Readable> {
    let found = person
        .session
        .models(&Narrowing::default())
        .into_iter()
        .find(|model| model.code == code);
    found.ok_or_else(|| Code::NotFound.because("You can read no model with this code."))
}

fn title<'a>(model: &Readable, record: &'a Json) -> &'a str {
    model
        .title_field
        .as_ref()
        .and_then(|field| at(record, field).as_str())
        .unwrap_or(text(record, "id"))
}

/// The chosen vault, or else the person's first, and the field that chooses another.
async fn vault(person: &Person, may_be_none: bool) -> Result<(String, Markup)> {
    let vaults = person.read("cmd:aura.vault.list", json!({})).await?;
    let named = list(&vaults, "rows")
        .iter()
        .map(|vault| (text(vault, "id"), text(vault, "name")));
    let options: Vec<_> = named
        .chain(may_be_none.then_some(("none", "Outside vaults")))
        .collect();
    let chosen = options
        .iter()
        .find(|(id, _)| *id == person.browser.field("vault"))
        .or(options.first());
    let chosen = chosen.map_or("", |(id, _)| id);
    Ok((
        if chosen == "none" {
            String::new()
        } else {
            chosen.into()
        },
        select("Vault", "vault", chosen, options),
    ))
}

pub async fn models(person: Person) -> Page {
    let (query, models) = (
        person.browser.field("query"),
        person.session.models(&Narrowing::default()),
    );
    let (vault, chooser) = if person.session.is_in_a_vault() {
        vault(&person, true).await?
    } else {
        Default::default()
    };
    let model = |model: &Readable| {
        vec![
            html! { a href={ "/console/records/" (model.code) } { (model.code) } },
            html! { (model.description) },
        ]
    };
    let hit = |hit: &Json| {
        let path = text(hit, "uri").trim_start_matches("aura://");
        let model = path.split('/').next().unwrap_or_default();
        vec![
            html! { a href={ "/console/records/" (path) } { (value(at(hit, "title"))) } },
            html! { (model) },
            value(at(hit, "snippet")),
        ]
    };
    let content = html! {
        form.row role="search" { (input("Search every model", "search", "query", query)) (chooser) button.primary { "Search" } }
        @if query.trim().is_empty() {
            (table(&["Model", "Description"], &models, model, empty("No records to read", "Your roles give access to no model yet.")))
        } @else {
            @match person.read("search", json!({ "query": query, "vault_id": vault, "limit": 50 })).await {
                Ok(found) => (table(&["Record", "Model", "Match"], list(&found, "results"), hit, empty("Nothing found", "Every word must match. Try fewer."))),
                Err(error) => p.notice.bad role="alert" { (error) },
            }
        }
    };
    Ok(person.page("Records", content))
}

pub async fn list_of(Path(code): Path<String>, person: Person) -> Page {
    let (model, browser) = (readable(&person, &code)?, &person.browser);
    let (vault, chooser) = if model.is_in_vault {
        vault(&person, false).await?
    } else {
        Default::default()
    };
    let given = [
        ("vault_id", vault.as_str()),
        ("keyword", browser.field("keyword")),
        ("cursor", browser.field("cursor")),
    ];
    let page = person
        .read(
            &format!("list:{code}"),
            given
                .into_iter()
                .filter(|(_, value)| !value.is_empty())
                .collect(),
        )
        .await;
    let content = html! {
        @if model.is_searchable || model.is_in_vault {
            form.row role="search" {
                @if model.is_searchable { (input("Search", "search", "keyword", browser.field("keyword"))) }
                (chooser) button.primary { "Show" }
            }
        }
        @match &page {
            Ok(page) => { (rows(&model, list(page, "rows"))) (more(browser, page)) },
            Err(error) => p.notice.bad role="alert" { (error) },
        }
    };
    Ok(person.page(&code, content))
}

fn rows(model: &Readable, records: &[Json]) -> Markup {
    let is_shown = |name: &&str| {
        let is_titled = records
            .iter()
            .any(|record| record.get(format!("{name}_title")).is_some());
        let is_own = matches!(
            *name,
            "id" | "version"
                | "vault_id"
                | "created_at"
                | "created_by"
                | "updated_at"
                | "updated_by"
        );
        !is_titled && !is_own && Some(*name) != model.title_field.as_deref()
    };
    let fullest = records
        .iter()
        .max_by_key(|record| members(record).count())
        .unwrap_or(&Json::Null);
    let columns: Vec<_> = members(fullest)
        .map(|(name, _)| name.as_str())
        .filter(is_shown)
        .take(COLUMNS)
        .collect();
    let cells = |record: &Json| {
        let link = html! { a href={ "/console/records/" (model.code) "/" (text(record, "id")) } { bdi { (title(model, record)) } } };
        [link]
            .into_iter()
            .chain(
                columns
                    .iter()
                    .map(|name| html! { span.clip { (value(at(record, name))) } }),
            )
            .collect()
    };
    let headings = [
        &[model.title_field.as_deref().unwrap_or("id")],
        columns.as_slice(),
    ]
    .concat();
    table(
        &headings,
        records,
        cells,
        empty(
            "No records here",
            "Ask your agent to add one, or use a form under Tools.",
        ),
    )
}

pub async fn one(Path((code, id)): Path<(String, String)>, person: Person) -> Page {
    let (model, get) = (readable(&person, &code)?, format!("get:{code}"));
    let history = person.read(
        "cmd:aura.audit.query",
        json!({ "record": id, "cursor": person.browser.field("cursor") }),
    );
    let (found, history) = tokio::try_join!(person.read(&get, json!({ "id": id })), history)?;
    let record = at(&found, "record");
    let field = |(name, json): (&'_ String, &Json)| {
        let is_time = matches!(name.as_str(), "created_at" | "updated_at");
        (
            name.clone(),
            if is_time {
                person.time(record, name)
            } else {
                value(json)
            },
        )
    };
    let content = html! {
        p { a href=(href(&format!("/console/records/{code}"), [("vault", text(record, "vault_id"))])) { "← " (code) } }
        section.card { (facts(members(record).map(field))) }
        (card("History", audit::rows(&person, &history, empty("No changes to show", "You see your own calls, or everyone's with aura.audit.read."))))
    };
    Ok(person.page(title(&model, record), content))
}
