//! Works out the write that undoes one call.

use super::errors::{already_undone, unknown};
use super::journal::Journal;
use super::later;
use super::preview::Previews;
use super::rules::Rules;
use aura_catalog::Risk;
use aura_engine::access::Access;
use aura_engine::plan::{Planned, Proposal};
use aura_engine::record::{Changeset, Place, View, sight};
use aura_engine::trail::Row;
use aura_store::{Expect, layout};
use aura_types::value::{Record, Value};
use aura_types::{CallId, Code, Error, Result, limits, own};
use std::collections::BTreeSet;

pub struct PlannedUndo {
    pub proposal: Proposal,
    /// The row and the journal of the call that it undoes.
    pub row: Row,
    pub journal: Journal,
}

/// Plans the undo of `call`, as things would stand after `previews`.
pub async fn undo(
    access: &Access<'_>,
    call: CallId,
    previews: &mut Previews,
) -> Result<PlannedUndo> {
    let (row, mut journal) = find(access, call).await?;
    let mut changeset = Changeset::for_undo(access, &previews.records);
    changeset.load(journal.places()).await?;
    if let Some(record) = changeset.current(journal.first_step()?.place()) {
        journal.recover_arguments(record)?;
    }
    let rules = Rules::of(access, &journal)?;
    let is_marked = is_marked_undone(access, call).await?;
    if previews.is_undone(call).unwrap_or(is_marked) {
        return Err(already_undone());
    }

    for (_, id) in hidden_steps(access, &journal, &changeset).await? {
        previews.hide(id);
    }
    for (at, step) in journal.steps.iter().enumerate() {
        let view = View::of(access, step.model(access)?)?;
        let is_seen = !previews.is_hidden(step.id);
        if at == 0 && !is_seen {
            return Err(unknown());
        }
        step.check(&changeset, &view, is_seen)?;
    }
    let mut verdict = rules.test(&mut changeset).await?;
    let later = later::check(&mut changeset, &row, &journal, previews).await?;
    verdict.doubts.extend(later.doubt());
    journal.reverse(&mut changeset)?;

    let risk = if verdict.doubts.is_empty() {
        verdict.risk
    } else {
        verdict.risk.max(Risk::L3)
    };
    let mut read_versions = Vec::new();
    if access.involves_approval(risk) {
        read_versions = changeset.read_versions(&journal.amounts(), None)?;
        read_versions.push(later.read_versions()?);
    }
    let mut proposal = Proposal {
        risk,
        read_versions,
        approver_permission: rules.approver_permission(),
        summary: verdict.doubts,
        later_calls: later.doubtful,
        undid: Some(call),
        ..changeset.propose().await?
    };
    previews.screen(&mut proposal);
    if !is_marked {
        proposal.effects.transaction.claim(
            layout::undone(access.tenant(), call),
            &access.id(),
            already_undone(),
        )?;
    }
    if let Some(original) = journal.undid {
        proposal
            .effects
            .transaction
            .delete(layout::undone(access.tenant(), original), Expect::Anything);
    }
    journal.keep_undo(access, call, &mut proposal)?;
    Ok(PlannedUndo {
        proposal,
        row,
        journal,
    })
}

/// The records of the journal's steps that a row rule hides from the caller.
///
/// One that the call deleted is judged with the records that were deleted along with it, such as its shares. No other
/// deleted record counts, so nobody sees a record by way of a share that was taken from them.
async fn hidden_steps(
    access: &Access<'_>,
    journal: &Journal,
    changeset: &Changeset<'_>,
) -> Result<BTreeSet<Place>> {
    let mut stored = Vec::new();
    let mut deleted = Vec::new();
    for step in &journal.steps {
        let model = step.model(access)?.id;
        match (changeset.current(step.place()), step.record(changeset)) {
            (None, Some(record)) => deleted.push((model, record)),
            (_, record) => stored.extend(record.map(|record| (model, record))),
        }
    }
    let ids: BTreeSet<_> = deleted.iter().map(|(_, record)| record.id()).collect();
    let mut restored = Planned::default();
    for (model, record) in &deleted {
        let mut named = record.values().iter().filter_map(Value::id);
        if named.any(|id| id != record.id() && ids.contains(&id)) {
            restored.set(*model, record.id(), Some(Record::clone(record)));
        }
    }
    let mut hidden = sight::hidden(access, Planned::NOTHING, stored).await?;
    hidden.extend(sight::hidden(access, &restored, deleted).await?);
    Ok(hidden)
}

/// A call that the caller may know of, with its journal.
async fn find(access: &Access<'_>, call: CallId) -> Result<(Row, Journal)> {
    let caller = access.caller();
    let row = Row::load(access.instance(), access.reader(), access.tenant(), call)
        .await?
        .ok_or_else(unknown)?;
    if row.vault_id != caller.vault
        || (row.user_id != caller.id() && !caller.holds(&own::AUDIT_READ))
    {
        return Err(unknown());
    }
    let why_not = match (&row.journal, row.approval_id) {
        (Some(_), _) if access.now() >= row.time + limits::UNDO_LIFE => "is more than 30 days old",
        (Some(blob), _) => {
            let journal = Journal::load(access, call, blob, Some(&row)).await?;
            return Ok((row, journal));
        }
        (None, Some(_)) if row.changes.is_empty() => {
            "only held or decided another; `get_approval` gives the call_id of what ran"
        }
        (None, _) => "changed no record",
    };
    Err(Code::PreconditionFailed.because(format!("There is nothing to undo: the call {why_not}.")))
}

pub async fn is_marked_undone(access: &Access<'_>, call: CallId) -> Result<bool> {
    Ok(access
        .reader()
        .item(layout::undone(access.tenant(), call))
        .await?
        .is_some())
}

/// The row of a call that is known to have committed.
pub async fn row(access: &Access<'_>, call: CallId) -> Result<Row> {
    let row = Row::load(access.instance(), access.reader(), access.tenant(), call).await?;
    row.ok_or_else(|| Error::unavailable("a call that has committed has no audit row"))
}
