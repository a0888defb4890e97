//! The audit trail: one row for each call, written before its answer leaves.

mod change;
mod query;
mod redact;
mod report;
mod screen;

pub(crate) use change::Change;
pub(crate) use query::query;
pub(crate) use redact::redact;
pub use report::Report;
pub(crate) use screen::{screen, screen_changes};

use crate::account::{Account, Caller};
use crate::catalog::ModelId;
use crate::store::codec::Stored;
use crate::store::limits::ITEM_BYTES;
use crate::store::{Backoff, Expect, Key, Transaction, layout};
use crate::value::Json;
use crate::{Aura, Error, Id, Result, TenantId, suggest};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Leaves room for an approval, which holds a row, to fit one item.
const ROW_BYTES: usize = ITEM_BYTES - 40 * 1024;
const MCP_PREFIX: &str = "mcp.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Row {
    pub id: Id,
    pub time: Timestamp,
    pub tenant_id: TenantId,
    pub user_id: Id,
    pub user_email: String,
    /// The id of the token, which is also that of the row of its sign-in.
    pub credential: Id,
    pub client: Option<String>,
    pub command_code: String,
    pub phase_reached: Phase,
    pub source: Source,
    pub success: bool,
    pub status: Status,
    pub arguments: Json,
    /// What a client says that it got. A witnessed row has `changes` and `returned_ids` instead.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub output: Json,
    pub changes: Vec<Change>,
    pub returned_ids: Vec<Id>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<Id>,
    pub error: Option<Error>,
    pub duration_ms: f64,
    /// The catalog's version and the tool's model, to screen the row by. It is stored, and never shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defined_by: Option<(u64, Option<ModelId>)>,
}

impl Stored for Row {}

/// The step of the pipeline at which a call ended. Calls over MCP all have `mcp_tool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    Resolve,
    Authorize,
    Validate,
    Plan,
    Gate,
    Commit,
    McpTool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    Witnessed,
    Reported,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    #[default]
    Executed,
    Held,
    Previewed,
    Replayed,
    Failed,
}

pub(crate) struct Actor<'a> {
    tenant: &'a TenantId,
    account: &'a Account,
    credential: Id,
    client: Option<&'a str>,
}

impl<'a> Actor<'a> {
    pub fn new(tenant: &'a TenantId, account: &'a Account, credential: Id, client: Option<&'a str>) -> Self {
        Self { tenant, account, credential, client }
    }

    pub fn of(caller: &'a Caller, client: Option<&'a str>) -> Self {
        Self::new(&caller.tenant, &caller.account, caller.credential, client)
    }
}

impl Row {
    pub fn new(id: Id, actor: Actor<'_>, code: &str) -> Self {
        Self {
            id,
            time: id.time(),
            tenant_id: actor.tenant.clone(),
            user_id: actor.account.id,
            user_email: actor.account.email.clone(),
            credential: actor.credential,
            client: actor.client.map(|client| suggest::shown(client).to_owned()),
            command_code: code.to_owned(),
            phase_reached: Phase::Commit,
            source: Source::Witnessed,
            success: true,
            status: Status::Executed,
            arguments: Json::Null,
            output: Json::Null,
            changes: Vec::new(),
            returned_ids: Vec::new(),
            approval_id: None,
            error: None,
            duration_ms: 0.0,
            defined_by: None,
        }
    }

    pub fn through_mcp(mut self) -> Self {
        self.command_code.insert_str(0, MCP_PREFIX);
        Self { phase_reached: Phase::McpTool, ..self }
    }

    pub fn failed(self, phase: Phase, error: Error) -> Self {
        let phase_reached = if self.phase_reached == Phase::McpTool { Phase::McpTool } else { phase };
        Self { phase_reached, success: false, status: Status::Failed, error: Some(error), ..self }
    }

    pub fn tool_code(&self) -> &str {
        self.command_code.strip_prefix(MCP_PREFIX).unwrap_or(&self.command_code)
    }

    pub fn write(&self, transaction: &mut Transaction) -> Result<()> {
        let body = self.encode()?;
        let body = if body.len() > ROW_BYTES { self.clone().fitted()?.encode()? } else { body };
        transaction.put_bytes(self.key(), Expect::Absent, body, None);
        Ok(())
    }

    /// The row with its largest values replaced by their sizes, as far as that is needed for it to fit an item.
    pub fn fitted(mut self) -> Result<Self> {
        for longest in [64 * 1024, 4 * 1024, 256, 0] {
            if self.encode()?.len() <= ROW_BYTES {
                break;
            }
            let cut = |json: &mut Json| {
                let bytes = json.to_string().len();
                if bytes > longest {
                    *json = format!("[{bytes} bytes, too large for the trail]").into();
                }
            };
            match &mut self.arguments {
                Json::Object(arguments) if longest > 256 => arguments.values_mut().for_each(cut),
                whole => cut(whole),
            }
            cut(&mut self.output);
            self.changes.iter_mut().flat_map(|change| change.values_mut()).for_each(cut);
            self.error
                .iter_mut()
                .for_each(|error| error.message.truncate(error.message.floor_char_boundary(longest.max(4096))));
        }
        Ok(self)
    }

    fn key(&self) -> Key {
        layout::audit(&self.tenant_id).key(self.id.bytes())
    }
}

/// Which row is stored under a call's id.
pub(crate) enum Recorded {
    This,
    Another,
}

/// Stores a row that goes with no other write.
pub(crate) async fn record(aura: &Aura, row: &Row) -> Result<Recorded> {
    let (mut backoff, failed) = (Backoff::new(), || Error::internal("the store did not take an audit row"));
    let store = async {
        for _ in 0..3 {
            let mut transaction = Transaction::default();
            row.write(&mut transaction)?;
            if transaction.lands(&*aura.store).await? {
                return Ok(Recorded::This);
            }
            match aura.reader().load::<Row>(row.key()).await? {
                Some((stored, _)) if stored.error == row.error => return Ok(Recorded::This),
                Some(_) => return Ok(Recorded::Another),
                None => backoff.wait().await?,
            }
        }
        Err(failed())
    };
    tokio::time::timeout(crate::limits::CALL_TIME / 2, store).await.map_err(|_| failed())?
}
