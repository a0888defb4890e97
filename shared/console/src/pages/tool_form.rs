//! The form for a tool's arguments, made from its JSON Schema.

use crate::browser::Browser;
use crate::parts::form_value;
use aura_core::catalog::{Added, Risk};
use aura_core::json::{at, list, members, text};
use aura_core::tools::navigation::Description;
use maud::{Markup, html};
use serde_json::Value as Json;

/// It posts to the page that it is on, and shows again what was last sent.
pub fn tool_form(browser: &Browser, tool: &Description) -> Markup {
    let properties = at(&tool.input_schema, "properties");
    let required = list(&tool.input_schema, "required");
    let dry_run = Added::DryRun.name();
    // A tool that only reads can have an input of its own by that name.
    let can_preview = tool.risk != Risk::L0 && properties.get(dry_run).is_some();

    let mut fields = Vec::new();
    for (name, schema) in members(properties) {
        if can_preview && name == dry_run {
            continue;
        }
        fields.push(Field {
            name,
            schema,
            is_required: required.iter().any(|required| required == name),
            given: browser.field(name),
        });
    }
    let content = html! {
        @for field in &fields { (field.labelled()) }
        div.buttons {
            @if can_preview { button name=(dry_run) value="true" { "Preview" } }
            button.primary { "Run" }
        }
    };
    browser.form(browser.context.path_and_query(), "grid", content)
}

/// The field for one argument.
struct Field<'a> {
    name: &'a str,
    schema: &'a Json,
    is_required: bool,
    /// What the person last sent for it.
    given: &'a str,
}

impl Field<'_> {
    fn labelled(&self) -> Markup {
        html! {
            label {
                span {
                    (self.name)
                    @if self.is_required { span.muted { " required" } }
                }
                (self.control())
                small { (text(self.schema, "description")) }
            }
        }
    }

    fn control(&self) -> Markup {
        let choices: Vec<_> = list(self.schema, "enum").iter().map(form_value).collect();
        match text(self.schema, "type") {
            "boolean" => self.select(&["true".into(), "false".into()]),
            _ if !choices.is_empty() => self.select(&choices),
            json_type @ ("array" | "object") => self.text_area(json_type),
            _ => self.input(),
        }
    }

    fn select(&self, choices: &[String]) -> Markup {
        html! {
            select name=(self.name) required[self.is_required] {
                option {}
                @for choice in choices {
                    option selected[choice == self.given] { (choice) }
                }
            }
        }
    }

    fn text_area(&self, json_type: &str) -> Markup {
        let hint = format!("A JSON {json_type}");
        html! {
            textarea name=(self.name) required[self.is_required] rows="2" placeholder=(hint) {
                (self.given)
            }
        }
    }

    fn input(&self) -> Markup {
        let kind = match text(self.schema, "format") {
            "date" => "date",
            "date-time" => "datetime-local",
            _ => "text",
        };
        html! { input type=(kind) name=(self.name) value=(self.given) required[self.is_required]; }
    }
}
