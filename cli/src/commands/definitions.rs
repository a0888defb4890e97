//! `aura init`, `aura validate`, `aura apply` and `aura definitions`.

use crate::app::APPLY;
use crate::app::{self, App};
use crate::client::Client;
use crate::password;
use crate::print::{Printer, cell, list, text};
use anyhow::{Context, Result};
use aura_core::Code;
use aura_core::definition::DefinitionKind;
use serde_json::{Value as Json, json};
use std::path::PathBuf;

const SCHEMA: &str = include_str!("../../assets/app.schema.json");

pub fn print_schema(printer: Printer) -> Result<()> {
    printer.line(SCHEMA.trim_end());
    Ok(())
}

#[derive(clap::Args)]
pub struct Init {
    /// The folder to make it in
    #[arg(default_value = "app")]
    app: PathBuf,
}

impl Init {
    pub fn run(self, printer: Printer) -> Result<()> {
        let (folder, file) = (self.app.display(), self.app.join("app.yaml"));
        if self.app.exists() && !app::files(&self.app)?.is_empty() {
            return Err(Code::Conflict
                .because(format!(
                    "{folder} already has definition files. Name a new folder."
                ))
                .into());
        }
        // Its name starts with a dot, so that it is not read as a definition.
        let files = [
            (&file, include_str!("../../assets/starter.yaml")),
            (&self.app.join(".aura.schema.json"), SCHEMA),
        ];
        let written = std::fs::create_dir_all(&self.app).and_then(|()| {
            files
                .iter()
                .try_for_each(|(path, text)| std::fs::write(path, text))
        });
        written.with_context(|| format!("cannot write {}", file.display()))?;
        printer.show(&json!({ "app": self.app, "files": [file] }), || {
            format!(
                "Wrote {}. Run it with:\n  aura dev {folder}",
                file.display()
            )
        });
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Validate {
    /// The app's folder
    app: PathBuf,
}

impl Validate {
    pub fn run(self, printer: Printer) -> Result<()> {
        use DefinitionKind::*;
        let App {
            definitions,
            sources,
        } = App::read(&self.app)?;
        crate::client::bounded(&["api", "tools", APPLY], &json!({ "files": sources }))?;
        let [models, commands, queries, roles, services] = [Model, Command, Query, Role, Service]
            .map(|kind| definitions.iter().filter(|d| d.kind == kind).count());
        let answer = json!({ "valid": true, "models": models, "commands": commands, "queries": queries, "roles": roles, "services": services });
        printer.show(&answer, || {
            format!("The app is valid. Models: {models}, commands: {commands}, queries: {queries}, roles: {roles}, services: {services}.")
        });
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Apply {
    /// The app's folder
    app: PathBuf,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Apply {
    pub async fn run(self, printer: Printer) -> Result<()> {
        publish(
            APPLY,
            ("files", json!(App::read(&self.app)?.sources)),
            self.dry_run,
            printer,
        )
        .await
    }
}

/// Shows the plan of a tool that replaces the app, and carries it out unless this is a dry run.
async fn publish(
    tool: &str,
    argument: (&str, Json),
    dry_run: bool,
    printer: Printer,
) -> Result<()> {
    let client = Client::signed_in()?;
    let arguments = |dry_run: bool| {
        [argument.clone(), ("dry_run", dry_run.into())]
            .into_iter()
            .collect()
    };
    if dry_run || !printer.json {
        let plan = client.call(tool, &arguments(true)).await?;
        let line = |change| {
            let kind = text(change, "model").replace("aura.", "").replace('_', " ");
            let former = Some(text(change, "fields/code/from"))
                .filter(|former| !former.is_empty() && text(change, "action") == "updated");
            format!(
                "{} {kind} {}{}",
                text(change, "action"),
                text(change, "id"),
                former
                    .map(|code| format!(", renamed from {code}"))
                    .unwrap_or_default()
            )
        };
        let lines: Vec<_> = list(&plan, "changes").iter().map(line).collect();
        let summary: Vec<_> = list(&plan, "summary").iter().map(cell).collect();
        printer.show(&plan, || {
            if lines.is_empty() {
                return "Nothing differs.".into();
            }
            format!(
                "What changes:\n  {}\n\nThe plan:\n  {}",
                summary.join("\n  "),
                lines.join("\n  ")
            )
        });
    }
    if !dry_run {
        let answer = client
            .administer(tool, &arguments(false), password::own)
            .await?;
        printer.show(&answer, || {
            format!("Version {} is live.", text(&answer, "release/version"))
        });
    }
    Ok(())
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Definitions {
    #[command(subcommand)]
    action: Option<Action>,
    /// Include each definition's earlier and deleted versions
    #[arg(long)]
    history: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the versions of the whole app
    Releases,
    /// Apply an earlier version of the app again
    Restore {
        version: u64,
        /// Show what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Definitions {
    pub async fn run(self, printer: Printer) -> Result<()> {
        match self.action {
            None => {
                let answer = Client::signed_in()?
                    .call(
                        "cmd:aura.definition.list",
                        &json!({ "history": self.history }),
                    )
                    .await?;
                printer.rows(
                    &answer,
                    &[
                        "kind",
                        "code",
                        "version",
                        "release",
                        "status",
                        "is_current",
                        "deleted_flag",
                    ],
                );
            }
            Some(Action::Releases) => {
                printer.rows(
                    &Client::signed_in()?
                        .call_all("cmd:aura.definition.releases", &[])
                        .await?,
                    &["version", "applied_at", "applied_by"],
                );
            }
            Some(Action::Restore { version, dry_run }) => {
                publish(
                    "cmd:aura.definition.restore",
                    ("version", version.into()),
                    dry_run,
                    printer,
                )
                .await?
            }
        }
        Ok(())
    }
}
