//! Step 8: one commit of the call's writes and its audit row. No audit row, no answer.

use super::{Attempt, Door, Plan, Reached, Reply, dispatch, mail};
use crate::apply::Migrated;
use crate::audit::{self, Actor, Phase, Recorded, Row, Status};
use crate::store::{Committed, Key, Witness, Write};
use crate::{Code, Error, Result, limits, suggest};

pub(super) enum Committing {
    Done(Reply),
    Raced(Option<Key>),
}

/// An error means that nothing was written, the audit row included.
pub(super) async fn commit(attempt: Attempt<'_>, plan: Result<Plan>, reached: &mut Reached) -> Result<Committing> {
    let mut plan = plan?;
    reached.phase = Phase::Commit;
    if let Some(migration) = plan.migration.take() {
        match Box::pin(migration.run(attempt.aura, attempt.id.time() + limits::WORK_SLICE)).await? {
            Migrated::Done(publish) => plan.transaction.append(publish),
            Migrated::SoFar(output) => {
                plan = Plan { status: Status::Unfinished, approval: plan.approval, ..Plan::answering(output) }
            }
        }
    }
    if let Some(queue) = plan.undos.take() {
        plan.output = queue.run(attempt.aura).await?;
    }
    if let Some(deposit) = plan.deposit.take() {
        Box::pin(deposit.make(attempt.aura)).await?;
    }
    match plan.dispatch.take() {
        Some(request) => Box::pin(dispatch::dispatch(attempt, plan, *request, reached)).await,
        None => store(attempt, plan, reached).await,
    }
}

pub(super) async fn store(attempt: Attempt<'_>, mut plan: Plan, reached: &Reached) -> Result<Committing> {
    let unplanned = || Row { vault_id: reached.vault, ..attempt.row() };
    let mut row = unplanned().of(&mut plan);
    let Plan { mut output, failure, mut transaction, chores, letter, numbers, .. } = plan;
    let writes = transaction.len() > 0;
    if let Some(error) = &failure {
        row = row.failed(Phase::Commit, error.clone());
    }
    for row in plan.approved.as_deref().into_iter().chain([&row]) {
        row.write(attempt.aura, &mut transaction)?;
    }

    let reply = |outcome| Ok(Committing::Done(Reply { call_id: Some(attempt.id), outcome }));
    match transaction.commit(&*attempt.aura.store).await? {
        Committed::Yes => {}
        Committed::Raced(item) => {
            attempt.aura.leases.give_back(numbers);
            return Ok(Committing::Raced(item));
        }
        // A failure row goes to the same key, on condition that it is free. Whichever row is there tells the truth.
        Committed::Perhaps(sent) => {
            let lost = Code::Unavailable.because("The store did not take the call, and nothing changed. Try again.");
            let row = Box::new(unplanned().failed(Phase::Commit, lost.clone()));
            match Box::pin(learn_outcome(attempt, &row, &sent)).await {
                Ok(Recorded::Another) => {}
                Ok(Recorded::This) => return reply(Err(lost)),
                Err(error) if !writes => return Ok(Committing::Done(Reply::unaudited(error))),
                Err(_) => {
                    let unknown =
                        "The store's reply was lost, so the change may have been made. Look before you repeat it.";
                    return reply(Err(Code::OutcomeUnknown.because(unknown)));
                }
            }
        }
    }
    // The write stands whether or not these finish, and `maintain` takes up what they leave.
    for chore in chores {
        let _ =
            tokio::time::timeout_at((attempt.started + limits::CALL_TIME).into(), Box::pin(chore.run(attempt.aura)))
                .await;
    }
    if let Some(letter) = &letter {
        let call = plan.approved.as_deref().unwrap_or(&row);
        if let Err(error) = Box::pin(mail::send(attempt, letter, call, &mut output)).await {
            return reply(Err(error));
        }
    }
    reply(failure.map_or(Ok(output), Err))
}

/// Tries to store the failure row of a commit whose reply was lost. If the commit landed, waits until all of it shows.
async fn learn_outcome(attempt: Attempt<'_>, failure: &Row, sent: &[Write]) -> Result<Recorded> {
    let recorded = audit::record(attempt.aura, failure).await?;
    if matches!(recorded, Recorded::Another) {
        Witness::wait_for_commit(&attempt.aura.reader(), sent).await?;
    }
    Ok(recorded)
}

pub(super) async fn refuse(attempt: Attempt<'_>, reached: Reached, error: Error) -> Result<Reply> {
    audit::record(attempt.aura, &Row { vault_id: reached.vault, ..attempt.row() }.failed(reached.phase, error.clone()))
        .await?;
    Ok(Reply { call_id: Some(attempt.id), outcome: Err(error) })
}

impl Attempt<'_> {
    pub(super) fn elapsed_ms(&self) -> f64 {
        self.started.elapsed().as_micros() as f64 / 1000.0
    }

    /// The call's audit row, as if it had succeeded and changed nothing.
    pub(super) fn row(&self) -> Row {
        let Self { call, caller, .. } = self;
        let tool = caller.catalog.tool(&call.tool);
        let code = tool.map_or_else(|| suggest::shown(&call.tool), |tool| &tool.code);
        let row = Row {
            arguments: audit::redact(&caller.catalog, tool, &call.arguments),
            duration_ms: self.elapsed_ms(),
            vault_id: caller.vault,
            in_console: call.door == Door::Console,
            page_view: call.door == Door::Console && tool.is_some_and(|tool| !tool.writes()),
            defined_by: Some((caller.catalog.version, tool.and_then(|tool| tool.model()))),
            ..Row::new(self.id, Actor::of(caller, call.client.as_deref()), code)
        };
        if call.door == Door::Mcp { row.through_mcp() } else { row }
    }
}
