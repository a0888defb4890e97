//! Aura's own operations. They are tools like the declared ones, and pass the same pipeline.

use super::{Action, Permission, Risk, Tool, own};
use crate::limits;
use crate::value::{Kind, Param, Rule};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Builtin {
    Context,
    Discover,
    Describe,
    ExecuteAction,
    QueryAction,
    Search,
    FetchResource,
    GetApproval,
    ListApprovals,
    Approve,
    Reject,
    QueryAudit,
    AuditActivity,
    SealAudit,
    VerifyAudit,
    Undo,
    CreateToken,
    RevokeToken,
    ListTokens,
    CreateVault,
    RenameVault,
    SetMember,
    RemoveMember,
    ListVaults,
    ListClients,
    RevokeClient,
    ListRoles,
    ListTools,
    CreateUser,
    InviteUser,
    SetRoles,
    DisableUser,
    EnableUser,
    ListUsers,
    CreateTenant,
    ListTenants,
    SetSecret,
    ListSecrets,
    DescribeImport,
    CheckImport,
    Apply,
    Restore,
    ListDefinitions,
    ListReleases,
    ImportHistory,
    NoteImport,
    UndoAll,
}

impl Builtin {
    /// The navigation tools are always in `tools/list`, and administration never is.
    pub fn is_listed(self) -> bool {
        self.is_indirect()
            || matches!(
                self,
                Self::Context
                    | Self::Discover
                    | Self::Describe
                    | Self::Search
                    | Self::FetchResource
                    | Self::GetApproval
            )
    }

    /// Whether it only stands for the action that it names.
    pub fn is_indirect(self) -> bool {
        matches!(self, Self::ExecuteAction | Self::QueryAction)
    }

    /// Whether it decides an approval, which takes the person and not just their token.
    pub fn decides(self) -> bool {
        matches!(self, Self::Approve | Self::Reject)
    }

    /// Whether asking for it takes the person. Whoever creates an account knows its password, which can approve calls.
    pub fn takes_person(self) -> bool {
        self.decides() || self == Self::CreateUser
    }

    /// Whether it does its own committing, so that it cannot be previewed or held.
    pub fn is_immediate(self) -> bool {
        self.decides() || matches!(self, Self::SealAudit | Self::NoteImport | Self::UndoAll | Self::ExecuteAction)
    }

    /// Whether its result can be a credential, which no approver but its requester may get.
    pub fn is_personal(self) -> bool {
        matches!(self, Self::CreateToken | Self::InviteUser)
    }

    pub fn is_for_instance_admin(self) -> bool {
        matches!(self, Self::CreateTenant | Self::ListTenants)
    }

    pub fn pages(self) -> bool {
        matches!(
            self,
            Self::Discover
                | Self::ListApprovals
                | Self::QueryAudit
                | Self::ListUsers
                | Self::ListTenants
                | Self::ListReleases
        )
    }
}

pub fn tools() -> &'static [Tool] {
    static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
        [navigation(), approvals(), audit(), vaults(), accounts(), tokens(), secrets(), imports(), definitions()]
            .concat()
    });
    &TOOLS
}

fn tool(builtin: Builtin, code: &str, risk: Risk, needs: Option<Permission>, hint: &str, inputs: Vec<Param>) -> Tool {
    Tool { inputs, ..Tool::new(code, hint.into(), risk, needs.into_iter().collect(), Action::Builtin(builtin)) }
}

