//! Reads a source's text, and makes descriptions and codes of it.

use aura_core::{Error, Result};
use encoding_rs_io::DecodeReaderBytes;
use heck::ToSnakeCase;
use std::fs::File;
use std::path::Path;

/// Reads UTF-8, or UTF-16 that has a byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let unreadable = |error| Error::invalid(format!("Cannot read {}: {error}.", path.display()));
    let file = File::open(path).map_err(unreadable)?;
    let text = std::io::read_to_string(DecodeReaderBytes::new(file)).map_err(unreadable)?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// One line of at most `most` characters, which ends with a sentence if it can.
pub fn shortened(text: &str, most: usize) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    let line = words.join(" ").replace(char::is_control, "");
    if line.chars().count() <= most {
        return line;
    }
    let start: String = line.chars().take(most).collect();
    match start.rsplit_once(". ") {
        Some((sentences, _)) => format!("{sentences}."),
        None => format!("{start}…"),
    }
}

/// `text` as the code of a model, a service or a part of a permission.
pub fn slug(text: &str, most: usize) -> String {
    let words = text.replace(|c: char| !c.is_ascii_alphanumeric(), " ");
    let start: String = words.to_snake_case().chars().take(most).collect();
    start.trim_end_matches('_').to_owned()
}

/// The start of a hash of `text`, to tell apart two codes that would be the same.
pub fn short_hash(text: &str) -> String {
    const DIGITS: usize = 6;
    format!("{:.DIGITS$}", blake3::hash(text.as_bytes()).to_hex())
}
