//! `aura import`.

use crate::print::{Printer, table};
use crate::{app, records};
use anyhow::{Context, Result};
use aura_core::Code;
use aura_import::{Conversion, auraboot, openapi};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Import {
    /// Write an app that calls a REST API, from its OpenAPI 3 document
    Openapi(Box<Openapi>),
    /// Write an app from an AuraBoot plugin
    Auraboot {
        /// The folder that holds plugin.json
        dir: PathBuf,
        #[command(flatten)]
        out: Out,
    },
    /// Create records from a CSV or JSON Lines file
    Records(Box<records::Import>),
}

#[derive(clap::Args)]
pub struct Openapi {
    /// The document, in JSON or YAML
    file: PathBuf,
    #[command(flatten)]
    out: Out,
    /// Where the API is, in place of the document's servers
    #[arg(long, value_name = "URL")]
    base_url: Option<reqwest::Url>,
    /// The service's code [default: from the document's title]
    #[arg(long)]
    name: Option<String>,
    /// Only the operations with this tag; may be repeated
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only this path and those under it; may be repeated
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<String>,
}

#[derive(clap::Args)]
pub struct Out {
    /// The folder to write the app into
    #[arg(long, value_name = "APP")]
    out: PathBuf,
    /// Replace files that are there and differ
    #[arg(long)]
    force: bool,
}

impl Import {
    pub async fn run(self, printer: Printer) -> Result<()> {
        match self {
            Self::Openapi(command) => {
                let Openapi {
                    file,
                    out,
                    base_url,
                    name,
                    tags,
                    paths,
                } = *command;
                out.write(
                    &openapi::convert(
                        &file,
                        &openapi::Options {
                            name,
                            base_url,
                            tags,
                            paths,
                        },
                    )?,
                    printer,
                )
            }
            Self::Auraboot { dir, out } => out.write(&auraboot::convert(&dir)?, printer),
            Self::Records(command) => command.run(printer).await,
        }
    }
}

impl Out {
    fn write(&self, conversion: &Conversion, printer: Printer) -> Result<()> {
        let files: Vec<_> = conversion
            .files
            .iter()
            .map(|file| (self.out.join(&file.path), &file.text))
            .collect();
        let edited = files
            .iter()
            .find(|(path, text)| std::fs::read(path).is_ok_and(|there| there != text.as_bytes()));
        if let Some((path, _)) = edited.filter(|_| !self.force) {
            return Err(Code::Conflict
                .because(format!(
                    "{} is there, and differs. Name a new folder, or add --force.",
                    path.display()
                ))
                .into());
        }
        for (path, text) in &files {
            let written = path
                .parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .and_then(|()| std::fs::write(path, text));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        if app::files(&self.out)?.len() > files.len() {
            app::App::read(&self.out)
                .context("the import was written, but does not fit the files that were there")?;
        }
        printer.show(&json!(conversion), || {
            let mut counts = BTreeMap::new();
            conversion
                .imported
                .iter()
                .for_each(|item| *counts.entry(item.kind).or_insert(0) += 1);
            let counts: Vec<_> = counts
                .iter()
                .map(|(kind, count)| format!("{kind}s: {count}"))
                .collect();
            let skipped = conversion.skipped.iter().map(|it| {
                vec![
                    it.kind.into(),
                    format!("{} {}", it.code, it.source),
                    it.reason.clone(),
                ]
            });
            let notes: String = conversion
                .notes
                .iter()
                .map(|note| format!("\n{note}"))
                .collect();
            format!(
                "Wrote {}, with {}.\n\nLeft out:\n{}\n{notes}",
                self.out.display(),
                counts.join(", "),
                table(&[], skipped)
            )
        });
        Ok(())
    }
}
