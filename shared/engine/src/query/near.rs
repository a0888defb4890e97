//! Widens a keyword that finds nothing to its near spellings.
//!
//! Which records match depends on the keyword alone, so hidden records cannot change it. The word list only tells
//! which of the few hundred spellings are worth reading, and that takes about as many reads at any size.

use super::keyword::Keyword;
use crate::access::Access;
use crate::record::words;
use aura_store::{Partition, Range, Reader, layout};
use aura_types::Result;
use aura_types::value::search::Lookup;
use futures_util::future::try_join_all;

/// The spellings of only this many words are looked up. The others are tested on the records that those find.
const WORDS_LOOKED_UP: usize = 2;
/// A word with no more spellings than this has them read as they are.
const FEW_LOOKUPS: usize = 8;
/// The entries of one read. It answers for all the spellings up to its last entry.
const PROBE_ENTRIES: usize = 16;
const PROBES_AT_ONCE: usize = 4;

/// For the summary of an answer that has `approximate`.
pub const NOTICE: &str = " Nothing has the words as they were spelt, so these have near spellings.";

/// `None` if none of its words has near spellings.
pub async fn widen<'a>(access: &Access<'_>, exact: &Keyword<'a>) -> Result<Option<Keyword<'a>>> {
    let Some(sought) = exact.sought.or_near() else {
        return Ok(None);
    };
    let mut keyword = Keyword::new(exact.list, exact.slots, sought);
    let Some(list) = keyword.list else {
        return Ok(Some(keyword));
    };
    let list = layout::derived(access.tenant(), list);
    let mut narrowed = Vec::new();
    let mut looked_up = 0;
    for lookups in keyword.lookups {
        if lookups.len() <= FEW_LOOKUPS {
            narrowed.push(lookups);
        } else if looked_up < WORDS_LOOKED_UP {
            looked_up += 1;
            let found = listed(access.reader(), &list, &lookups).await?;
            if found.is_empty() {
                // No listed record has this word, so none has them all.
                narrowed = vec![found];
                break;
            }
            narrowed.push(found);
        }
    }
    keyword.lookups = narrowed;
    Ok(Some(keyword))
}

/// Those of `lookups`, which are in order, that the list has entries for.
async fn listed(reader: &Reader<'_>, list: &Partition, lookups: &[Lookup]) -> Result<Vec<Lookup>> {
    let mut probes = Vec::new();
    for share in lookups.chunks(lookups.len().div_ceil(PROBES_AT_ONCE)) {
        probes.push(probe(reader, list, share));
    }
    Ok(try_join_all(probes).await?.concat())
}

/// Reads from the first lookup on, passes all those that the entries answer for, and reads again from the next.
async fn probe(reader: &Reader<'_>, list: &Partition, lookups: &[Lookup]) -> Result<Vec<Lookup>> {
    let mut found = Vec::new();
    let mut entries = Vec::new();
    let mut has_more = true;
    for lookup in lookups {
        let range = words::range(list, lookup);
        let is_answered = entries.last().is_some_and(|(last, _)| range.start <= *last);
        if !is_answered {
            if !has_more {
                break;
            }
            let mut rest = Range {
                end: None,
                ..range.clone()
            };
            let page = reader.advance(&mut rest, PROBE_ENTRIES).await?;
            entries = page.entries;
            has_more = page.more;
        }
        if entries.iter().any(|(key, _)| range.contains(key)) {
            found.push(lookup.clone());
        }
    }
    Ok(found)
}
