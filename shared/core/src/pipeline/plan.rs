//! Step 6: what the call would answer and write. Nothing is changed yet.

use super::{Access, Outcome, Output};
use crate::account::{api_tokens, roles, tenants, users, vaults};
use crate::apply::{self, Migration};
use crate::audit::{self, Change, Mention, Row, Status};
use crate::catalog::{Action, Builtin, Permission, Risk};
use crate::chore::Chore;
use crate::outbound::Letter;
use crate::record::{self, Written, sequence::Number};
use crate::service::{self, Deposit, Dispatch};
use crate::store::{Key, Transaction, blob::Blob, codec};
use crate::undo::{self, Queue};
use crate::value::Value;
use crate::{Error, Id, Result, approval, import, navigation, oauth, query};
use serde::{Deserialize, Serialize};

#[derive(Default)]
pub(crate) struct Plan {
    pub output: Output,
    /// A write's result. The gate turns it into `output` if the write goes ahead.
    pub outcome: Option<Outcome>,
    /// The answer, if it is a failure that is committed all the same.
    pub failure: Option<Error>,
    pub status: Status,
    pub risk: Risk,
    pub approver_permission: Option<Permission>,
    /// What it does in plain words, for whoever previews or approves it.
    pub summary: Vec<String>,
    /// The calls since the one that it undoes which may depend on that one. A person must look at them.
    pub later_calls: Vec<Mention>,
    pub written: Written,
    pub undid: Option<Id>,
    /// Where what it takes to undo the call is kept.
    pub journal: Option<Blob>,
    pub transaction: Transaction,
    /// Runs before the commit, and adds its last writes to it.
    pub migration: Option<Box<Migration>>,
    /// Calls of their own, which are made before the commit. Their report takes the place of `output`.
    pub undos: Option<Box<Queue>>,
    /// Goes into the safe before the commit, which names it.
    pub deposit: Option<Box<Deposit>>,
    /// A request to a service, whose answer takes the place of `output`.
    pub dispatch: Option<Box<Dispatch>>,
    /// Run after the commit.
    pub chores: Vec<Chore>,
    /// Sent after the commit.
    pub letter: Option<Letter>,
    /// Where its `idempotency_key` is stored.
    pub remembered: Option<Key>,
    pub numbers: Vec<Number>,
    pub basis: Vec<Basis>,
    pub changes: Vec<Change>,
    pub returned: Vec<Id>,
    pub approval: Option<Id>,
    /// The vault that it is about, if the call is not in that vault yet.
    pub vault: Option<Id>,
    /// The row of the held call that this one approves.
    pub approved: Option<Box<Row>>,
}

/// Something that a plan was worked out from. An approval holds only while none of them changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub name: String,
    pub version: u64,
}

impl Basis {
    /// For something that has no version of its own.
    pub fn digest(name: String, content: &impl Serialize) -> Result<Self> {
        Ok(Self { name, version: codec::fingerprint(content)? })
    }
}

impl Plan {
    /// Whether carrying it out takes more than one commit.
    pub fn lingers(&self) -> bool {
        self.migration.is_some()
            || self.undos.is_some()
            || self.deposit.is_some()
            || self.dispatch.is_some()
            || self.letter.is_some()
            || !self.chores.is_empty()
    }

    pub fn answering(output: Output) -> Self {
        Self { output, ..Self::default() }
    }

    pub fn writing(outcome: Outcome) -> Self {
        Self { outcome: Some(outcome), ..Self::default() }
    }
}

pub(super) async fn plan(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    // All but the smallest are boxed, since a call's future is as large as its largest branch, and is moved whole.
    let plan = match &access.tool.action {
        Action::Get(model) => query::get(access, *model, access.options.target).await,
        Action::List(model) => Box::pin(query::list(access, *model)).await,
        Action::Query(named) => Box::pin(query::named(access, named, arguments)).await,
        Action::Write(command) => Box::pin(record::run(access, command, arguments)).await,
        Action::Http(http) => Box::pin(service::plan(access, http, arguments)).await,
        Action::Builtin(builtin) => Box::pin(administer(access, *builtin, arguments)).await,
    }?;
    let mut plan = Plan { risk: plan.risk.max(access.tool.risk), ..plan };
    if let Action::Write(command) = &access.tool.action {
        undo::keep(access, command, arguments, &mut plan)?;
    }
    Ok(plan)
}

async fn administer(access: &Access<'_>, builtin: Builtin, arguments: &Value) -> Result<Plan> {
    match builtin {
        Builtin::Context => navigation::context(access).await,
        Builtin::Discover => navigation::discover(access, arguments),
        Builtin::Describe => navigation::describe(access, arguments),
        // Had these made sense, they would have become a call of their action.
        Builtin::ExecuteAction | Builtin::QueryAction => {
            navigation::unwrap(access.catalog(), &access.call.arguments).map(|_| Plan::default())
        }
        Builtin::Search => query::search(access, arguments).await,
        Builtin::FetchResource => navigation::fetch(access, arguments).await,
        Builtin::CreateVault => vaults::create(access, arguments).await,
        Builtin::RenameVault => vaults::rename(access, arguments).await,
        Builtin::SetMember | Builtin::RemoveMember => vaults::set_member(access, arguments).await,
        Builtin::ListVaults => vaults::list(access).await,
        Builtin::GetApproval => approval::get(access, arguments).await,
        Builtin::ListApprovals => approval::list(access, arguments).await,
        Builtin::Approve => approval::approve(access, arguments).await,
        Builtin::Reject => approval::reject(access, arguments).await,
        Builtin::QueryAudit => audit::query(access, arguments).await,
        Builtin::AuditActivity => audit::activity(access, arguments).await,
        Builtin::SealAudit => audit::seal_now(access).await,
        Builtin::VerifyAudit => audit::verify(access, arguments).await,
        Builtin::Undo => undo::plan(access, arguments).await,
        Builtin::UndoAll => undo::plan_all(access, arguments).await,
        Builtin::CreateToken => api_tokens::create(access, arguments).await,
        Builtin::RevokeToken => api_tokens::revoke(access, arguments).await,
        Builtin::ListTokens => api_tokens::list(access).await,
        Builtin::Restore => apply::restore(access, arguments).await,
        Builtin::ListReleases => apply::releases(access).await,
        Builtin::CreateUser => users::create(access, arguments).await,
        Builtin::InviteUser => users::invite(access, arguments).await,
        Builtin::ListRoles => roles::list(access),
        Builtin::ListTools => roles::tools(access, arguments),
        Builtin::ListClients => oauth::list(access),
        Builtin::RevokeClient => oauth::revoke(access, arguments).await,
        Builtin::SetRoles => users::set_roles(access, arguments).await,
        Builtin::DisableUser => users::disable(access, arguments).await,
        Builtin::EnableUser => users::enable(access, arguments).await,
        Builtin::ListUsers => users::list(access).await,
        Builtin::CreateTenant => tenants::create(access, arguments).await,
        Builtin::ListTenants => tenants::list(access).await,
        Builtin::SetSecret => service::set_secret(access, arguments).await,
        Builtin::ListSecrets => service::list_secrets(access).await,
        Builtin::DescribeImport => import::describe(access, arguments),
        Builtin::CheckImport => import::check(access, arguments).await,
        Builtin::ImportHistory => import::history(access, arguments).await,
        Builtin::NoteImport => import::note(access, arguments).await,
        Builtin::Apply => apply::plan(access, arguments).await,
        Builtin::ListDefinitions => apply::list(access, arguments).await,
    }
}
