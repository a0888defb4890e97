//! Reads by key and by range.

use crate::schema;
use aura_core::store::{Batch, Item, Key, Page, Range, Stamp, limits};
use rusqlite::{Connection, OptionalExtension, Result, Row, Statement};

pub const SELECT_ITEM: &str = "SELECT stamp, body FROM items WHERE key = ?";
const SELECT_ASCENDING: &str =
    "SELECT stamp, body, key FROM items WHERE key >= ? AND key < ? ORDER BY key";
const SELECT_DESCENDING: &str =
    "SELECT stamp, body, key FROM items WHERE key >= ? AND key < ? ORDER BY key DESC";
const SELECT_BODIES: &str = "SELECT body, key FROM items WHERE key >= ? AND key < ? ORDER BY key";

/// A batch of a scan ends at either of these.
const BATCH_BODIES: usize = 4096;
const BATCH_BYTES: usize = 256 * 1024;

/// Reads one item with `select`, which is a prepared [`SELECT_ITEM`].
pub fn item(select: &mut Statement<'_>, key: &[u8]) -> Result<Option<Item>> {
    select.query_row([key], item_in).optional()
}

fn item_in(row: &Row<'_>) -> Result<Item> {
    Ok(Item {
        stamp: Stamp(row.get(0)?),
        body: row.get(1)?,
    })
}

pub fn batch(connection: &Connection, keys: &[Key]) -> Result<Vec<Option<Item>>> {
    let mut select = connection.prepare_cached(SELECT_ITEM)?;
    let mut items = Vec::with_capacity(keys.len());
    for key in keys {
        items.push(item(&mut select, &schema::key(&key.partition, &key.sort))?);
    }
    Ok(items)
}

pub fn range(connection: &Connection, range: &Range, limit: usize) -> Result<Page> {
    let sql = if range.reverse {
        SELECT_DESCENDING
    } else {
        SELECT_ASCENDING
    };
    let [start, end] = bounds(range);
    let prefix_length = start.len() - range.start.len();

    let mut select = connection.prepare_cached(sql)?;
    let mut rows = select.query([start, end])?;
    let mut page = Page::default();
    let mut bytes = 0;
    while let Some(row) = rows.next()? {
        if page.entries.len() >= limit.max(1) || bytes >= limits::PAGE_BYTES {
            page.more = true;
            break;
        }
        // Every key between the two bounds starts with the partition's prefix.
        let key = row.get_ref(2)?.as_blob()?;
        let (_prefix, sort) = key.split_at(prefix_length);
        let item = item_in(row)?;
        bytes += sort.len() + item.body.len();
        page.entries.push((sort.to_vec(), item));
    }
    Ok(page)
}

/// The next batch of a scan. It leaves `range` holding the rest.
pub fn next_bodies(connection: &Connection, range: &mut Range) -> Result<Batch> {
    let [start, end] = bounds(range);
    let prefix_length = start.len() - range.start.len();

    let mut select = connection.prepare_cached(SELECT_BODIES)?;
    let mut rows = select.query([start, end])?;
    let mut batch = Batch::with_capacity(BATCH_BODIES, BATCH_BYTES);
    while let Some(row) = rows.next()? {
        let body = row.get_ref(0)?.as_blob()?;
        let is_full = batch.count() == BATCH_BODIES || batch.size() + body.len() > BATCH_BYTES;
        if is_full && batch.count() > 0 {
            let (_prefix, sort) = row.get_ref(1)?.as_blob()?.split_at(prefix_length);
            range.start = sort.to_vec();
            return Ok(batch);
        }
        batch.push(body);
    }
    range.clear();
    Ok(batch)
}

/// The first key of a range's rows, and the first past them.
fn bounds(range: &Range) -> [Vec<u8>; 2] {
    let start = schema::key(&range.partition, &range.start);
    let end = match &range.end {
        Some(end) => schema::key(&range.partition, end),
        None => schema::key_past(&range.partition),
    };
    [start, end]
}
