//! The catalog as a role sees it, and a form for each tool, made from its schema.

use crate::failure::Page;
use crate::parts::{
    at, badge, card, changes, empty, facts, list, members, select, table, text, value,
};
use crate::person::Person;
use crate::run::{arguments, if_held};
use axum::extract::Path;
use maud::{Markup, html};
use serde_json::{Value as Json, json};

pub async fn catalog(person: Person) -> Page {
    let role = person.browser.field("role");
    let (tools, roles) = tokio::try_join!(
        person.read("cmd:aura.role.tools", json!({ "role": role })),
        person.read("cmd:aura.role.list", json!({}))
    )?;
    let roles = list(&roles, "rows")
        .iter()
        .map(|role| (text(role, "code"), text(role, "code")));
    let cells = |tool: &Json| {
        let code = text(tool, "code");
        vec![
            html! { a href={ "/console/tools/" (code) } { code { (code) } } },
            value(at(tool, "description")),
            badge(text(tool, "risk")),
        ]
    };
    let none = empty(
        "No tools",
        "A tool shows here when the role holds all its permissions. `aura apply` publishes an app.",
    );
    let content = html! {
        form.row { (select("As seen by", "role", role, [("", "You")].into_iter().chain(roles))) button { "Show" } }
        (table(&["Tool", "Description", "Risk"], list(&tools, "rows"), cells, none))
    };
    Ok(person.page("Tools", content))
}

pub async fn one(Path(code): Path<String>, person: Person) -> Page {
    show(&person, &code, html! {}).await
}

pub async fn try_it(Path(code): Path<String>, person: Person) -> Page {
    let result = match person.run(&code, arguments(&person.browser.fields)).await {
        Ok((summary, answer)) => {
            if let Some(approval) = if_held(&answer, "") {
                return Ok(approval);
            }
            html! { p.notice role="status" { (summary) } (changes(list(&answer, "changes"))) pre tabindex="0" { (format!("{answer:#}")) } }
        }
        Err(error) => html! { p.notice.bad role="alert" { (error) } },
    };
    show(&person, &code, card("Result", result)).await
}

async fn show(person: &Person, code: &str, result: Markup) -> Page {
    let tool = person
        .read("describe_capability", json!({ "action_id": code }))
        .await?;
    let (browser, schema) = (&person.browser, at(&tool, "input_schema"));
    let properties = at(schema, "properties");
    let is_required = |name: &str| {
        list(schema, "required")
            .iter()
            .any(|required| required == name)
    };
    // A tool that only reads can have an input of its own by that name.
    let previews = at(&tool, "risk") != "L0" && properties.get("dry_run").is_some();
    let fields = html! {
        @for (name, property) in members(properties).filter(|(name, _)| !previews || *name != "dry_run") {
            (field(name, property, is_required(name), browser.field(name)))
        }
        div.buttons {
            @if previews { button name="dry_run" value="true" { "Preview" } }
            button.primary { "Run" }
        }
    };
    let content = html! {
        (result)
        section.card {
            p { (text(&tool, "description")) }
            (facts([("Risk", badge(text(&tool, "risk"))), ("Needs", value(at(&tool, "permissions")))]))
        }
        (card("Try it as yourself", match at(&tool, "reason").as_str() {
            Some(reason) => html! { p.muted { (reason) } },
            None => browser.form(browser.context.path_and_query(), "grid", fields),
        }))
    };
    Ok(person.page(text(&tool, "action_id"), content))
}

fn field(name: &str, property: &Json, is_required: bool, given: &str) -> Markup {
    let (kind, booleans) = (text(property, "type"), [json!("true"), json!("false")]);
    let choices = if kind == "boolean" {
        booleans.as_slice()
    } else {
        list(property, "enum")
    };
    let input = match text(property, "format") {
        "date" => "date",
        "date-time" => "datetime-local",
        _ => "text",
    };
    html! {
        label {
            span { (name) @if is_required { span.muted { " required" } } }
            @if !choices.is_empty() {
                select name=(name) required[is_required] {
                    option {}
                    @for choice in choices.iter().map(|choice| choice.as_str().map_or_else(|| choice.to_string(), str::to_owned)) {
                        option selected[choice == given] { (choice) }
                    }
                }
            } @else if matches!(kind, "array" | "object") {
                textarea name=(name) required[is_required] rows="2" placeholder={ "A JSON " (kind) } { (given) }
            } @else { input type=(input) name=(name) value=(given) required[is_required]; }
            small { (text(property, "description")) }
        }
    }
}
