//! `aura tools` and `aura call`.

use crate::answer::Answer;
use crate::client::Client;
use crate::print::{Printer, cell, table, text};
use anyhow::Result;
use aura_core::Error;
use aura_core::json::{at, list, members};
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};

/// An answer that lists has its rows in one of these members.
const LIST_MEMBERS: [&str; 3] = ["rows", "results", "actions"];
/// Every record has these, and they would crowd its own fields out of a table.
const HIDDEN_COLUMNS: [&str; 4] = ["version", "created_at", "updated_at", "created_by"];

pub async fn list_tools(printer: Printer) -> Result<()> {
    let document = Client::signed_in()?
        .get(&["api", "openapi.json"], &(), &[])
        .await?;
    let tools: Vec<_> = members(at(&document, "paths"))
        .map(|(path, item)| tool_at(path, item))
        .collect();
    printer.show(&json!({ "tools": tools }), || {
        table(&["tool", "risk", "description"], tools.iter().map(tool_row))
    });
    Ok(())
}

/// The tool that an OpenAPI document has at `path`.
fn tool_at(path: &str, item: &Json) -> Json {
    json!({
        "code": path.trim_start_matches("/api/tools/"),
        "name": item.pointer("/post/operationId"),
        "risk": item.pointer("/post/x-risk"),
        "description": item.pointer("/post/description"),
        "input_schema": item.pointer("/post/requestBody/content/application~1json/schema"),
    })
}

fn tool_row(tool: &Json) -> Vec<String> {
    let mut description = text(tool, "description");
    if let Some(start) = description.find(" Fields: ") {
        description.truncate(start);
    }
    vec![text(tool, "code"), text(tool, "risk"), description]
}

#[derive(clap::Args)]
pub struct Call {
    /// A tool's code or name, such as cmd:customer.query
    tool: String,
    /// Its arguments, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
}

impl Call {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let given = if self.arguments == "-" {
            std::io::read_to_string(std::io::stdin())?
        } else {
            self.arguments
        };
        let arguments = serde_json::from_str(&given)
            .map_err(|error| Error::invalid(format!("The arguments are not JSON: {error}.")))?;
        let json = Client::signed_in()?.call(&self.tool, &arguments).await?;
        let answer = Answer::decode(json)?;
        printer.outcome(&answer, |_: &IgnoredAny| readable(&answer.json));
        Ok(())
    }
}

fn readable(answer: &Json) -> String {
    for member in LIST_MEMBERS {
        if answer.get(member).is_some() {
            return readable_list(answer, list(answer, member));
        }
    }
    let record = answer.get("record").unwrap_or(answer);
    let rows = members(record).map(|(name, value)| vec![name.to_owned(), cell(value)]);
    table(&[], rows)
}

fn readable_list(answer: &Json, rows: &[Json]) -> String {
    let rows: Vec<_> = rows.iter().filter(|row| row.is_object()).collect();
    let mut header: Vec<&str> = match rows.first() {
        Some(first) => members(first).map(|(name, _)| name.as_str()).collect(),
        None => Vec::new(),
    };
    header.retain(|name| !HIDDEN_COLUMNS.contains(name));
    let cells = |row| header.iter().map(|name| cell(at(row, name))).collect();
    let mut lines = vec![table(&header, rows.into_iter().map(cells))];
    for (member, label) in [("total", "Total"), ("next_cursor", "Next cursor")] {
        let value = text(answer, member);
        if !value.is_empty() {
            lines.push(format!("{label}: {value}"));
        }
    }
    lines.join("\n")
}
