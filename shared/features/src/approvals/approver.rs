//! Who may approve a held call. A change that someone may not see is not theirs to approve.

use super::stored::Approval;
use aura_catalog::{Action, Tool};
use aura_engine::access::Access;
use aura_engine::history::{Screened, screen_planned};
use aura_engine::identity::Caller;
use aura_engine::plan::Proposal;
use aura_types::{Code, Result, json};

impl Approval {
    /// The rules that do not depend on what the call would do.
    pub(super) fn require_standing(&self, access: &Access<'_>) -> Result<()> {
        let is_own = self.is_from(access.caller());
        if self.risk.needs_another_approver() && is_own {
            return Err(Code::Forbidden
                .because("This call is L4, so someone other than its requester must approve it."));
        }
        let is_personal = self
            .tool(access)
            .is_some_and(|tool| tool.traits().is_personal);
        if is_personal && !is_own {
            return Err(Code::Forbidden.because(
                "Only its requester can approve this call, since the approver gets the credential.",
            ));
        }
        self.require_approver(access.caller(), "Approving this call")
    }

    pub(super) fn require_approver(&self, caller: &Caller, what: &str) -> Result<()> {
        caller
            .at(self.request.vault_id)
            .as_deref()
            .unwrap_or(caller)
            .require(what, &self.approver_permission)
    }

    /// The changes of `proposal` as the caller may see them.
    pub(super) async fn screen(
        &self,
        access: &Access<'_>,
        proposal: &Proposal,
    ) -> Result<Screened> {
        let Some(member) = access.member_at(self.request.vault_id) else {
            return Ok(Screened {
                changes: Vec::new(),
                is_whole: false,
            });
        };
        let is_own = self.is_from(access.caller());
        screen_planned(
            &member.access(),
            proposal.effects.changes.clone(),
            &proposal.written,
            is_own,
        )
        .await
    }

    /// Refuses a caller who would approve `proposal` without seeing all that it does.
    pub(super) fn require_sight(
        &self,
        access: &Access<'_>,
        proposal: &Proposal,
        screened: &Screened,
    ) -> Result<()> {
        let member = access.caller().at(self.request.vault_id);
        let caller = member.as_deref().unwrap_or(access.caller());
        // An undo's approver is the one that its command names today.
        caller.require("Approving this call", &proposal.approver_permission)?;
        let tool = self.tool(access);
        if !screened.is_whole || tool.is_some_and(|tool| self.writes_hidden_input(caller, tool)) {
            return Err(Code::Forbidden.because(
                "This call changes something that you may not see, so someone who sees all of it must approve it.",
            ));
        }
        if let Some(tool) = tool.filter(|tool| tool.http().is_some()) {
            caller.require(
                "Seeing what this call would send, and so approving it,",
                &tool.permissions,
            )?;
        }
        if !proposal
            .later_calls
            .iter()
            .all(|call| call.is_readable_by(caller))
        {
            return Err(Code::Forbidden.because(
                "Whoever approves this undo must see the calls that came later, which needs aura.audit.read.",
            ));
        }
        Ok(())
    }

    /// It counts even if the field has that value already, or the answer would tell a hidden value.
    fn writes_hidden_input(&self, caller: &Caller, tool: &Tool) -> bool {
        let Action::Write(command) = &tool.action else {
            return false;
        };
        let Ok(model) = caller.catalog.model(command.model) else {
            return false;
        };
        let arguments = &self.request.arguments;
        let cleared = json::list(arguments, "clear");
        command.input_fields.iter().any(|(name, slot)| {
            let is_given =
                !json::at(arguments, name).is_null() || cleared.contains(&name.as_str().into());
            is_given
                && model
                    .field_at(*slot)
                    .is_some_and(|field| !caller.holds_all(&field.needs))
        })
    }

    fn tool<'a>(&self, access: &Access<'a>) -> Option<&'a Tool> {
        access.catalog().tool(self.request.tool_code())
    }
}
