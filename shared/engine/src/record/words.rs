//! Keeps a model's word list: an entry for each word of each record's searchable text.
//!
//! A long text has more words than a commit has room for. Its record then commits with a mark, which searches
//! also read, and its entries follow in commits of their own.

use super::write::{Edit, Writer};
use crate::instance::Instance;
use crate::job::Job;
use aura_store::codec::{Encoding, Stored};
use aura_store::limits::COMMIT_ITEMS;
use aura_store::{Expect, Key, Partition, Range, Reader, Transaction, Try, layout, records, retry};
use aura_types::value::search::{Lookup, Searchable};
use aura_types::value::{Record, Value, text};
use aura_types::{DerivedId, Id, ModelId, Result, Slot, TenantId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// One commit writes at most this many entries for one record. A transaction costs double, and the other records need room too.
const INLINE_ENTRIES: usize = 48;
/// A commit of entries that were left for later also checks the mark and the record.
const SETTLING_CHECKS: usize = 2;

#[derive(Serialize, Deserialize)]
struct Mark {
    slots: Vec<Slot>,
    /// The texts whose words the list had for this record when the mark was made.
    listed: Vec<Value>,
}

impl Stored for Mark {
    const ENCODING: Encoding = Encoding::Postcard;
}

/// A record in a word list.
#[derive(Clone, Copy)]
struct Listing<'t> {
    tenant: &'t TenantId,
    model: ModelId,
    list: DerivedId,
    id: Id,
}

impl Listing<'_> {
    fn mark_key(self) -> Key {
        layout::unlisted_words(self.tenant, self.list).key(self.id.bytes())
    }

    fn job(self) -> Job {
        Job::ListWords {
            tenant: self.tenant.clone(),
            model: self.model,
            list: self.list,
            record: self.id,
        }
    }
}

/// An entry that a word list gains or loses.
enum EntryChange {
    Add(Vec<u8>),
    Remove(Vec<u8>),
}

/// A term, and whether it is outside the title. Entries sort by both, so matches in a title come first.
pub type Term<'t> = (&'t str, bool);

/// The terms of a record's searchable texts, of which the first is its title.
pub fn terms(texts: &[Searchable]) -> impl Iterator<Item = Term<'_>> {
    texts.iter().enumerate().flat_map(|(at, text)| {
        text.beginnings()
            .map(move |word| (text::term(word), at > 0))
    })
}

/// The byte after a term says where it is. No term has a byte this low, so a term sorts before longer ones.
const IN_TITLE: u8 = 0;
const ELSEWHERE: u8 = 1;

pub fn entry((term, is_outside_title): Term<'_>, id: Id) -> Vec<u8> {
    let place = if is_outside_title {
        ELSEWHERE
    } else {
        IN_TITLE
    };
    [term.as_bytes(), &[place], id.bytes()].concat()
}

/// The entries of `list` whose terms a lookup covers.
pub fn range(list: &Partition, lookup: &Lookup) -> Range {
    let term = lookup.term.as_bytes();
    let mut range = list.starting_with(term.to_vec());
    if lookup.is_whole {
        range.end = Some([term, &[ELSEWHERE + 1]].concat());
    }
    range
}

pub fn differ(edit: &Edit<'_>, list: DerivedId, slots: &[Slot]) -> bool {
    texts(edit.old_in(list), slots) != texts(edit.after.as_ref(), slots)
}

/// Writes the entries of an edit if that leaves `reserved` items free. If not, it marks the record and gives a job.
pub async fn write(
    writer: &Writer<'_>,
    transaction: &mut Transaction,
    list: DerivedId,
    slots: &[Slot],
    edit: &mut Edit<'_>,
    reserved: usize,
) -> Result<Option<Job>> {
    if !differ(edit, list, slots) {
        return Ok(None);
    }
    let old = texts(edit.old_in(list), slots);
    let new = texts(edit.after.as_ref(), slots);
    let tenant = writer.tenant;
    let id = edit.id();
    let listing = Listing {
        tenant,
        model: edit.model.id,
        list,
        id,
    };
    let may_be_marked = edit
        .old()
        .or(edit.after.as_ref())
        .is_some_and(|record| record.long_text);
    if may_be_marked {
        // The difference below is only right against a list that is up to date.
        Box::pin(settle(writer.instance, tenant, edit.model.id, list, id)).await?;
    }
    let changes = difference(id, &old, &new);
    let mark_checks = usize::from(may_be_marked);
    let room = transaction.free_items(reserved + mark_checks);
    if changes.len() <= room.min(INLINE_ENTRIES) {
        if may_be_marked {
            // The store may have shown the record before its mark.
            transaction.check(listing.mark_key(), Expect::Absent);
        }
        write_entries(transaction, &layout::derived(tenant, list), &changes);
        return Ok(None);
    }
    let mark = Mark {
        slots: slots.to_vec(),
        listed: old,
    };
    transaction.put(listing.mark_key(), Expect::Absent, &mark)?;
    let job = listing.job();
    job.schedule(transaction)?;
    if let Some(record) = &mut edit.after {
        record.long_text = true;
    }
    Ok(Some(job))
}

