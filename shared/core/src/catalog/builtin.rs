//! Aura's own operations. They are tools like the declared ones, and pass the same pipeline.

use super::{Action, Permission, Risk, Tool, own};
use crate::limits;
use crate::value::{Kind, Param, Rule};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Builtin {
    GetApproval,
    ListApprovals,
    Approve,
    Reject,
    QueryAudit,
    CreateUser,
    SetRoles,
    DisableUser,
    EnableUser,
    ListUsers,
    CreateTenant,
    ListTenants,
    Apply,
    ListDefinitions,
}

impl Builtin {
    /// Administration is left out of `tools/list`.
    pub fn is_listed(self) -> bool {
        self == Self::GetApproval
    }

    /// Whether it decides an approval, which takes the person and not just their token.
    pub fn decides(self) -> bool {
        matches!(self, Self::Approve | Self::Reject)
    }

    pub fn is_for_instance_admin(self) -> bool {
        matches!(self, Self::CreateTenant | Self::ListTenants)
    }

    pub fn pages(self) -> bool {
        matches!(self, Self::ListApprovals | Self::QueryAudit | Self::ListUsers | Self::ListTenants)
    }
}

pub fn tools() -> &'static [Tool] {
    static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| [approvals(), audit(), accounts(), definitions()].concat());
    &TOOLS
}

fn tool(builtin: Builtin, code: &str, risk: Risk, needs: Option<Permission>, hint: &str, inputs: Vec<Param>) -> Tool {
    Tool { inputs, ..Tool::new(code, hint.into(), risk, needs.into_iter().collect(), Action::Builtin(builtin)) }
}

fn approvals() -> Vec<Tool> {
    use Builtin::*;
    let id = || Param::required("id", Kind::Id, "The approval's id.");
    let decision = || vec![id(), Param::optional("reason", Rule { max_length: Some(2000), ..Kind::String.into() }, "")];
    let all = Param::optional("all", Kind::Boolean, "Include those that are no longer pending.");
    let follow = "Check on a call that was held for approval. Once it is executed, this gives its result.";
    vec![
        tool(GetApproval, "get_approval", Risk::L0, None, follow, vec![id()]),
        tool(
            ListApprovals,
            "cmd:aura.approval.list",
            Risk::L0,
            None,
            "List the held calls that you made or may decide.",
            vec![all],
        ),
        tool(Approve, "cmd:aura.approval.approve", Risk::L1, None, "Run a held call.", decision()),
        tool(Reject, "cmd:aura.approval.reject", Risk::L1, None, "Turn down a held call.", decision()),
    ]
}

fn audit() -> Vec<Tool> {
    let filters = vec![
        Param::optional("command_code", Kind::String, "Such as mcp.cmd:customer.query."),
        Param::optional("user", Kind::String, "An account's id or email."),
        Param::optional("record", Kind::Id, "A record that the call named, changed or returned."),
        Param::optional("success", Kind::Boolean, ""),
        Param::optional("since", Kind::Datetime, ""),
        Param::optional("until", Kind::Datetime, ""),
    ];
    let hint = "Read the audit trail, newest first: your own calls, or all with aura.audit.read.";
    vec![tool(Builtin::QueryAudit, "cmd:aura.audit.query", Risk::L0, None, hint, filters)]
}

fn accounts() -> Vec<Tool> {
    use Builtin::*;
    let manage = || Some(own::USER_MANAGE);
    let email = || Param::required("email", Kind::Email, "");
    let roles = || Rule::list_of(Kind::String, 100);
    let (shortest, longest) = limits::PASSWORD_CHARS.into_inner();
    let password = Rule { min_length: Some(shortest), max_length: Some(longest), ..Kind::String.into() };
    let new_user =
        vec![email(), Param::required("password", password, "").sensitive(), Param::optional("roles", roles(), "")];
    let new_roles = vec![email(), Param::required("roles", roles(), "")];
    let name = vec![Param::required("name", Kind::String, "")];
    vec![
        tool(CreateUser, "cmd:aura.user.create", Risk::L3, manage(), "Create an account.", new_user),
        tool(
            SetRoles,
            "cmd:aura.user.set_roles",
            Risk::L1,
            manage(),
            "Replace an account's roles. Adding one is L3.",
            new_roles,
        ),
        tool(
            DisableUser,
            "cmd:aura.user.disable",
            Risk::L1,
            manage(),
            "Disable an account, and end its sign-ins.",
            vec![email()],
        ),
        tool(
            EnableUser,
            "cmd:aura.user.enable",
            Risk::L3,
            manage(),
            "Let a disabled account sign in again.",
            vec![email()],
        ),
        tool(ListUsers, "cmd:aura.user.list", Risk::L0, manage(), "List the tenant's accounts.", vec![]),
        tool(CreateTenant, "cmd:aura.tenant.create", Risk::L3, None, "Create a tenant, with you as its admin.", name),
        tool(ListTenants, "cmd:aura.tenant.list", Risk::L0, None, "List the instance's tenants.", vec![]),
    ]
}

fn definitions() -> Vec<Tool> {
    use Builtin::*;
    let manage = || Some(own::DEFINITION_MANAGE);
    let file = Kind::Object(vec![Param::required("path", Kind::String, ""), Param::optional("text", Kind::Text, "")]);
    // The release keeps the files, so the trail need not.
    let files = Param::required("files", Rule::list_of(file, 5000), "Every file of the app.").sensitive();
    let history = Param::optional("history", Kind::Boolean, "Include earlier and deleted versions.");
    vec![
        tool(
            Apply,
            "cmd:aura.definition.apply",
            Risk::L1,
            manage(),
            "Replace the tenant's app. A change is L3.",
            vec![files],
        ),
        tool(
            ListDefinitions,
            "cmd:aura.definition.list",
            Risk::L0,
            manage(),
            "List the definitions' versions.",
            vec![history],
        ),
    ]
}
