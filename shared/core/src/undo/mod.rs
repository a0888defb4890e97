//! Reverses a call. Each write keeps a journal of its steps, and an undo is a new write that walks them back.

mod step;

pub use step::Step;

use crate::audit::Row;
use crate::catalog::{Permission, Risk, own};
use crate::pipeline::{Access, Outcome, Plan};
use crate::record::{Changeset, View};
use crate::store::codec::{Encoding, Stored};
use crate::store::{Expect, layout};
use crate::value::Value;
use crate::{Code, Error, Id, Result, limits};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub const ALREADY_UNDONE: &str = "This call has already been undone.";

/// Stored encrypted and apart from the trail, as it needs the values that the trail must not hold.
#[derive(Serialize, Deserialize)]
struct Journal {
    permissions: Vec<Permission>,
    risk: Risk,
    approver_permission: Option<Permission>,
    /// The first is of the call's own target.
    steps: Vec<Step>,
    /// The call that this one undid, which can be undone again once this one is.
    undid: Option<Id>,
}

impl Stored for Journal {
    const ENCODING: Encoding = Encoding::Postcard;
}

/// Adds to a plan what it takes to undo it.
pub fn keep(access: &Access<'_>, plan: &mut Plan) -> Result<()> {
    let (permissions, steps) = (std::mem::take(&mut plan.permissions), std::mem::take(&mut plan.steps));
    if !steps.is_empty() {
        let journal = Journal {
            permissions,
            risk: plan.risk,
            approver_permission: plan.approver_permission.clone(),
            steps,
            undid: plan.undid,
        };
        plan.journal = Some(access.seal(&mut plan.transaction, &journal.encode()?, limits::UNDO_LIFE)?);
    }
    Ok(())
}

pub async fn plan(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (mut changeset, mut redone) = (Changeset::new(access), Vec::new());
    let call = arguments.get("call_id").id().unwrap_or_default();
    for earlier in arguments.get("after").items().iter().filter_map(Value::id) {
        if !access.options.dry_run {
            return Err(Error::invalid("`after` is only for a dry run."));
        }
        let (_, journal) = find(access, earlier).await?;
        changeset.load(journal.steps.iter().map(Step::place).collect()).await?;
        journal.steps.iter().try_for_each(|step| step.reverse(&mut changeset, earlier))?;
        changeset.assume_stored()?;
        redone.extend(journal.undid);
    }

    let (row, Journal { permissions, risk, approver_permission, steps, undid }) = find(access, call).await?;
    let (undone, again) = (layout::undone(access.tenant(), call), Code::Conflict.because(ALREADY_UNDONE));
    let is_marked = access.reader.item(undone.clone()).await?.is_some();
    if is_marked && !redone.contains(&call) {
        return Err(again);
    }
    changeset.load(steps.iter().map(Step::place).collect()).await?;
    for (at, step) in steps.iter().enumerate() {
        let view = View::of(access, step.model(access)?)?;
        let seen = view.admits_all(step.record(&changeset)).await?;
        if at == 0 && !seen {
            return Err(unknown());
        }
        step.check(&changeset, &view, seen, call)?;
        step.reverse(&mut changeset, call)?;
    }
    let mut plan = changeset.plan().await?;
    if !is_marked {
        plan.transaction.claim(undone, &access.id, again)?;
    }
    undid
        .into_iter()
        .for_each(|original| plan.transaction.delete(layout::undone(access.tenant(), original), Expect::Anything));
    let undone = json!({ "call_id": call, "tool": row.tool_code() });
    let outcome = Some(Outcome::plain(format!("Undid the call {call}."), "undone", &undone));
    Ok(Plan { outcome, permissions, risk, approver_permission, undid: Some(call), ..plan })
}

/// A call that the caller may know of and could have made, with its journal.
async fn find(access: &Access<'_>, call: Id) -> Result<(Row, Journal)> {
    let caller = access.caller;
    let row = Row::load(access.aura, access.reader, access.tenant(), call).await?;
    let row = row.filter(|row| row.vault_id == caller.vault);
    let row = row.filter(|row| row.user_id == caller.id() || caller.holds(&own::AUDIT_READ)).ok_or_else(unknown)?;
    let why_not = match (&row.journal, row.approval_id) {
        (Some(_), _) if access.now() >= row.time + limits::UNDO_LIFE => "is more than 30 days old",
        (Some(journal), _) => {
            let journal = Journal::decode(&access.unseal(journal).await?)?;
            caller.require("Undoing this call", &journal.permissions)?;
            return Ok((row, journal));
        }
        (None, Some(_)) if row.changes.is_empty() => {
            "only held or decided another; `get_approval` gives the call_id of what ran"
        }
        (None, _) => "changed no record",
    };
    Err(Code::PreconditionFailed.because(format!("There is nothing to undo: the call {why_not}.")))
}

fn unknown() -> Error {
    Code::NotFound.because("No call that you can see has this id.")
}