/// Brings a marked record's entries up to date, and removes the mark. No write changes its text meanwhile.
pub async fn settle(
    instance: &Instance,
    tenant: &TenantId,
    model: ModelId,
    list: DerivedId,
    id: Id,
) -> Result<()> {
    let listing = Listing {
        tenant,
        model,
        list,
        id,
    };
    let reader = instance.reader();
    retry(|| try_to_settle(instance, &reader, listing)).await
}

async fn try_to_settle(
    instance: &Instance,
    reader: &Reader<'_>,
    listing: Listing<'_>,
) -> Result<Try<()>> {
    let Listing {
        tenant,
        model,
        list,
        id,
    } = listing;
    let Some((mark, stamp)) = reader.load::<Mark>(listing.mark_key()).await? else {
        return Ok(Try::Done(()));
    };
    let record_key = layout::record(tenant, model, id);
    let item = reader.item(record_key.clone()).await?;
    let record_stamp = item.as_ref().map(|item| item.stamp);
    let record = item.map(|item| records::decode(&item.body)).transpose()?;
    // The store may have shown the mark before its record, so the first commit checks the record too.
    let mut transaction = Transaction::default();
    transaction.check(record_key, Expect::unchanged(record_stamp));
    let changes = difference(id, &mark.listed, &texts(record.as_ref(), &mark.slots));
    for batch in changes.chunks(COMMIT_ITEMS - SETTLING_CHECKS) {
        transaction.check(listing.mark_key(), Expect::Stamp(stamp));
        write_entries(&mut transaction, &layout::derived(tenant, list), batch);
        if !instance.lands(std::mem::take(&mut transaction)).await? {
            return Ok(Try::Again);
        }
    }
    transaction.delete(listing.mark_key(), Expect::Stamp(stamp));
    transaction.delete(listing.job().key()?, Expect::Anything);
    Ok(Try::until(instance.lands(transaction).await?))
}

fn texts(record: Option<&Record>, slots: &[Slot]) -> Vec<Value> {
    slots
        .iter()
        .map(|slot| record.map_or(Value::Empty, |record| record.get(*slot).clone()))
        .collect()
}

fn searchable(values: &[Value]) -> Vec<Searchable> {
    values
        .iter()
        .map(|value| Searchable::of(value.text().unwrap_or("")))
        .collect()
}

/// What turns the entries of the `old` texts into those of the `new`.
fn difference(id: Id, old: &[Value], new: &[Value]) -> Vec<EntryChange> {
    let old = searchable(old);
    let new = searchable(new);
    let old_terms: BTreeSet<_> = terms(&old).collect();
    let new_terms: BTreeSet<_> = terms(&new).collect();
    let mut changes = Vec::new();
    for term in old_terms.symmetric_difference(&new_terms) {
        if new_terms.contains(term) {
            changes.push(EntryChange::Add(entry(*term, id)));
        } else {
            changes.push(EntryChange::Remove(entry(*term, id)));
        }
    }
    changes
}

fn write_entries(transaction: &mut Transaction, list: &Partition, changes: &[EntryChange]) {
    for change in changes {
        match change {
            EntryChange::Add(entry) => {
                transaction.put_unstamped(list.key(entry.as_slice()), Expect::Anything, Vec::new());
            }
            EntryChange::Remove(entry) => {
                transaction.delete(list.key(entry.as_slice()), Expect::Anything);
            }
        }
    }
}
