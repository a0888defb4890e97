//! Keeps a model's word list: an entry for each word of each record's searchable text.
//!
//! A long text has more words than a commit has room for. Its record then commits with a mark, which searches
//! also read, and its entries follow in commits of their own.

use super::write::{Edit, Writer};
use crate::instance::Instance;
use crate::job::Job;
use aura_store::codec::{Encoding, Stored};
use aura_store::limits::COMMIT_ITEMS;
use aura_store::records;
use aura_store::{Backoff, Expect, Partition, Transaction, layout};
use aura_types::value::{Record, Value, text};
use aura_types::{DerivedId, Id, ModelId, Result, Slot, TenantId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Entries for one record in one commit. A transaction costs double, and the other records need room too.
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

/// A term, and whether it is outside the title. Entries sort by both, so matches in a title come first.
pub type Term<'t> = (&'t str, bool);

/// The terms of a record's searchable texts, of which the first is its title.
pub fn terms(texts: &[String]) -> impl Iterator<Item = Term<'_>> {
    texts
        .iter()
        .enumerate()
        .flat_map(|(at, text)| text::beginnings(text).map(move |word| (text::term(word), at > 0)))
}

pub fn entry((term, is_outside_title): Term<'_>, id: Id) -> Vec<u8> {
    [
        term.as_bytes(),
        &[0, u8::from(is_outside_title)],
        id.bytes(),
    ]
    .concat()
}

pub fn differ(edit: &Edit<'_>, list: DerivedId, slots: &[Slot]) -> bool {
    texts(edit.old_in(list), slots) != texts(edit.after.as_ref(), slots)
}

pub async fn write(
    writer: &Writer<'_>,
    transaction: &mut Transaction,
    (list, slots): (DerivedId, &[Slot]),
    edit: &mut Edit<'_>,
    reserved: usize,
) -> Result<Option<Job>> {
    if !differ(edit, list, slots) {
        return Ok(None);
    }
    let (old, new) = (
        texts(edit.old_in(list), slots),
        texts(edit.after.as_ref(), slots),
    );
    let (tenant, id) = (writer.tenant, edit.id());
    let job = Job::ListWords {
        tenant: tenant.clone(),
        model: edit.model.id,
        list,
        record: id,
    };
    let mark_key = layout::unlisted_words(tenant, list).key(id.bytes());
    let may_be_marked = edit
        .old()
        .or(edit.after.as_ref())
        .is_some_and(|record| record.long_text);
    if may_be_marked {
        // The difference below is only right against a list that is up to date.
        Box::pin(settle(writer.instance, tenant, edit.model.id, list, id)).await?;
    }
    let changes = difference(id, &old, &new);
    if changes.len()
        <= transaction
            .room(reserved + usize::from(may_be_marked))
            .min(INLINE_ENTRIES)
    {
        if may_be_marked {
            // The store may have shown the record before its mark.
            transaction.check(mark_key, Expect::Absent);
        }
        write_entries(transaction, &layout::derived(tenant, list), &changes);
        return Ok(None);
    }
    let mark = Mark {
        slots: slots.to_vec(),
        listed: old,
    };
    transaction.put(mark_key, Expect::Absent, &mark)?;
    job.schedule(transaction)?;
    edit.after
        .iter_mut()
        .for_each(|record| record.long_text = true);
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
    let (key, reader, mut backoff) = (
        layout::unlisted_words(tenant, list).key(id.bytes()),
        instance.reader(),
        Backoff::start(),
    );
    'marked: while let Some((mark, stamp)) = reader.load::<Mark>(key.clone()).await? {
        let record_key = layout::record(tenant, model, id);
        let item = reader.item(record_key.clone()).await?;
        let record_stamp = item.as_ref().map(|item| item.stamp);
        let record = item.map(|item| records::decode(&item.body)).transpose()?;
        // The store may have shown the mark before its record, so the first commit checks the record too.
        let mut transaction = Transaction::default();
        transaction.check(record_key, Expect::unchanged(record_stamp));
        let changes = difference(id, &mark.listed, &texts(record.as_ref(), &mark.slots));
        for changes in changes.chunks(COMMIT_ITEMS - SETTLING_CHECKS) {
            transaction.check(key.clone(), Expect::Stamp(stamp));
            write_entries(&mut transaction, &layout::derived(tenant, list), changes);
            if !instance.lands(std::mem::take(&mut transaction)).await? {
                backoff.wait().await?;
                continue 'marked;
            }
        }
        transaction.delete(key.clone(), Expect::Stamp(stamp));
        transaction.delete(
            Job::ListWords {
                tenant: tenant.clone(),
                model,
                list,
                record: id,
            }
            .key()?,
            Expect::Anything,
        );
        if instance.lands(transaction).await? {
            break;
        }
        backoff.wait().await?;
    }
    Ok(())
}

fn texts(record: Option<&Record>, slots: &[Slot]) -> Vec<Value> {
    slots
        .iter()
        .map(|slot| record.map_or(Value::Empty, |record| record.get(*slot).clone()))
        .collect()
}

/// The entries that only one side has, each with whether that is the new one.
fn difference(id: Id, old: &[Value], new: &[Value]) -> Vec<(Vec<u8>, bool)> {
    let [old, new]: [Vec<_>; 2] = [old, new].map(|texts| {
        texts
            .iter()
            .map(|value| text::searchable(value.text().unwrap_or_default()))
            .collect()
    });
    let [old, new]: [BTreeSet<_>; 2] = [&old, &new].map(|texts| terms(texts).collect());
    old.symmetric_difference(&new)
        .map(|term| (entry(*term, id), new.contains(term)))
        .collect()
}

fn write_entries(transaction: &mut Transaction, list: &Partition, changes: &[(Vec<u8>, bool)]) {
    for (entry, is_added) in changes {
        if *is_added {
            transaction.put_bytes(
                list.key(entry.as_slice()),
                Expect::Anything,
                Vec::new(),
                None,
            );
        } else {
            transaction.delete(list.key(entry.as_slice()), Expect::Anything);
        }
    }
}
