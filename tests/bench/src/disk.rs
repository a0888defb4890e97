//! How much the database grows with each customer, counting its entries, its audit row and its journal.

use crate::aura::Aura;
use crate::customers::Customer;
use crate::load::MANY_CONNECTIONS;
use crate::{Options, apps};
use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use rusqlite::{Connection, OpenFlags};
use serde_json::{Value as Json, json};
use std::path::Path;

const NOTE_WORDS: usize = 600;
/// There are this many times fewer long notes than other customers.
const FEWER_NOTES: usize = 10;
/// English prose, so that words repeat and text compresses as they would in real notes.
const PROSE: [&str; 5] = [
    "docs/architecture.md",
    "docs/cli.md",
    "docs/definitions.md",
    "docs/security.md",
    "docs/tools.md",
];

pub async fn per_record(options: &Options) -> Result<()> {
    let count = options.records;
    let plain = |n| {
        let Customer {
            name,
            status,
            email,
            ..
        } = Customer::nth(n, count);
        json!({ "name": name, "status": status, "email": email })
    };
    let words = prose()?;
    let notes: Vec<_> = words.windows(NOTE_WORDS).collect();
    let with_note = |n| {
        let note = fastrand::choice(&notes).map(|words| words.join(" "));
        json!({ "name": Customer::nth(n, count).name, "notes": note })
    };

    println!("\n| A customer with | Bytes on disk |\n|---|---|");
    let bytes = growth(options, count, &plain).await?;
    println!("| a name, a status and an email | {bytes} |");
    let bytes = growth(options, count / FEWER_NOTES, &with_note).await?;
    println!("| a name and a note of {NOTE_WORDS} words | {bytes} |");
    Ok(())
}

fn prose() -> Result<Vec<String>> {
    let mut words = Vec::new();
    for file in PROSE {
        let text = std::fs::read_to_string(file)?;
        for word in text.split(|c: char| !c.is_alphabetic()) {
            if !word.is_empty() {
                words.push(word.to_owned());
            }
        }
    }
    Ok(words)
}

/// The bytes for each of `count` customers that a new server is given.
async fn growth(options: &Options, count: usize, nth: &dyn Fn(usize) -> Json) -> Result<usize> {
    let data = options.temporary_folder()?;
    let folder = data
        .path()
        .to_str()
        .context("the folder's name is no text")?;
    let aura = Aura::start(options, &[apps::CRM, "--data", folder], &[])?;
    let before = size(data.path())?;
    let create_share = async |first: usize| -> Result<()> {
        let mut connection = aura.endpoint.connect().await?;
        for n in (first..count).step_by(MANY_CONNECTIONS) {
            connection.create("cmd:customer.create", &nth(n)).await?;
        }
        Ok(())
    };
    try_join_all((0..MANY_CONNECTIONS).map(create_share)).await?;
    Ok((size(data.path())? - before) / count)
}

/// The size that the file has once its log is moved into it.
fn size(data: &Path) -> Result<usize> {
    let file = data.join("aura.db");
    let connection = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let bytes: i64 = connection.query_row(sql, [], |row| row.get(0))?;
    Ok(bytes.try_into()?)
}
