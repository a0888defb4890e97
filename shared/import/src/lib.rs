//! Reads other systems' files. Nothing here talks to a deployment.

mod app;
pub mod auraboot;
pub mod openapi;
pub mod records;
mod yaml;

pub use app::{Conversion, Item};

use aura_core::{Error, Result};
use std::path::Path;

fn read_text(path: &Path) -> Result<String> {
    let text = std::fs::File::open(path)
        .map(encoding_rs_io::DecodeReaderBytes::new)
        .and_then(std::io::read_to_string);
    let text =
        text.map_err(|error| Error::invalid(format!("Cannot read {}: {error}.", path.display())))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// One line of at most `most` characters, which ends with a sentence if it can.
fn shortened(text: &str, most: usize) -> String {
    let line = text
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace(char::is_control, "");
    let Some((start, _)) = line
        .char_indices()
        .nth(most)
        .map(|(at, _)| line.split_at(at))
    else {
        return line;
    };
    start.rsplit_once(". ").map_or_else(
        || format!("{start}…"),
        |(sentences, _)| format!("{sentences}."),
    )
}

/// `text` as the code of a model, a service or a part of a permission.
fn slug(text: &str, most: usize) -> String {
    let snake = heck::ToSnakeCase::to_snake_case(
        text.replace(|c: char| !c.is_ascii_alphanumeric(), " ")
            .as_str(),
    );
    snake
        .chars()
        .take(most)
        .collect::<String>()
        .trim_end_matches('_')
        .to_owned()
}
