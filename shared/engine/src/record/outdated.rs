//! Brings a record that an earlier version of Aura stored up to date, in a commit of its own.
//!
//! An upgrade does this to every record. A write that comes first does it too, and so never meets a record of the
//! earlier kind.

use super::claims::{self, Claim};
use super::derived;
use super::words::{self, Relisting};
use super::write::{Edit, Writer};
use aura_catalog::{Derivation, Model};
use aura_store::{Expect, Stamp, Transaction, Try, layout, records};
use aura_types::Result;
use aura_types::value::Record;

/// No value changes, so it needs no fence and fits whatever an apply is about to publish.
pub async fn upgrade(
    writer: &Writer<'_>,
    model: &Model,
    record: Record,
    stamp: Stamp,
) -> Result<Try<()>> {
    let Writer {
        instance, tenant, ..
    } = *writer;
    let id = record.id();
    let mut transaction = Transaction::default();
    let shared = move_claims(writer, &mut transaction, model, &record).await?;
    let mut edit = Edit::new(model, id, Some((record.clone(), stamp)), Some(record));
    let mut relisting = Relisting::new(instance, tenant);
    for derived in &model.derived {
        if !model.is_filled(derived.id) {
            derived::write(&mut transaction, tenant, derived, &edit)?;
            relisting.add(&mut transaction, derived, &mut edit)?;
        }
    }
    let is_marked = !relisting.finish().await?.is_empty();
    if let Some(mut record) = edit.after {
        for filled in &model.unfilled {
            record.derived_to = record.derived_to.max(*filled);
        }
        let key = layout::record(tenant, model.id, id);
        transaction.put_bytes(key, Expect::Stamp(stamp), records::encode(&record)?, None);
    }
    if !instance.lands(transaction).await? {
        return Ok(Try::Again);
    }
    for fields in shared {
        tracing::warn!(
            %tenant, model = %model.code, record = %id, fields,
            "another record has the same unique value in another encoding; cmd:aura.definition.duplicates lists them"
        );
    }
    if is_marked && let Some((list, _)) = model.words() {
        words::settle(instance, tenant, model.id, list, id).await?;
    }
    Ok(Try::Done(()))
}

/// Gives the names of the fields whose values another record has too.
async fn move_claims(
    writer: &Writer<'_>,
    transaction: &mut Transaction,
    model: &Model,
    record: &Record,
) -> Result<Vec<String>> {
    let reader = writer.instance.reader();
    let mut shared = Vec::new();
    for rule in &model.derived {
        if let Derivation::Unique(parts) = &rule.kind
            && let Some(claim) = Claim::of(record, parts)
            && claims::upgrade(
                &reader,
                transaction,
                writer.tenant,
                rule.id,
                &claim,
                record.id(),
            )
            .await?
        {
            shared.push(model.names(parts));
        }
    }
    Ok(shared)
}
