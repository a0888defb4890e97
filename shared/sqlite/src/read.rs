//! Reads by key and by range.

use crate::schema;
use aura_core::store::{Item, Key, Page, Range, Stamp, limits};
use rusqlite::{Connection, OptionalExtension, Result, Statement};

pub const SELECT: &str = "SELECT stamp, body FROM items WHERE key = ?";

pub fn item(select: &mut Statement<'_>, key: &[u8]) -> Result<Option<Item>> {
    select
        .query_row([key], |row| {
            Ok(Item {
                stamp: Stamp(row.get(0)?),
                body: row.get(1)?,
            })
        })
        .optional()
}

pub fn batch(connection: &Connection, keys: &[Key]) -> Result<Vec<Option<Item>>> {
    let mut select = connection.prepare_cached(SELECT)?;
    keys.iter()
        .map(|key| item(&mut select, &schema::key(&key.partition, &key.sort)))
        .collect()
}

pub fn range(connection: &Connection, range: &Range, limit: usize) -> Result<Page> {
    let mut select = connection.prepare_cached(if range.reverse {
        "SELECT key, stamp, body FROM items WHERE key >= ? AND key < ? ORDER BY key DESC"
    } else {
        "SELECT key, stamp, body FROM items WHERE key >= ? AND key < ? ORDER BY key"
    })?;
    let start = schema::key(&range.partition, &range.start);
    let end = range.end.as_ref().map_or_else(
        || schema::end(&range.partition),
        |end| schema::key(&range.partition, end),
    );
    let sort_starts = start.len() - range.start.len();

    let (mut rows, mut page, mut bytes) = (select.query([start, end])?, Page::default(), 0);
    while let Some(row) = rows.next()? {
        if page.entries.len() >= limit.max(1) || bytes >= limits::PAGE_BYTES {
            page.more = true;
            break;
        }
        let sort = row
            .get_ref(0)?
            .as_blob()?
            .get(sort_starts..)
            .unwrap_or_default()
            .to_vec();
        let item = Item {
            stamp: Stamp(row.get(1)?),
            body: row.get(2)?,
        };
        bytes += sort.len() + item.body.len();
        page.entries.push((sort, item));
    }
    Ok(page)
}
