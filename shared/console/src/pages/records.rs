//! The records of one model, and one record with its history.
//!
//! The app declares their fields, so a record is JSON here.

use super::audit;
use super::vault_choice::VaultChoice;
use crate::arguments::Arguments;
use crate::failure::{Page, alert};
use crate::parts::{card, empty, facts, href, input, more, table, value};
use crate::person::{Person, both};
use aura_core::catalog::Added;
use aura_core::json::{at, members, text};
use aura_core::pipeline::{Narrowing, Readable};
use aura_core::tools;
use aura_core::tools::audit::{QueryAudit, TrailEntry};
use aura_core::tools::navigation::Resource;
use aura_core::{Code, Id, Result};
use axum::extract::Path;
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Map, Value as Json};

/// How many of a record's fields a list shows, beside its title.
const COLUMNS: usize = 5;

/// The fields that Aura adds to records. A list leaves them out.
const SYSTEM_FIELDS: [&str; 7] = [
    "id",
    "version",
    "vault_id",
    "created_at",
    "created_by",
    "updated_at",
    "updated_by",
];

/// What `list:` answers.
#[derive(Deserialize)]
struct Listing {
    rows: Vec<Json>,
    next_cursor: Option<String>,
    #[serde(default)]
    approximate: bool,
}

pub async fn list_of(Path(code): Path<String>, person: Person) -> Page {
    let model = readable_model(&person, &code)?;
    let browser = &person.browser;
    let choice = if model.is_in_vault {
        VaultChoice::among_vaults(&person).await?
    } else {
        VaultChoice::default()
    };
    let listing = match list_records(&person, &code, &choice).await {
        Ok(page) => html! {
            @if page.approximate {
                p role="status" { "Nothing has these exact words. These are near spellings." }
            }
            (records_table(&model, &page.rows))
            (more(browser, page.next_cursor.as_deref()))
        },
        Err(error) => alert(&error),
    };
    let content = html! {
        @if model.is_searchable || model.is_in_vault {
            form.row role="search" {
                @if model.is_searchable {
                    (input("Search", "search", "keyword", browser.field("keyword")))
                }
                (choice.field)
                button.primary { "Show" }
            }
        }
        (listing)
    };
    Ok(person.page(&code, content))
}

async fn list_records(person: &Person, model: &str, choice: &VaultChoice) -> Result<Listing> {
    let mut arguments = Map::new();
    if let Some(vault) = choice.vault {
        arguments.insert(Added::Vault.name().into(), vault.to_string().into());
    }
    for name in [Added::Keyword.name(), Added::Cursor.name()] {
        let given = person.browser.field(name);
        if !given.is_empty() {
            arguments.insert(name.into(), given.into());
        }
    }
    let tool = format!("list:{model}");
    let outcome = person.call_by_code(&tool, arguments).await?;
    Ok(outcome.answered()?.answer)
}

fn records_table(model: &Readable, records: &[Json]) -> Markup {
    let columns = columns(model, records);
    let mut headings = vec![model.title_field.as_deref().unwrap_or("id")];
    headings.extend(&columns);
    let none = empty(
        "No records here",
        "Ask your agent to add one, or use a form under Tools.",
    );
    table(
        &headings,
        records,
        |record| cells(model, &columns, record),
        none,
    )
}

/// The fields that a list shows. They are taken from the record that has the most.
fn columns<'a>(model: &Readable, records: &'a [Json]) -> Vec<&'a str> {
    let Some(fullest) = records.iter().max_by_key(|record| members(record).count()) else {
        return Vec::new();
    };
    members(fullest)
        .map(|(name, _)| name.as_str())
        .filter(|name| is_column(model, records, name))
        .take(COLUMNS)
        .collect()
}

fn is_column(model: &Readable, records: &[Json], field: &str) -> bool {
    if SYSTEM_FIELDS.contains(&field) || model.title_field.as_deref() == Some(field) {
        return false;
    }
    // A reference is shown by the title of its target, if the records carry that.
    let target_title = format!("{field}_title");
    !records
        .iter()
        .any(|record| record.get(&target_title).is_some())
}

fn cells(model: &Readable, columns: &[&str], record: &Json) -> Vec<Markup> {
    let path = format!("/console/records/{}/{}", model.code, text(record, "id"));
    let mut cells = vec![html! { a href=(path) { bdi { (title(model, record)) } } }];
    for column in columns {
        cells.push(html! { span.clip { (value(at(record, column))) } });
    }
    cells
}

pub async fn one(Path((code, id)): Path<(String, String)>, person: Person) -> Page {
    let model = readable_model(&person, &code)?;
    let (record, history) = if Id::has_own_form(&id) {
        both(get_record(&person, &code, &id), history_of(&person, &id)).await?
    } else {
        // It may be a key, and the trail goes by ids.
        let record = get_record(&person, &code, &id).await?;
        let history = history_of(&person, text(&record, "id")).await?;
        (record, history)
    };
    let list_path = format!("/console/records/{code}");
    let back = href(&list_path, [("vault", text(&record, "vault_id"))]);
    let no_history = empty(
        "No changes to show",
        "You see your own calls, or everyone's with aura.audit.read.",
    );
    let content = html! {
        p { a href=(back) { "← " (code) } }
        section.card { (fields(&person, &record)) }
        (card("History", audit::rows(&person, &history, no_history)))
    };
    Ok(person.page(title(&model, &record), content))
}

async fn history_of(person: &Person, id: &str) -> Result<tools::Page<TrailEntry>> {
    let cursor = person.browser.field("cursor");
    let arguments = Arguments::unparsed("record", id).with(Added::Cursor, cursor);
    person.read::<QueryAudit>(arguments).await
}

async fn get_record(person: &Person, model: &str, id: &str) -> Result<Json> {
    let tool = format!("get:{model}");
    let mut arguments = Map::from_iter([("id".to_owned(), id.into())]);
    let vault = person.browser.field("vault");
    if !vault.is_empty() {
        arguments.insert(Added::VaultOfKey.name().into(), vault.into());
    }
    let outcome = person.call_by_code::<Resource>(&tool, arguments).await?;
    Ok(outcome.answered()?.answer.record)
}

fn fields(person: &Person, record: &Json) -> Markup {
    let mut pairs = Vec::new();
    for (name, json) in members(record) {
        let shown = match name.as_str() {
            "created_at" | "updated_at" => person.time_or_never(text(record, name).parse().ok()),
            _ => value(json),
        };
        pairs.push((name, shown));
    }
    facts(pairs)
}

fn readable_model(person: &Person, code: &str) -> Result<Readable> {
    let models = person.session.models(&Narrowing::default());
    let found = models.into_iter().find(|model| model.code == code);
    found.ok_or_else(|| Code::NotFound.because("You can read no model with this code."))
}

/// A record's title, or its id if it has none.
fn title<'a>(model: &Readable, record: &'a Json) -> &'a str {
    if let Some(field) = &model.title_field
        && let Some(title) = at(record, field).as_str()
    {
        return title;
    }
    text(record, "id")
}
