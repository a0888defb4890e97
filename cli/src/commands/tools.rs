//! `aura tools` and `aura call`.

use crate::client::Client;
use crate::print::{self, Printer, cell, list, table, text};
use anyhow::Result;
use aura_core::Error;
use serde_json::{Value as Json, json};

pub async fn list_tools(printer: Printer) -> Result<()> {
    let document = Client::signed_in()?
        .get(&["api", "openapi.json"], &(), &[])
        .await?;
    let tool = |(path, item): (&String, &Json)| {
        json!({
            "code": path.trim_start_matches("/api/tools/"),
            "name": item.pointer("/post/operationId"),
            "risk": item.pointer("/post/x-risk"),
            "description": item.pointer("/post/description"),
            "input_schema": item.pointer("/post/requestBody/content/application~1json/schema"),
        })
    };
    let tools: Vec<_> = document
        .get("paths")
        .and_then(Json::as_object)
        .into_iter()
        .flatten()
        .map(tool)
        .collect();
    let row = |tool: &Json| {
        let description = text(tool, "description");
        vec![
            text(tool, "code"),
            text(tool, "risk"),
            description
                .split(" Fields: ")
                .next()
                .unwrap_or_default()
                .to_owned(),
        ]
    };
    printer.show(&json!({ "tools": tools }), || {
        table(&["tool", "risk", "description"], tools.iter().map(row))
    });
    Ok(())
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
        let answer = Client::signed_in()?.call(&self.tool, &arguments).await?;
        printer.show(&answer, || readable(&answer));
        Ok(())
    }
}

fn readable(answer: &Json) -> String {
    match text(answer, "status").as_str() {
        "approval_required" => {
            return format!(
                "Nothing has changed yet. To decide, run:\n  aura approvals approve {}",
                text(answer, "approval/id")
            );
        }
        "dry_run" => {
            return format!(
                "Nothing has changed. At risk {}, this would do:\n{}",
                text(answer, "risk"),
                print::changes(answer)
            );
        }
        _ => {}
    }
    let Some(listed) = ["rows", "results", "actions"]
        .into_iter()
        .find(|member| answer.get(member).is_some())
    else {
        let members = answer
            .get("record")
            .unwrap_or(answer)
            .as_object()
            .into_iter()
            .flatten();
        return table(
            &[],
            members.map(|(name, value)| vec![name.clone(), cell(value)]),
        );
    };
    let rows = list(answer, listed).iter().filter_map(Json::as_object);
    let is_shown = |name: &&str| {
        !matches!(
            *name,
            "version" | "created_at" | "updated_at" | "created_by"
        )
    };
    let header: Vec<_> = rows
        .clone()
        .take(1)
        .flat_map(|row| row.keys().map(String::as_str))
        .filter(is_shown)
        .collect();
    let mut lines = vec![table(
        &header,
        rows.map(|row| {
            header
                .iter()
                .map(|name| row.get(*name).map(cell).unwrap_or_default())
                .collect()
        }),
    )];
    let footer = [("total", "Total"), ("next_cursor", "Next cursor")]
        .map(|(member, label)| (text(answer, member), label));
    lines.extend(
        footer
            .iter()
            .filter(|(value, _)| !value.is_empty())
            .map(|(value, label)| format!("{label}: {value}")),
    );
    lines.join("\n")
}
