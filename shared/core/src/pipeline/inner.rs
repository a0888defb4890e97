//! A call that is planned within another.

use super::idempotency::Key;
use super::resolve;
use super::steps::{self, Admitted, Frame, Reached};
use async_trait::async_trait;
use aura_engine::access::{Access, Attempt, Invocation, Pipeline, Rehearsal};
use aura_engine::call::{Call, Narrowing};
use aura_engine::identity::Caller;
use aura_engine::instance::Instance;
use aura_engine::lease;
use aura_engine::plan::{Plan, Write};
use aura_types::value::Json;
use aura_types::{CallId, Error, Result};

pub(super) struct Inner<'a> {
    pub instance: &'a Instance,
}

#[async_trait]
impl Pipeline for Inner<'_> {
    async fn replan(
        &self,
        outer: &Access<'_>,
        requester: &Caller,
        id: CallId,
        tool: &str,
        arguments: Json,
    ) -> Result<Box<Write>> {
        let call = Call {
            narrowing: Narrowing::default(),
            ..outer.call().followed_by(tool, arguments)
        };
        let attempt = Attempt {
            id,
            caller: requester,
            call: &call,
            is_approved: true,
            ..outer.attempt()
        };
        let mut frame = Frame::default();
        let admitted =
            steps::admit(self.instance, attempt, &mut frame, &mut Reached::default()).await?;
        plan_write(&admitted).await
    }

    async fn admit<'a>(
        &self,
        outer: &Access<'a>,
        tool: &str,
        arguments: Json,
    ) -> Result<(Invocation<'a>, Json)> {
        let call = outer.call().followed_by(tool, arguments);
        let attempt = Attempt {
            call: &call,
            ..outer.attempt()
        };
        let tool = resolve::resolve(attempt.caller, &call)?;
        let mut frame = Frame::default();
        let mut reached = Reached::default();
        let admitted =
            steps::admit_in_place(self.instance, attempt, tool, &mut frame, &mut reached).await?;
        let options = admitted.access.options();
        if options.dry_run || options.idempotency.is_some() {
            return Err(Error::invalid(
                "`dry_run` and `idempotency_key` are for the whole batch, beside its `calls`.",
            ));
        }
        let with_ids = admitted.access.call().arguments.clone();
        Ok((admitted.into_invocation(outer.catalog())?, with_ids))
    }

    async fn rehearse(&self, outer: &Access<'_>, tool: &str, arguments: Json) -> Result<Rehearsal> {
        let call = Call {
            is_bulk: true,
            ..outer.call().followed_by(tool, arguments)
        };
        let attempt = Attempt {
            call: &call,
            ..outer.attempt()
        };
        let mut frame = Frame::default();
        let admitted =
            steps::admit(self.instance, attempt, &mut frame, &mut Reached::default()).await?;
        if let Some(key) = Key::read(&admitted.access).await?
            && key.first().is_some()
        {
            return Ok(Rehearsal::Repeat {
                is_held: key.is_held,
            });
        }
        let mut write = plan_write(&admitted).await?;
        lease::give_back(
            self.instance,
            std::mem::take(&mut write.proposal.effects.numbers),
        );
        Ok(Rehearsal::Planned(write))
    }
}

/// It also meets the refusal that the commit would.
async fn plan_write(admitted: &Admitted<'_>) -> Result<Box<Write>> {
    let access = &admitted.access;
    let Plan::Write(write) = admitted.plan().await? else {
        return Err(Error::internal(
            "a call that is planned within another does not write",
        ));
    };
    match write
        .proposal
        .effects
        .transaction
        .rehearse(access.reader())
        .await
    {
        Ok(()) => Ok(write),
        Err(refusal) => {
            lease::give_back(access.instance(), write.proposal.effects.numbers);
            Err(refusal)
        }
    }
}
