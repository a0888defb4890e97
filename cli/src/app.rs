//! An app on disk: its files, and their problems shown as a compiler would.

use crate::print::harmless;
use anyhow::{Context, Result};
use aura_core::Error;
use aura_core::definition::{self, Definition, Problem, Source};
use miette::{GraphicalReportHandler, LabeledSpan, MietteDiagnostic, NamedSource, Report};
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

pub struct App {
    pub sources: Vec<Source>,
    pub definitions: Vec<Definition>,
}

impl App {
    /// Reads and checks a folder, or a single file.
    pub fn read(root: &Path) -> Result<Self> {
        let source = |file: &PathBuf| {
            let text = std::fs::read_to_string(file).map_err(|error| {
                Error::invalid(format!("Cannot read {}: {error}.", file.display()))
            })?;
            let name = file
                .strip_prefix(root)
                .ok()
                .filter(|name| *name != Path::new(""))
                .or(file.file_name().map(Path::new));
            Ok(Source {
                path: name.unwrap_or(file).to_string_lossy().replace('\\', "/"),
                text,
            })
        };
        let sources: Vec<_> = files(root)?.iter().map(source).collect::<Result<_>>()?;
        if sources.is_empty() {
            return Err(Error::invalid(format!(
                "{} has no .yaml, .yml or .json file. `aura init` starts an app.",
                root.display()
            ))
            .into());
        }
        let folder = if root.is_dir() {
            root
        } else {
            root.parent().unwrap_or(root)
        };
        Self::check(sources, folder)
    }

    pub fn check(sources: Vec<Source>, folder: &Path) -> Result<Self> {
        match definition::validate(&sources) {
            Ok(definitions) => Ok(Self {
                sources,
                definitions,
            }),
            Err(problems) => Err(Invalid {
                folder: folder.into(),
                sources,
                problems,
            }
            .into()),
        }
    }
}

/// The definition files under `root`, leaving out hidden ones such as an editor's.
pub fn files(root: &Path) -> Result<Vec<PathBuf>> {
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let is_definition = |path: &PathBuf| {
        let extension = path.extension().unwrap_or_default();
        path.is_file()
            && ["yaml", "yml", "json"]
                .iter()
                .any(|known| extension.eq_ignore_ascii_case(known))
    };
    let entries = WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_shown);
    let paths: Result<Vec<_>, _> = entries
        .map(|entry| entry.map(DirEntry::into_path))
        .collect();
    let paths = paths
        .map_err(|error| Error::invalid(error.to_string()))
        .context("cannot read the app")?;
    Ok(paths.into_iter().filter(is_definition).collect())
}

#[derive(Debug, thiserror::Error)]
#[error("the app has {} problem{}", problems.len(), if problems.len() == 1 { "" } else { "s" })]
pub struct Invalid {
    folder: PathBuf,
    sources: Vec<Source>,
    pub problems: Vec<Problem>,
}

impl Invalid {
    pub fn render(&self) -> String {
        let (handler, mut text) = (
            GraphicalReportHandler::new()
                .with_context_lines(1)
                .with_wrap_lines(false),
            String::new(),
        );
        for problem in &self.problems {
            let mut diagnostic = MietteDiagnostic::new(harmless(&problem.message))
                .with_label(LabeledSpan::underline(problem.span.clone()));
            diagnostic.help = problem.help.as_deref().map(harmless);
            let source = self
                .sources
                .iter()
                .find(|source| source.path == problem.file)
                .map_or("", |source| &source.text);
            // One byte for one byte, so that the spans still hold.
            let source = source.replace(
                |c: char| c.is_ascii_control() && !c.is_ascii_whitespace(),
                "?",
            );
            let name = harmless(&self.folder.join(&problem.file).to_string_lossy());
            let report = Report::new(diagnostic).with_source_code(NamedSource::new(name, source));
            if handler.render_report(&mut text, report.as_ref()).is_err() {
                text += &harmless(&problem.to_string());
            }
            text.push('\n');
        }
        text
    }
}
