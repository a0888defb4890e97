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
    SealAudit,
    VerifyAudit,
    Undo,
    CreateToken,
    RevokeToken,
    ListTokens,
    CreateUser,
    SetRoles,
    DisableUser,
    EnableUser,
    ListUsers,
    CreateTenant,
    ListTenants,
    Apply,
    Restore,
    ListDefinitions,
    ListReleases,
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

    /// Whether it does its own committing, so that it cannot be previewed or held.
    pub fn is_immediate(self) -> bool {
        self.decides() || self == Self::SealAudit
    }

    /// Whether its result is a credential of its requester's, which no other approver may get.
    pub fn is_personal(self) -> bool {
        self == Self::CreateToken
    }

    pub fn is_for_instance_admin(self) -> bool {
        matches!(self, Self::CreateTenant | Self::ListTenants)
    }

    pub fn pages(self) -> bool {
        matches!(
            self,
            Self::ListApprovals | Self::QueryAudit | Self::ListUsers | Self::ListTenants | Self::ListReleases
        )
    }
}

pub fn tools() -> &'static [Tool] {
    static TOOLS: LazyLock<Vec<Tool>> =
        LazyLock::new(|| [approvals(), audit(), accounts(), tokens(), definitions()].concat());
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
        Param::optional("user", Kind::String, "An account's id or email, or me."),
        Param::optional(
            "record",
            Kind::Id,
            "The calls that changed this record and, with since, also those that named or returned it.",
        ),
        Param::optional("token", Kind::String, "An API token's name."),
        Param::optional("success", Kind::Boolean, ""),
        Param::optional("since", Kind::Datetime, ""),
        Param::optional("until", Kind::Datetime, ""),
    ];
    let hint = "Read the audit trail, newest first: your own calls, or all with aura.audit.read.";
    let expect = Param::optional("expect", Kind::String, "The hash of a seal that must be in the chain.");
    let verify = vec![expect, Param::optional("cursor", Kind::String, "")];
    let after = Param::optional("after", Rule::list_of(Kind::Id, 1000), "In a dry run: calls to take as undone first.");
    let undo = vec![Param::required("call_id", Kind::Id, "The call to reverse."), after];
    let read = || Some(own::AUDIT_READ);
    vec![
        tool(Builtin::QueryAudit, "cmd:aura.audit.query", Risk::L0, None, hint, filters),
        tool(Builtin::SealAudit, "cmd:aura.audit.seal", Risk::L1, read(), "Seal the audit trail now.", vec![]),
        tool(
            Builtin::VerifyAudit,
            "cmd:aura.audit.verify",
            Risk::L0,
            read(),
            "Prove that the audit trail is unchanged.",
            verify,
        ),
        tool(
            Builtin::Undo,
            "cmd:aura.undo",
            Risk::L1,
            None,
            "Undo a call, with its permissions and at its risk level.",
            undo,
        ),
    ]
}

fn tokens() -> Vec<Tool> {
    use Builtin::*;
    let name = || Param::required("name", Rule { max_length: Some(64), ..Kind::String.into() }, "");
    let new = vec![
        name(),
        Param::optional("read_only", Kind::Boolean, ""),
        Param::optional("max_writes", Rule::integer(1, None), "In any one hour."),
        Param::optional(
            "expires_in_days",
            Rule::integer(1, Some(3650)),
            &format!("{} unless given.", limits::API_TOKEN_DAYS),
        ),
    ];
    vec![
        tool(CreateToken, "cmd:aura.token.create", Risk::L3, None, "Create an API token for your account.", new),
        tool(RevokeToken, "cmd:aura.token.revoke", Risk::L1, None, "Revoke one of your API tokens.", vec![name()]),
        tool(ListTokens, "cmd:aura.token.list", Risk::L0, None, "List your API tokens.", vec![]),
    ]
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
    let version = vec![Param::required("version", Rule::integer(1, None), "")];
    let history = Param::optional("history", Kind::Boolean, "Include earlier and deleted versions.");
    vec![
        tool(
            Restore,
            "cmd:aura.definition.restore",
            Risk::L1,
            manage(),
            "Apply an earlier version of the app again. A change is L3.",
            version,
        ),
        tool(
            ListReleases,
            "cmd:aura.definition.releases",
            Risk::L0,
            manage(),
            "List the app's versions, newest first.",
            vec![],
        ),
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
