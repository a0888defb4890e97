//! Step 5: what the call would answer and write. Nothing is changed yet.

use super::{Access, Outcome, Output};
use crate::account::{tenants, users};
use crate::apply::{self, Migration};
use crate::audit::{self, Change, Status};
use crate::catalog::{Action, Builtin, Risk};
use crate::chore::Chore;
use crate::record::{self, sequence::Number};
use crate::store::Transaction;
use crate::value::Value;
use crate::{Error, Id, Result, approval, query};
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
    pub transaction: Transaction,
    /// Runs before the commit, and adds its last writes to it.
    pub migration: Option<Box<Migration>>,
    /// Run after the commit.
    pub chores: Vec<Chore>,
    pub numbers: Vec<Number>,
    pub basis: Vec<Basis>,
    pub changes: Vec<Change>,
    pub returned: Vec<Id>,
    pub approval: Option<Id>,
}

/// Something that a plan was worked out from. An approval holds only while none of them changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub name: String,
    pub version: u64,
}

impl Plan {
    pub fn answering(output: Output) -> Self {
        Self { output, ..Self::default() }
    }

    pub fn writing(outcome: Outcome) -> Self {
        Self { outcome: Some(outcome), ..Self::default() }
    }
}

pub(super) async fn plan(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let plan = match &access.tool.action {
        Action::Get(model) => query::get(access, *model, arguments).await,
        Action::List(model) => query::list(access, *model, arguments).await,
        Action::Query(named) => query::named(access, named, arguments).await,
        Action::Write(command) => record::run(access, command, arguments).await,
        Action::Builtin(builtin) => Box::pin(administer(access, *builtin, arguments)).await,
    }?;
    Ok(Plan { risk: plan.risk.max(access.tool.risk), ..plan })
}

async fn administer(access: &Access<'_>, builtin: Builtin, arguments: &Value) -> Result<Plan> {
    match builtin {
        Builtin::GetApproval => approval::get(access, arguments).await,
        Builtin::ListApprovals => approval::list(access, arguments).await,
        Builtin::Approve => approval::approve(access, arguments).await,
        Builtin::Reject => approval::reject(access, arguments).await,
        Builtin::QueryAudit => audit::query(access, arguments).await,
        Builtin::CreateUser => users::create(access, arguments).await,
        Builtin::SetRoles => users::set_roles(access, arguments).await,
        Builtin::DisableUser => users::disable(access, arguments).await,
        Builtin::EnableUser => users::enable(access, arguments).await,
        Builtin::ListUsers => users::list(access, arguments).await,
        Builtin::CreateTenant => tenants::create(access, arguments),
        Builtin::ListTenants => tenants::list(access, arguments).await,
        Builtin::Apply => apply::plan(access, arguments).await,
        Builtin::ListDefinitions => apply::list(access, arguments).await,
    }
}
