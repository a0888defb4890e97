//! `aura init`, `aura validate`, `aura apply` and `aura definitions`.

use crate::app::{self, App};
use crate::client::Client;
use crate::password;
use crate::print::{Printer, list, text};
use anyhow::{Context, Result};
use aura_core::Code;
use aura_core::definition::DefinitionKind;
use serde_json::json;
use std::path::PathBuf;

pub const APPLY: &str = "cmd:aura.definition.apply";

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
                .because(format!("{folder} already has definition files. Name a new folder."))
                .into());
        }
        let written =
            std::fs::create_dir_all(&self.app).and_then(|()| std::fs::write(&file, include_str!("starter.yaml")));
        written.with_context(|| format!("cannot write {}", file.display()))?;
        printer.show(&json!({ "app": self.app, "files": [file] }), || {
            format!("Wrote {}. Run it with:\n  aura dev {folder}", file.display())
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
        let definitions = App::read(&self.app)?.definitions;
        let [models, commands, queries, roles] =
            [Model, Command, Query, Role].map(|kind| definitions.iter().filter(|d| d.kind == kind).count());
        let answer =
            json!({ "valid": true, "models": models, "commands": commands, "queries": queries, "roles": roles });
        printer.show(&answer, || {
            format!("The app is valid. Models: {models}, commands: {commands}, queries: {queries}, roles: {roles}.")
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
        let (files, client) = (App::read(&self.app)?.sources, Client::signed_in()?);
        if self.dry_run || !printer.json {
            let plan = client.call(APPLY, &json!({ "files": files, "dry_run": true })).await?;
            let line = |change| {
                format!(
                    "{} {} {}",
                    text(change, "action"),
                    text(change, "model").replace("aura.", ""),
                    text(change, "id")
                )
            };
            let lines: Vec<_> = list(&plan, "changes").iter().map(line).collect();
            printer.show(&plan, || {
                if lines.is_empty() {
                    "Nothing differs.".into()
                } else {
                    format!("The plan:\n  {}", lines.join("\n  "))
                }
            });
        }
        if !self.dry_run {
            let answer = client.administer(APPLY, &json!({ "files": files }), password::own).await?;
            printer.show(&answer, || format!("Version {} is live.", text(&answer, "release/version")));
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct List {
    /// Include earlier and deleted versions
    #[arg(long)]
    history: bool,
}

impl List {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let answer = Client::signed_in()?.call("cmd:aura.definition.list", &json!({ "history": self.history })).await?;
        printer.rows(&answer, &["kind", "code", "version", "release", "status", "is_current", "deleted_flag"]);
        Ok(())
    }
}