fn navigation() -> Vec<Tool> {
    use Builtin::*;
    let words = || Rule { max_length: Some(1000), ..Kind::String.into() };
    let action = || {
        Param::required("action_id", Kind::String, "A code from discover_capabilities, such as cmd:customer.create.")
    };
    let run = || {
        // Until they are known to be an action's, nothing tells which of them are sensitive.
        let part = |code, description| Param::optional(code, Kind::Json, description).sensitive();
        let merged = ["path_params", "query_params", "body"].map(|code| part(code, "Merged into arguments."));
        [action(), part("arguments", "As the action's input_schema says.")].into_iter().chain(merged).collect()
    };
    let discover = vec![
        Param::optional("query", words(), "What you want to do, in plain words."),
        Param::optional("include_forbidden", Kind::Boolean, "Also show the actions that you may not run, and why."),
    ];
    let search = vec![
        Param::required("query", words(), "Words that must all occur, or a phrase such as \"overdue tasks\"."),
        Param::optional("vault_id", Kind::Id, "Search this vault. Without it, search what is in no vault."),
        Param::optional("limit", Rule::integer(1, Some(50)), &format!("{} unless given.", limits::SEARCH_RESULTS)),
    ];
    let uri = vec![Param::required("uri", Kind::String, "aura://<model>/<id> or aura://vault/<id>.")];
    let context = "Start here: who you act for, their permissions and vaults, and today's date.";
    vec![
        tool(Context, "get_current_context", Risk::L0, None, context, vec![]),
        tool(
            Discover,
            "discover_capabilities",
            Risk::L0,
            None,
            "Find the action for a job, administration included.",
            discover,
        ),
        tool(
            Describe,
            "describe_capability",
            Risk::L0,
            None,
            "Get an action's arguments, risk and permissions.",
            vec![action()],
        ),
        tool(ExecuteAction, "execute_action", Risk::L2, None, "Run any action by its id.", run()),
        tool(QueryAction, "query_action", Risk::L0, None, "Run an action that only reads.", run()),
        tool(Search, "search", Risk::L0, None, "Find records of any kind by their words, best first.", search),
        tool(FetchResource, "fetch_resource", Risk::L0, None, "Read the record or vault at a URI.", uri),
    ]
}

