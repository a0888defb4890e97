//! `cmd:aura.undo`.

use super::planner::{self, PlannedUndo};
use super::preview::Previews;
use aura_catalog::{Disclosure, Risk};
use aura_engine::access::{Access, Attempt};
use aura_engine::builtin::{BuiltinTool, Locate, Planned};
use aura_engine::identity::Caller;
use aura_engine::locate::unchecked;
use aura_engine::trail::Row;
use aura_types::{CallId, Error, Permission, Result, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Undo a call, with its permissions and at its risk level.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Undo {
    /// The call to reverse.
    pub call_id: CallId,
    /// In a dry run: calls to take as undone first.
    #[schemars(length(max = limits::PREVIEWED_UNDOS))]
    pub after: Option<Vec<CallId>>,
}

impl BuiltinTool for Undo {
    const CODE: &'static str = "cmd:aura.undo";
    const RISK: Risk = Risk::L1;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Arguments;
    const LOCATE: Option<Locate> = Some(|attempt| Box::pin(locate(attempt)));
    type Answer = Undone;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let mut previews = Previews::default();
        for earlier in self.after.unwrap_or_default() {
            if !access.options().dry_run {
                return Err(Error::invalid("`after` is only for a dry run."));
            }
            previews.add(access, earlier).await?;
        }
        let PlannedUndo { proposal, row, .. } =
            planner::undo(access, self.call_id, &mut previews).await?;
        let undone = UndoneCall {
            call_id: row.id,
            tool: row.tool_code().to_owned(),
        };
        Planned::write(
            format!("Undid the call {}.", row.id),
            &Undone { undone },
            proposal,
        )
    }
}

/// An undo is in the vault of the call that it undoes.
async fn locate(attempt: Attempt<'_>) -> Result<Option<Caller>> {
    let Some(Ok(call)) = unchecked(&attempt.call.arguments, "call_id").map(str::parse) else {
        return Ok(None);
    };
    let row = Row::load(
        attempt.instance,
        attempt.reader,
        &attempt.caller.tenant,
        call,
    )
    .await?;
    Ok(row.and_then(|row| attempt.caller.within(row.vault_id?)))
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Undone {
    pub undone: UndoneCall,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct UndoneCall {
    pub call_id: CallId,
    pub tool: String,
}
