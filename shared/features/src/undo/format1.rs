//! Undoes the calls that were stored in format 1.
//!
//! Their journals have no arguments, and the calls after them left no note of what they relied on or that they were
//! approved. The trail stands in for both.

use super::Undo;
use super::errors::refusal;
use super::journal;
use super::later::{Exposure, Reader, Readers};
use super::part::{Origin, Part};
use super::planner::is_marked_undone;
use super::planner::row;
use super::preview::Previews;
use super::step::{self, FieldChange};
use aura_catalog::Risk;
use aura_engine::access::Access;
use aura_engine::builtin::BuiltinTool;
use aura_engine::history::Committed;
use aura_engine::history::next_writes;
use aura_engine::trail::Row;
use aura_engine::trail::redact::REDACTED;
use aura_store::codec::{Encoding, Stored};
use aura_store::{Range, layout, records};
use aura_types::value::{Record, Value, parse_object};
use aura_types::{CallId, Error, Id, ModelId, Name, Result, Slot, limits};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Journal {
    permissions: Vec<Permission>,
    risk: Risk,
    approver_permission: Option<Permission>,
    steps: Vec<Step>,
    undid: Option<CallId>,
}

impl Stored for Journal {
    const ENCODING: Encoding = Encoding::Postcard;
}

/// Its code, and whether it is a vault's.
type Permission = (Name, bool);

#[derive(Serialize, Deserialize)]
struct Step {
    model: ModelId,
    id: Id,
    next_slot: Slot,
    kind: Kind,
}

#[derive(Serialize, Deserialize)]
enum Kind {
    Created(#[serde(with = "records::nested")] Record),
    /// Each changed field, with its value before and after.
    Updated(Vec<(Slot, Value, Value)>),
    Deleted(#[serde(with = "records::nested")] Record),
}

pub fn is_journal(bytes: &[u8]) -> bool {
    bytes.first() == Some(&Journal::VERSION)
}

/// The journal of `call`, in today's form.
pub async fn journal(access: &Access<'_>, call: CallId, bytes: &[u8]) -> Result<journal::Journal> {
    let old = Journal::decode(bytes)?;
    let mut first = row(access, call).await?;
    let mut is_reversal = false;
    while first.tool_code() == Undo::CODE {
        let undone = first
            .arguments
            .get("call_id")
            .and_then(|id| id.as_str()?.parse().ok());
        first = row(
            access,
            undone.ok_or_else(|| Error::internal("the row of an undo names no call"))?,
        )
        .await?;
        is_reversal = !is_reversal;
    }
    let origin = Origin {
        tool: first.tool_code().into(),
        arguments: arguments(access, &first),
        user: first.user_id,
        email: first.user_email,
        time: first.time,
        risk: old.risk,
    };
    let steps = old
        .steps
        .into_iter()
        .map(|step| upgraded(call, step))
        .collect::<Result<_>>()?;
    let part = Part {
        origin,
        is_reversal,
        steps,
        arguments_in_record: Vec::new(),
    };
    Ok(journal::Journal {
        parts: vec![part],
        undid: old.undid,
        has_reliance: false,
        is_final: false,
        is_format_1: true,
    })
}

/// The call's arguments, as far as its row has them and they fit today's command.
fn arguments(access: &Access<'_>, row: &Row) -> Value {
    let mut known = Vec::new();
    for input in access
        .catalog()
        .tool(row.tool_code())
        .iter()
        .flat_map(|tool| &tool.inputs)
    {
        let given = row.arguments.get(input.code.as_str());
        if given.is_some_and(|json| json.to_string().contains(REDACTED)) {
            continue;
        }
        let members = given
            .map(|json| (input.code.to_string(), json.clone()))
            .into_iter()
            .collect();
        let mut faults = Vec::new();
        let parsed = parse_object(
            [input].into_iter(),
            &members,
            "",
            access.zone(),
            &mut faults,
        );
        let value = parsed.get(&input.code);
        if faults.is_empty() && !(value.is_empty() && input.default.is_some()) {
            known.push((input.code.clone(), value.clone()));
        }
    }
    Value::Object(known)
}

fn upgraded(
    call: CallId,
    Step {
        model,
        id,
        next_slot,
        kind,
    }: Step,
) -> Result<step::Step> {
    let mut version = 0;
    let mut changes = Vec::new();
    let kind = match kind {
        Kind::Created(record) => {
            version = record.version();
            for slot in (Slot::FIRST_DECLARED.0..next_slot.0).map(Slot) {
                if !record.get(slot).is_empty() {
                    changes.push(FieldChange::set(slot, Value::Empty, record.get(slot))?);
                }
            }
            step::Kind::Created(changes)
        }
        Kind::Updated(fields) => {
            for (slot, before, after) in fields {
                changes.push(FieldChange::set(slot, before, &after)?);
            }
            step::Kind::Updated(changes)
        }
        Kind::Deleted(record) => step::Kind::deleted(call, record),
    };
    Ok(step::Step {
        model,
        id,
        version,
        next_slot,
        approved_before: None,
        approved_after: None,
        kind,
    })
}

/// The later calls whose commands have a condition on what the call changed. It refuses if a later call was approved
/// on one of the same records.
pub async fn readers(
    access: &Access<'_>,
    call: CallId,
    journal: &journal::Journal,
    exposure: &Exposure,
    previews: &Previews,
) -> Result<Readers> {
    let mut range: Range = layout::audit(access.tenant()).all();
    range.resume_after(call.bytes());
    let mut readers = Readers::default();
    let mut examined = 0;
    while !range.is_empty() && examined < limits::EXAMINED_ROWS {
        let (writes, rows) = next_writes(access, &mut range, |_, _| true).await?;
        examined += rows;
        for Committed { row: other, .. } in writes {
            let changes_same_record = journal.steps().any(|step| {
                other
                    .changes
                    .iter()
                    .any(|change| change.id.parse() == Ok(step.id))
            });
            let is_approved = other.approval_id.is_some()
                && changes_same_record
                && other.tool_code() != Undo::CODE;
            let has_condition = exposure
                .commands
                .values()
                .flatten()
                .any(|tool| tool == other.tool_code());
            if !(is_approved || has_condition)
                || !stands_in_format_1(access, &other, previews).await?
            {
                continue;
            }
            if is_approved {
                return Err(refusal(
                    "a person has since approved a change to one of its records",
                ));
            }
            if let Some(journal) = other.journal {
                readers.add(Reader {
                    call: other.id,
                    journal,
                    is_surely_later: true,
                });
            }
        }
    }
    readers.is_incomplete |= !range.is_empty();
    Ok(readers)
}

/// Whether a call is of format 1 too, and has not been undone.
async fn stands_in_format_1(access: &Access<'_>, row: &Row, previews: &Previews) -> Result<bool> {
    let Some(blob) = &row.journal else {
        return Ok(false);
    };
    let is_undone = match previews.is_undone(row.id) {
        Some(is_undone) => is_undone,
        None => is_marked_undone(access, row.id).await?,
    };
    Ok(!is_undone && is_journal(&access.get_encrypted(blob).await?))
}
