//! The audit trail: one row for each call, written before its answer leaves.

mod activity;
mod change;
mod filter;
mod history;
mod mention;
mod packed;
mod query;
mod redact;
mod report;
mod run;
mod screen;
mod seal;
mod shorten;
mod signed;
mod verify;
mod writes;

pub(crate) use activity::activity;
pub(crate) use change::{Change, Verb};
pub(crate) use filter::Filter;
pub(crate) use mention::{Mention, readable};
pub(crate) use query::query;
pub(crate) use redact::{REDACTED, by_name as redact_by_name, redact};
pub use report::Report;
pub(crate) use run::CurrentRun;
pub(crate) use screen::{Screened, screen, screen_planned};
pub(crate) use seal::{LONGEST_CALL, seal_now};
pub(crate) use signed::key_fits_oldest_rows;
pub(crate) use verify::verify;
pub(crate) use writes::{Committed, next_writes};

use crate::account::{Account, Caller};
use crate::catalog::ModelId;
use crate::pipeline::Plan;
use crate::store::codec::Stored;
use crate::store::limits::ITEM_BYTES;
use crate::store::{Backoff, Expect, Item, Key, Reader, Transaction, blob::Blob, layout};
use crate::value::Json;
use crate::{Aura, Error, Id, Name, Result, TenantId, suggest};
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
    /// Its name, if it is an API token or a connected client's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<Name>,
    pub client: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vault_id: Option<Id>,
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
    /// The call whose request to a service this row tells the outcome of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome_of: Option<Id>,
    pub error: Option<Error>,
    pub duration_ms: f64,
    /// The catalog's version and the tool's model, to screen the row by. It is stored, and never shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defined_by: Option<(u64, Option<ModelId>)>,
    /// Whether it changed records within the time that undo allows. It is worked out for a reader, and never stored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undoable: bool,
    /// Whether it is a read in the console that succeeded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub page_view: bool,
    /// Whether a person made it in the console. `client` cannot tell, as anyone can send any name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_console: bool,
    /// What undoing the call needs. It is not shown either.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub journal: Option<Blob>,
}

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
    /// An apply that has more records to go through.
    Unfinished,
    /// A write that is about to leave for a service.
    Sending,
    Failed,
}

pub(crate) struct Actor<'a> {
    tenant: &'a TenantId,
    account: &'a Account,
    credential: Id,
    token: Option<&'a Name>,
    client: Option<&'a str>,
}

impl<'a> Actor<'a> {
    pub fn new(tenant: &'a TenantId, account: &'a Account, credential: Id, client: Option<&'a str>) -> Self {
        Self { tenant, account, credential, token: None, client }
    }

    pub fn of(caller: &'a Caller, client: Option<&'a str>) -> Self {
        let token = caller.credential.name();
        Self { token, ..Self::new(&caller.tenant, &caller.account, caller.credential.id(), client) }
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
            outcome_of: None,
            error: None,
            duration_ms: 0.0,
            defined_by: None,
            vault_id: None,
            undoable: false,
            page_view: false,
            in_console: false,
            journal: None,
            token: actor.token.cloned(),
        }
    }

    pub fn through_mcp(mut self) -> Self {
        self.command_code.insert_str(0, MCP_PREFIX);
        Self { phase_reached: Phase::McpTool, ..self }
    }

    pub fn failed(self, phase: Phase, error: Error) -> Self {
        let phase_reached = if self.phase_reached == Phase::McpTool { Phase::McpTool } else { phase };
        Self { phase_reached, page_view: false, success: false, status: Status::Failed, error: Some(error), ..self }
    }

    pub fn tool_code(&self) -> &str {
        tool_code(&self.command_code)
    }

    /// Takes from a plan what it did.
    pub fn of(self, plan: &mut Plan) -> Self {
        let (changes, returned_ids) = (std::mem::take(&mut plan.changes), std::mem::take(&mut plan.returned));
        Self {
            status: plan.status,
            changes,
            returned_ids,
            approval_id: plan.approval,
            journal: plan.journal.take(),
            vault_id: plan.vault.or(self.vault_id),
            ..self
        }
    }

    /// Call it just before the commit: seals go by the time that this stamps on the row.
    pub fn write(&self, aura: &Aura, transaction: &mut Transaction) -> Result<()> {
        let sign = |row: &Self| signed::sign(aura, row);
        let mut body = sign(self)?;
        if body.len() > crate::limits::SHORT_PART_BYTES && self.changes_nothing() {
            body = sign(&self.clone().shortened().fitted()?)?;
        } else if body.len() > ROW_BYTES {
            body = sign(&self.clone().fitted()?)?;
        }
        transaction.put_bytes(Self::key(&self.tenant_id, self.id), Expect::Absent, body, None);
        Ok(())
    }

    pub async fn load(aura: &Aura, reader: &Reader<'_>, tenant: &TenantId, id: Id) -> Result<Option<Self>> {
        let open =
            |item: Item| signed::open(&aura.keyring(), tenant, id.bytes(), &item.body).ok_or_else(|| tampered(id));
        reader.item(Self::key(tenant, id)).await?.map(open).transpose()
    }

    /// The row with its largest values replaced by their sizes, as far as that is needed for it to fit an item.
    pub fn fitted(mut self) -> Result<Self> {
        for longest in [64 * 1024, 4 * 1024, 256, 0] {
            if self.encode()?.len() <= ROW_BYTES {
                break;
            }
            let cut = |json: &mut Json| shorten::cut(json, longest);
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

    fn key(tenant: &TenantId, id: Id) -> Key {
        layout::audit(tenant).key(id.bytes())
    }
}

fn tampered(row: Id) -> Error {
    crate::Code::Conflict.because(format!("The audit row {row} has been tampered with."))
}

fn tool_code(command_code: &str) -> &str {
    command_code.strip_prefix(MCP_PREFIX).unwrap_or(command_code)
}

/// Which row is stored under a call's id.
pub(crate) enum Recorded {
    This,
    Another,
}

/// Stores a row that goes with no other write.
pub(crate) async fn record(aura: &Aura, row: &Row) -> Result<Recorded> {
    record_with(aura, row, |_| Ok(())).await
}

/// The same, with the writes that `also` adds. They expect nothing.
pub(crate) async fn record_with(
    aura: &Aura,
    row: &Row,
    also: impl Fn(&mut Transaction) -> Result<()>,
) -> Result<Recorded> {
    let (mut backoff, failed) = (Backoff::new(), || Error::internal("the store did not take an audit row"));
    let store = async {
        for _ in 0..3 {
            let mut transaction = Transaction::default();
            also(&mut transaction)?;
            row.write(aura, &mut transaction)?;
            if transaction.lands(&*aura.store).await? {
                return Ok(Recorded::This);
            }
            match Row::load(aura, &aura.reader(), &row.tenant_id, row.id).await? {
                Some(stored) if stored.error == row.error => return Ok(Recorded::This),
                Some(_) => return Ok(Recorded::Another),
                None => backoff.wait().await?,
            }
        }
        Err(failed())
    };
    tokio::time::timeout(crate::limits::CALL_TIME / 2, store).await.map_err(|_| failed())?
}
