//! The first page of records: the models that a person can read, and a search of them all.

use super::vault_choice::VaultChoice;
use crate::arguments::Arguments;
use crate::failure::{Page, alert};
use crate::parts::{empty, input, table, text};
use crate::person::Person;
use aura_core::catalog::Added;
use aura_core::pipeline::{Narrowing, Readable};
use aura_core::tools::Hit;
use aura_core::tools::navigation::Search;
use maud::{Markup, html};

const MOST_HITS: usize = 50;

pub async fn page(person: Person) -> Page {
    let query = person.browser.field("query");
    let choice = if person.session.is_in_a_vault() {
        VaultChoice::among_vaults_or_outside(&person).await?
    } else {
        VaultChoice::default()
    };
    let listing = if query.trim().is_empty() {
        models(&person)
    } else {
        let search = Search {
            query: query.to_owned(),
            vault_id: choice.vault,
            limit: Some(MOST_HITS),
        };
        hits(&person, search).await
    };
    let content = html! {
        form.row role="search" {
            (input("Search every model", "search", "query", query))
            (choice.field)
            button.primary { "Search" }
        }
        (listing)
    };
    Ok(person.page("Records", content))
}

fn models(person: &Person) -> Markup {
    let models = person.session.models(&Narrowing::default());
    let none = empty(
        "No records to read",
        "Your roles give access to no model yet.",
    );
    table(&["Model", "Description"], &models, model_cells, none)
}

fn model_cells(model: &Readable) -> Vec<Markup> {
    vec![
        html! { a href={ "/console/records/" (model.code) } { (model.code) } },
        html! { (model.description) },
    ]
}

async fn hits(person: &Person, search: Search) -> Markup {
    let is_outside_vaults = search.vault_id.is_none();
    let mut arguments = Arguments::from(search);
    if is_outside_vaults {
        // The audit row of a search always has a `vault_id`, which is blank if none was chosen.
        arguments = arguments.with(Added::Vault, "");
    }
    let found = match person.read::<Search>(arguments).await {
        Ok(found) => found,
        Err(error) => return alert(&error),
    };
    let none = empty("Nothing found", "Every word must match. Try fewer.");
    table(
        &["Record", "Model", "Match"],
        &found.results,
        hit_cells,
        none,
    )
}

fn hit_cells(hit: &Hit) -> Vec<Markup> {
    let model_and_id = hit.uri.trim_start_matches("aura://");
    let model = match model_and_id.split_once('/') {
        Some((model, _id)) => model,
        None => model_and_id,
    };
    vec![
        html! { a href={ "/console/records/" (model_and_id) } { (text(&hit.title)) } },
        html! { (model) },
        text(&hit.snippet),
    ]
}
