//! Step 3: whether the caller may run the tool. Only this step makes an [`Access`], which all data is behind.

use super::{Attempt, Call, Narrowing};
use crate::account::{Caller, password};
use crate::catalog::{Builtin, Catalog, Tool};
use crate::store::Reader;
use crate::value::expression::Scope;
use crate::{Aura, Code, Id, Result, TenantId};
use jiff::{Timestamp, tz::TimeZone};

/// Proof that `caller` may run `tool`, and the way to their tenant's data.
pub(crate) struct Access<'a> {
    pub aura: &'a Aura,
    pub call: &'a Call,
    /// The id of the call, and of its audit row.
    pub id: Id,
    pub caller: &'a Caller,
    pub tool: &'a Tool,
    pub reader: &'a Reader<'a>,
    /// Private, so that no other module can make one.
    attempt: Attempt<'a>,
}

pub(super) async fn authorize<'a>(attempt: Attempt<'a>, tool: &'a Tool, narrowing: &Narrowing) -> Result<Access<'a>> {
    let Attempt { aura, call, id, caller, reader, .. } = attempt;
    permit(caller, tool, narrowing)?;
    if tool.builtin().is_some_and(Builtin::decides) {
        let in_person = "A token cannot decide an approval. A person must, with `aura approvals` and their password.";
        let given = call.password.as_ref().ok_or_else(|| Code::Forbidden.because(in_person))?;
        if !password::matches(aura, &caller.tenant, &caller.account.email, Some(&caller.account), given).await? {
            return Err(Code::Forbidden.because("The password is wrong."));
        }
    }
    Ok(Access { aura, call, id, caller, tool, reader, attempt })
}

/// The test that both `tools/list` and a call apply.
pub(crate) fn permit(caller: &Caller, tool: &Tool, narrowing: &Narrowing) -> Result<()> {
    caller.require(&tool.code, &tool.permissions)?;
    let refusal = if tool.builtin().is_some_and(Builtin::is_for_instance_admin) && !caller.account.instance_admin {
        "is for the instance admin alone"
    } else if narrowing.read_only && tool.writes() {
        "writes, and this connection is read-only"
    } else if caller.credential.token.as_ref().is_some_and(|token| token.read_only) && tool.writes() {
        "writes, and this token is read-only"
    } else if !narrowing.covers_model(&caller.catalog, tool) {
        "is outside the models that this connection is limited to"
    } else {
        return Ok(());
    };
    Err(Code::Forbidden.because(format!("{} {refusal}.", tool.code)))
}

impl<'a> Access<'a> {
    pub fn tenant(&self) -> &'a TenantId {
        &self.caller.tenant
    }

    pub fn catalog(&self) -> &'a Catalog {
        &self.caller.catalog
    }

    pub fn zone(&self) -> &'a TimeZone {
        &self.catalog().settings.zone
    }

    /// One moment for the whole call.
    pub fn now(&self) -> Timestamp {
        self.id.time()
    }

    pub fn scope(&self) -> Scope<'a> {
        Scope::new(self.caller.id(), self.now(), self.zone())
    }

    pub(super) fn attempt(&self) -> Attempt<'a> {
        self.attempt
    }
}
