//! Reverses a call. Each write keeps a journal of its steps, and an undo is a new write that walks them back.
//!
//! An undo obeys today's rules (`rules`), loses no later change (`step`), and does not take away what a later call
//! relied on (`later`).

mod bulk;
mod format1;
mod journal;
mod later;
mod order;
mod preview;
mod redo;
mod reliance;
mod rules;
mod step;

pub use bulk::{Queue, plan_all};
pub use journal::keep;

use crate::audit::Row;
use crate::catalog::{Risk, own};
use crate::pipeline::{Access, Outcome, Plan};
use crate::record::{Changeset, View};
use crate::store::{Expect, layout};
use crate::value::Value;
use crate::{Code, Error, Id, Result, limits};
use journal::Journal;
use preview::Previews;
use rules::Rules;
use serde_json::json;

const TOOL: &str = "cmd:aura.undo";

pub async fn plan(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let mut previews = Previews::default();
    for earlier in arguments.get("after").items().iter().filter_map(Value::id) {
        if !access.options.dry_run {
            return Err(Error::invalid("`after` is only for a dry run."));
        }
        previews.add(access, earlier).await?;
    }
    let call = arguments.get("call_id").id().ok_or_else(unknown)?;
    Ok(undo(access, call, &mut previews).await?.0)
}

/// Plans the undo of `call`, as things would stand after `previews`. It also gives the call's journal.
async fn undo(access: &Access<'_>, call: Id, previews: &mut Previews) -> Result<(Plan, Journal)> {
    let (row, journal) = find(access, call).await?;
    let rules = Rules::of(access, &journal)?;
    let is_marked = is_marked_undone(access, call).await?;
    if previews.is_undone(call).unwrap_or(is_marked) {
        return Err(already_undone());
    }

    let mut changeset = Changeset::assuming(access, &previews.records);
    changeset.load(journal.places()).await?;
    for (at, step) in journal.steps.iter().enumerate() {
        let view = View::of(access, step.model(access)?)?;
        if !view.admits_all(step.record(&changeset)).await? {
            previews.hide(step.id);
        }
        let is_seen = !previews.is_hidden(step.id);
        if at == 0 && !is_seen {
            return Err(unknown());
        }
        step.check(&changeset, &view, is_seen)?;
    }
    let mut verdict = rules.test(&mut changeset).await?;
    let later = later::check(&mut changeset, &row, &journal, previews).await?;
    verdict.doubts.extend(later.doubt());
    for step in &journal.steps {
        step.reverse(&mut changeset)?;
    }

    let risk = if verdict.doubts.is_empty() { verdict.risk } else { verdict.risk.max(Risk::L3) };
    let mut basis = Vec::new();
    if access.involves_approval(risk) {
        basis = changeset.basis(&journal.amounts(), None)?;
        basis.push(later.basis()?);
    }
    let undone = json!({ "call_id": call, "tool": row.tool_code() });
    let mut plan = Plan {
        outcome: Some(Outcome::plain(format!("Undid the call {call}."), "undone", &undone)),
        risk,
        basis,
        approver_permission: rules.approver_permission(),
        summary: verdict.doubts,
        later_calls: later.doubtful,
        undid: Some(call),
        ..changeset.plan().await?
    };
    previews.screen(&mut plan);
    if !is_marked {
        plan.transaction.claim(layout::undone(access.tenant(), call), &access.id, already_undone())?;
    }
    if let Some(original) = journal.undid {
        plan.transaction.delete(layout::undone(access.tenant(), original), Expect::Anything);
    }
    journal.keep_undo(access, call, &mut plan)?;
    Ok((plan, journal))
}

/// A call that the caller may know of, with its journal.
async fn find(access: &Access<'_>, call: Id) -> Result<(Row, Journal)> {
    let caller = access.caller;
    let row = Row::load(access.aura, access.reader, access.tenant(), call).await?.ok_or_else(unknown)?;
    if row.vault_id != caller.vault || (row.user_id != caller.id() && !caller.holds(&own::AUDIT_READ)) {
        return Err(unknown());
    }
    let why_not = match (&row.journal, row.approval_id) {
        (Some(_), _) if access.now() >= row.time + limits::UNDO_LIFE => "is more than 30 days old",
        (Some(blob), _) => {
            let journal = Journal::load(access, call, blob).await?;
            return Ok((row, journal));
        }
        (None, Some(_)) if row.changes.is_empty() => {
            "only held or decided another; `get_approval` gives the call_id of what ran"
        }
        (None, _) => "changed no record",
    };
    Err(Code::PreconditionFailed.because(format!("There is nothing to undo: the call {why_not}.")))
}

async fn is_marked_undone(access: &Access<'_>, call: Id) -> Result<bool> {
    Ok(access.reader.item(layout::undone(access.tenant(), call)).await?.is_some())
}

/// The row of a call that is known to have committed.
async fn row(access: &Access<'_>, call: Id) -> Result<Row> {
    let row = Row::load(access.aura, access.reader, access.tenant(), call).await?;
    row.ok_or_else(|| Error::internal("a call that has committed has no audit row"))
}

fn unknown() -> Error {
    Code::NotFound.because("No call that you can see has this id.")
}

fn already_undone() -> Error {
    Code::Conflict.because("This call has already been undone.")
}

fn refusal(why: impl std::fmt::Display) -> Error {
    Code::Conflict.because(format!("The call cannot be undone: {why}."))
}

fn refused_today(why: impl std::fmt::Display) -> Error {
    Code::PreconditionFailed.because(format!("The call cannot be undone, as its command would now be refused: {why}"))
}
