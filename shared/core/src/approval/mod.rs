//! Calls that wait for a person. An approval has the id of the call that it holds.

mod decide;
mod read;

pub use decide::{approve, reject};
pub use read::{Fate, fate, get, list, replay};

use crate::account::Caller;
use crate::audit::{self, Row};
use crate::catalog::{Action, Catalog, Permission, Risk, Tool, own};
use crate::pipeline::{Access, Basis, Output, Plan};
use crate::store::blob::Blob;
use crate::store::codec::{self, Stored};
use crate::store::{Expect, Stamp, Transaction, layout};
use crate::{Code, Error, Id, Result, limits};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Approval {
    /// Who asked for what, with the changes that it would make.
    request: Row,
    /// The requester's, when they asked.
    generation: u32,
    /// The arguments in full, encrypted.
    arguments: Blob,
    risk: Risk,
    approver_permission: Option<Permission>,
    definition: String,
    basis: Vec<Basis>,
    decision: Option<Decision>,
}

impl Stored for Approval {}

#[derive(Serialize, Deserialize)]
struct Decision {
    by: String,
    at: Timestamp,
    reason: Option<String>,
    verdict: Verdict,
}

#[derive(Serialize, Deserialize)]
enum Verdict {
    /// With the id of the call that ran, and its encrypted outcome.
    Executed(Id, Blob),
    Rejected,
    Failed(Error),
}

/// Stores a planned call in place of running it.
pub fn hold(access: &Access<'_>, request: Row, planned: Plan) -> Result<Plan> {
    let mut transaction = Transaction::default();
    let arguments =
        access.seal(&mut transaction, access.call.arguments.to_string().as_bytes(), limits::APPROVAL_KEPT)?;
    let approval = Approval {
        request: Row { changes: planned.changes, ..request }.fitted()?,
        generation: access.caller.account.generation,
        arguments,
        risk: planned.risk,
        approver_permission: planned.approver_permission,
        definition: fingerprint(access.catalog(), access.tool)?,
        basis: planned.basis,
        decision: None,
    };
    approval.write(&mut transaction, Expect::Absent)?;
    Ok(Plan {
        transaction,
        status: audit::Status::Held,
        approval: Some(access.id),
        ..Plan::answering(approval.waiting(access)?)
    })
}

/// The answer to approving `approval`, whose call ran as `call`.
pub fn executed(approval: Id, call: Id, result: Output) -> Result<Output> {
    let output = Output::new(format!("Approved. {}", result.summary)).with("status", "executed")?;
    Ok(output.with("id", &approval)?.with_raw("result", result.close(Some(call)).as_bytes()))
}

impl Approval {
    fn id(&self) -> Id {
        self.request.id
    }

    fn expires_at(&self) -> Timestamp {
        self.request.time + limits::APPROVAL_LIFE
    }

    fn status(&self, now: Timestamp) -> &'static str {
        match self.decision.as_ref().map(|decision| &decision.verdict) {
            Some(Verdict::Executed(..)) => "executed",
            Some(Verdict::Rejected) => "rejected",
            Some(Verdict::Failed(_)) => "failed",
            None if self.is_pending(now) => "pending",
            None => "expired",
        }
    }

    fn error(&self) -> Option<&Error> {
        if let Verdict::Failed(error) = &self.decision.as_ref()?.verdict { Some(error) } else { None }
    }

    fn is_pending(&self, now: Timestamp) -> bool {
        self.decision.is_none() && now < self.expires_at()
    }

    fn is_from(&self, caller: &Caller) -> bool {
        self.request.user_id == caller.id()
    }

    fn is_visible_to(&self, caller: &Caller) -> bool {
        let decides = |member: &Caller| {
            [false, true].iter().any(|in_vault| member.holds(&own::APPROVAL_DECIDE.in_vault(*in_vault)))
        };
        self.is_from(caller) || caller.at(self.request.vault_id).is_some_and(|member| decides(&member))
    }

    fn require_approver(&self, caller: &Caller, what: &str) -> Result<()> {
        caller.at(self.request.vault_id).as_deref().unwrap_or(caller).require(what, &self.approver_permission)
    }

    /// The approval that `id` names, if the caller made it or decides such things.
    async fn load(access: &Access<'_>, id: Id) -> Result<(Self, Stamp)> {
        let found = access.reader.load::<Self>(layout::approvals(access.tenant()).key(id.bytes())).await?;
        let is_kept = |approval: &Self| access.now() < approval.request.time + limits::APPROVAL_KEPT;
        let found = found.filter(|(approval, _)| is_kept(approval) && approval.is_visible_to(access.caller));
        found.ok_or_else(|| Code::NotFound.because("No approval that you can see has this id."))
    }

    fn write(&self, transaction: &mut Transaction, expect: Expect) -> Result<()> {
        let key = layout::approvals(&self.request.tenant_id).key(self.id().bytes());
        transaction.put_until(key, expect, self, self.request.time + limits::APPROVAL_KEPT).map(drop)
    }

    fn url(&self, access: &Access<'_>) -> String {
        format!("{}/console/approvals/{}", access.call.base_url, self.id())
    }

    /// The answer to the held call.
    fn waiting(&self, access: &Access<'_>) -> Result<Output> {
        let (url, who) = (self.url(access), if self.risk == Risk::L4 { "Someone other than you" } else { "A person" });
        let mut output = Output::new(format!(
            "Nothing has changed yet. {who} must approve this call at {url}. Follow it with get_approval."
        ));
        output.held = Some(self.id());
        let approval =
            serde_json::json!({ "id": self.id(), "url": url, "risk": self.risk, "expires_at": self.expires_at() });
        output.with("status", "approval_required")?.with("approval", &approval)
    }
}

/// Changes whenever the tool's definition does, the fields of a model that it writes, or its service.
fn fingerprint(catalog: &Catalog, tool: &Tool) -> Result<String> {
    let effects = if let Action::Write(command) = &tool.action { command.effects.as_slice() } else { &[] };
    let models = tool.model().into_iter().chain(effects.iter().map(|effect| effect.model));
    let fields: Vec<_> = models.map(|id| catalog.model(id).map(|model| &model.fields)).collect::<Result<_>>()?;
    let service = tool.http().map(|http| catalog.service(&http.service)).transpose()?;
    Ok(blake3::hash(&codec::packed(&(tool, fields, service))?).to_string())
}
