//! Step 4: whether the caller may run the tool. Only this step makes an [`Access`], which all data is behind.

use super::{Attempt, Call, Door, Narrowing, Options, options};
use crate::account::{Caller, password};
use crate::catalog::{Added, Builtin, Catalog, Model, Risk, Tool};
use crate::record::{self, View};
use crate::store::Reader;
use crate::value::expression::Scope;
use crate::{Aura, Code, Error, Id, Result, TenantId};
use jiff::{Timestamp, tz::TimeZone};
use std::borrow::Cow;
use std::sync::LazyLock;

static NO_OPTIONS: LazyLock<Options> = LazyLock::new(Options::default);

/// Proof that `caller` may run `tool`, and the way to their tenant's data.
pub(crate) struct Access<'a> {
    pub aura: &'a Aura,
    pub call: &'a Call,
    /// The id of the call, and of its audit row.
    pub id: Id,
    pub caller: &'a Caller,
    pub tool: &'a Tool,
    /// Empty until the arguments have been checked.
    pub options: &'a Options,
    pub reader: &'a Reader<'a>,
    /// Private, so that no other module can make one.
    attempt: Attempt<'a>,
}

pub(super) async fn authorize<'a>(attempt: Attempt<'a>, tool: &'a Tool, narrowing: &Narrowing) -> Result<Access<'a>> {
    let Attempt { aura, call, id, caller, reader, .. } = attempt;
    let access = Access { aura, call, id, caller, tool, options: &NO_OPTIONS, reader, attempt };
    if let Err(refusal) = permit(caller, tool, narrowing) {
        return Err(Box::pin(access.unless_hidden(refusal)).await);
    }
    Ok(access)
}

/// For what no token may ask for: the caller must be in the console, or give their password.
pub(super) async fn require_person(Access { aura, call, caller, tool, .. }: &Access<'_>) -> Result<()> {
    let builtin = tool.builtin().filter(|builtin| builtin.takes_person() && call.door != Door::Console);
    let refusal = match builtin {
        None => return Ok(()),
        Some(Builtin::CreateUser) => {
            "A token cannot choose a password, since that could approve calls. Invite the person, or use `aura users create`."
        }
        Some(_) => {
            "A token cannot decide an approval. A person must, in the console or with `aura approvals` and their password."
        }
    };
    let password = call.password.as_ref().ok_or_else(|| Code::Forbidden.because(refusal))?;
    Box::pin(password::confirm(aura, caller, password)).await
}

/// The test that both `tools/list` and a call apply.
fn permit(caller: &Caller, tool: &Tool, narrowing: &Narrowing) -> Result<()> {
    caller.require(&tool.code, &tool.permissions)?;
    let refusal = if tool.builtin().is_some_and(Builtin::is_for_instance_admin) && !caller.account.instance_admin {
        "is for the instance admin alone"
    } else if narrowing.read_only && tool.writes() {
        "writes, and this connection or `query_action` is read-only"
    } else if caller.credential.is_read_only() && tool.writes() {
        "writes, and this token is read-only"
    } else if !narrowing.covers_model(&caller.catalog, tool) {
        "is outside the models that this connection is limited to"
    } else {
        return Ok(());
    };
    Err(Code::Forbidden.because(format!("{} {refusal}.", tool.code)))
}

/// For lists of tools: the caller as they could run `tool`, in any one of their vaults if it needs one.
pub(crate) fn permit_somewhere<'c>(caller: &'c Caller, tool: &Tool, narrowing: &Narrowing) -> Result<Cow<'c, Caller>> {
    let mut needed = tool.permissions.iter().filter(|permission| permission.is_in_vault).peekable();
    let is_enough = |vault: &&Id| {
        caller.role_in(**vault).is_some_and(|role| needed.clone().all(|permission| role.holds(permission)))
    };
    let vault = caller.account.vaults.keys().find(is_enough).copied();
    let caller = caller.at(vault.filter(|_| needed.peek().is_some())).unwrap_or(Cow::Borrowed(caller));
    permit(&caller, tool, narrowing).map(|()| caller)
}

impl<'a> Access<'a> {
    /// The same call, with the caller's standing in another vault.
    pub fn as_member<'b>(&'b self, caller: &'b Caller) -> Access<'b> {
        Access { caller, attempt: Attempt { caller, ..self.attempt }, ..*self }
    }

    pub(super) fn with_options(self, options: &'a Options) -> Self {
        Self { options, ..self }
    }

    /// For a tool that reads whichever models it is asked to.
    pub fn permit_reading(&self, model: &Model) -> Result<()> {
        self.caller.require(format_args!("Reading {}", model.code), [&model.read_permission])?;
        let named = &self.call.narrowing.models;
        let is_outside = !named.is_empty() && !named.iter().any(|code| *code == model.code);
        if is_outside {
            Err(Code::Forbidden
                .because(format!("{} is outside the models that this connection is limited to.", model.code)))
        } else {
            Ok(())
        }
    }

    /// In a vault, a refusal comes after the target has been looked for. It must not tell that a hidden one exists.
    async fn unless_hidden(&self, refusal: Error) -> Error {
        if !self.tool.takes(Added::Target) {
            return refusal;
        }
        let target = options::unchecked(&self.call.arguments, Added::Target).and_then(|id| id.parse::<Id>().ok());
        let model =
            self.tool.model().and_then(|model| self.catalog().model(model).ok()).filter(|model| model.in_vault());
        let Some((model, id)) = model.zip(target) else { return refusal };
        match async { View::of(self, model)?.visible([id]).await }.await {
            Ok(found) if found.is_empty() || !self.caller.holds(&model.read_permission) => {
                record::not_found(model, "id")
            }
            Ok(_) => refusal,
            Err(error) => error,
        }
    }

    pub fn is_approved(&self) -> bool {
        self.attempt.is_approved
    }

    /// Whether a write of this risk is about to be held, or has been.
    pub fn involves_approval(&self, risk: Risk) -> bool {
        self.is_approved() || self.catalog().settings.holds(risk)
    }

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
        Scope::new(self.caller.id(), &self.caller.account.email, self.now(), self.zone())
    }

    pub(super) fn attempt(&self) -> Attempt<'a> {
        self.attempt
    }
}
