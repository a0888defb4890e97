//! The catalog as a role sees it, and the page on which a person tries a tool.

use super::tool_form::tool_form;
use crate::arguments::form_arguments;
use crate::failure::{Page, alert};
use crate::parts::{badge_of, card, changes, comma_list, empty, facts, select, table, text};
use crate::person::{Answered, Outcome, Person, both};
use crate::run::to_approval;
use aura_core::tools::Change;
use aura_core::tools::accounts::{ListRoles, ListTools, ShownRole, ShownTool};
use aura_core::tools::navigation::Describe;
use aura_core::{Error, Result};
use axum::extract::Path;
use maud::{Markup, html};
use serde_json::Value as Json;

pub async fn catalog(person: Person) -> Page {
    let role = person.browser.field("role");
    let list_tools = ListTools {
        role: Some(role.to_owned()),
    };
    let (tools, roles) = both(person.read(list_tools), person.read(ListRoles {})).await?;
    let none = empty(
        "No tools",
        "A tool shows here when the role holds all its permissions. `aura apply` publishes an app.",
    );
    let content = html! {
        (role_chooser(&roles.rows, role))
        (table(&["Tool", "Description", "Risk"], &tools.rows, cells, none))
    };
    Ok(person.page("Tools", content))
}

fn role_chooser(roles: &[ShownRole], chosen: &str) -> Markup {
    let mut options = vec![("", "You")];
    for role in roles {
        options.push((&role.code, &role.code));
    }
    html! {
        form.row {
            (select("As seen by", "role", chosen, options))
            button { "Show" }
        }
    }
}

fn cells(tool: &ShownTool) -> Vec<Markup> {
    vec![
        html! { a href={ "/console/tools/" (tool.code) } { code { (tool.code) } } },
        text(&tool.description),
        badge_of(tool.risk),
    ]
}

pub async fn one(Path(code): Path<String>, person: Person) -> Page {
    show(&person, code, html! {}).await
}

pub async fn try_it(Path(code): Path<String>, person: Person) -> Page {
    let arguments = form_arguments(&person.browser.fields);
    let result = match person.call_by_code(&code, arguments).await {
        Ok(Outcome::Answered(answered)) => show_answer(&answered)?,
        Ok(Outcome::Held { approval }) => return Ok(to_approval(approval, "")),
        Err(error) => alert(&error),
    };
    show(&person, code, card("Result", result)).await
}

fn show_answer(
    Answered {
        summary, answer, ..
    }: &Answered<Json>,
) -> Result<Markup> {
    Ok(html! {
        p.notice role="status" { (summary) }
        (changes(&previewed_changes(answer)?))
        pre tabindex="0" { (format!("{answer:#}")) }
    })
}

/// The changes that the answer of a dry run lists. Other answers have none.
fn previewed_changes(answer: &Json) -> Result<Vec<Change>> {
    let Some(changes @ Json::Array(_)) = answer.get("changes") else {
        return Ok(Vec::new());
    };
    // Going through text keeps each decimal as it was written.
    serde_json::from_str(&changes.to_string()).map_err(Error::internal)
}

async fn show(person: &Person, code: String, result: Markup) -> Page {
    let tool = person.read(Describe { action_id: code }).await?;
    let form = match &tool.action.reason {
        Some(why_forbidden) => html! { p.muted { (why_forbidden) } },
        None => tool_form(&person.browser, &tool),
    };
    let content = html! {
        (result)
        section.card {
            p { (tool.action.description) }
            (facts([("Risk", badge_of(tool.risk)), ("Needs", comma_list(&tool.permissions))]))
        }
        (card("Try it as yourself", form))
    };
    Ok(person.page(&tool.action.action_id, content))
}