fn vaults() -> Vec<Tool> {
    use Builtin::*;
    let manage = || Some(own::VAULT_MANAGE.in_vault(true));
    let (vault, email) = (|| Param::required("vault_id", Kind::Id, ""), || Param::required("email", Kind::Email, ""));
    let name = || Param::required("name", Rule { max_length: Some(200), ..Kind::String.into() }, "");
    let member = vec![vault(), email(), Param::required("role", Kind::String, "One of the app's roles for vaults.")];
    let share = "Share a vault: invite someone as a member, or change their role. Giving more access is L3.";
    vec![
        tool(
            CreateVault,
            "cmd:aura.vault.create",
            Risk::L1,
            Some(own::VAULT_CREATE),
            "Create a vault, a shared space that you manage.",
            vec![name()],
        ),
        tool(RenameVault, "cmd:aura.vault.rename", Risk::L1, manage(), "Rename a vault.", vec![vault(), name()]),
        tool(SetMember, "cmd:aura.vault.set_member", Risk::L1, manage(), share, member),
        tool(
            RemoveMember,
            "cmd:aura.vault.remove_member",
            Risk::L1,
            None,
            "Remove a member from a vault that you manage, or leave one.",
            vec![vault(), email()],
        ),
        tool(ListVaults, "cmd:aura.vault.list", Risk::L0, None, "List your vaults.", vec![]),
    ]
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
        Param::optional("token", Kind::String, "The name of an API token or a connected client."),
        Param::optional("success", Kind::Boolean, ""),
        Param::optional("mcp", Kind::Boolean, "Whether the call came over MCP."),
        Param::optional("page_view", Kind::Boolean, "Whether it was a read in the console."),
        Param::optional("since", Kind::Datetime, ""),
        Param::optional("until", Kind::Datetime, ""),
    ];
    let record = "The calls that changed this record and, with since, also those that named or returned it.";
    let exact = vec![Param::optional("record", Kind::Id, record), Param::optional("call", Kind::Id, "One call's id.")];
    let count = "Count the newest calls and refusals over time.";
    let hint = "Read the audit trail, newest first: your own calls, or all with aura.audit.read.";
    let expect = Param::optional("expect", Kind::String, "The hash of a seal that must be in the chain.");
    let verify = vec![expect];
    let after = Param::optional("after", Rule::list_of(Kind::Id, 1000), "In a dry run: calls to take as undone first.");
    let undo = vec![Param::required("call_id", Kind::Id, "The call to reverse."), after];
    let undo_all = vec![
        Param::required("token", Kind::String, "The name of an API token or a connected client."),
        Param::required("since", Kind::Datetime, ""),
        Param::optional("user", Kind::String, "Its owner's id or email, if that is not you."),
        Param::optional("dry_run", Kind::Boolean, "Show what would be undone, and change nothing."),
    ];
    let read = || Some(own::AUDIT_READ);
    vec![
        tool(Builtin::QueryAudit, "cmd:aura.audit.query", Risk::L0, None, hint, [filters.clone(), exact].concat()),
        tool(Builtin::AuditActivity, "cmd:aura.audit.activity", Risk::L0, None, count, filters),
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
        tool(
            Builtin::UndoAll,
            "cmd:aura.undo.all",
            Risk::L1,
            None,
            "Undo all that a token wrote since some time, last commit first.",
            undo_all,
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
    let client = vec![Param::required("id", Kind::Id, "")];
    vec![
        tool(CreateToken, "cmd:aura.token.create", Risk::L3, None, "Create an API token for your account.", new),
        tool(RevokeToken, "cmd:aura.token.revoke", Risk::L1, None, "Revoke one of your API tokens.", vec![name()]),
        tool(ListTokens, "cmd:aura.token.list", Risk::L0, None, "List your API tokens.", vec![]),
        tool(ListClients, "cmd:aura.client.list", Risk::L0, None, "List the clients that you have connected.", vec![]),
        tool(RevokeClient, "cmd:aura.client.revoke", Risk::L1, None, "Disconnect one of your clients.", client),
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
    let invited = vec![email(), Param::optional("roles", roles(), "")];
    let role = vec![Param::optional("role", Kind::String, "Without it, the tools that you can run.")];
    let new_roles = vec![email(), Param::required("roles", roles(), "")];
    let name = vec![Param::required("name", Kind::String, "")];
    vec![
        tool(
            CreateUser,
            "cmd:aura.user.create",
            Risk::L3,
            manage(),
            "Create an account with a password. Only a person can; an agent invites.",
            new_user,
        ),
        tool(InviteUser, "cmd:aura.user.invite", Risk::L3, manage(), "Invite someone to the tenant by email.", invited),
        tool(ListRoles, "cmd:aura.role.list", Risk::L0, None, "List the roles and their permissions.", vec![]),
        tool(ListTools, "cmd:aura.role.tools", Risk::L0, None, "List the tools that a role can run.", role),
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

fn secrets() -> Vec<Tool> {
    let manage = || Some(own::SECRET_MANAGE);
    let credential = Rule { max_length: Some(16 * 1024), ..Kind::String.into() };
    let set =
        vec![Param::required("service", Kind::String, ""), Param::required("credential", credential, "").sensitive()];
    vec![
        tool(Builtin::SetSecret, "cmd:aura.secret.set", Risk::L3, manage(), "Store a service's credential.", set),
        tool(
            Builtin::ListSecrets,
            "cmd:aura.secret.list",
            Risk::L0,
            manage(),
            "List the services, and which have a credential.",
            vec![],
        ),
    ]
}

fn imports() -> Vec<Tool> {
    let describe = vec![Param::required("model", Kind::String, "")];
    let rows = Param::required("rows", Rule::list_of(Kind::Json, limits::BATCH_CALLS), "The arguments of each call.");
    let check = vec![Param::required("action_id", Kind::String, ""), rows.sensitive()];
    let text = |most| Rule { max_length: Some(most), ..Kind::String.into() };
    let name = Param::required("name", Kind::String, "The vault and the file's name, in any fixed form.");
    let action = Param::required("action_id", Kind::String, "");
    let note = vec![
        action.clone(),
        name.clone(),
        Param::required("digest", text(64), "Of the file's content."),
        Param::required("label", text(limits::IMPORT_LABEL_CHARS), "What its rows' idempotency keys are made from."),
        Param::required("rows", Rule::integer(0, None), ""),
        Param::optional("taken", Rule::integer(0, None), "The rows that were imported or held, once it has ended."),
        Param::required("held", Rule::integer(0, None), "The rows that wait for approval."),
    ];
    vec![
        tool(
            Builtin::ImportHistory,
            "cmd:aura.import.history",
            Risk::L0,
            None,
            "Get your earlier imports of files of one name.",
            vec![action, name],
        ),
        tool(Builtin::NoteImport, "cmd:aura.import.note", Risk::L1, None, "Note how far an import has come.", note),
        tool(
            Builtin::DescribeImport,
            "cmd:aura.import.describe",
            Risk::L0,
            None,
            "Get the columns for importing or exporting a file.",
            describe,
        ),
        tool(
            Builtin::CheckImport,
            "cmd:aura.import.check",
            Risk::L0,
            None,
            "Check the rows of a file before importing it.",
            check,
        ),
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
