//! Plans all the calls of a batch as one write.

use super::admission::{Admitted, admit};
use super::tool::{BatchCall, BatchResults, ExecuteBatch, ForEach};
use super::{results, vault};
use aura_catalog::{Added, Disclosure, Risk, Traits};
use aura_engine::access::Access;
use aura_engine::builtin::{BuiltinTool, Locate, Planned};
use aura_engine::call::batch;
use aura_engine::history::commands_run;
use aura_engine::plan::{Outcome, Plan, Proposal, Write};
use aura_engine::record;
use aura_types::value::Json;
use aura_types::{Code, Permission, Result, limits};
use futures_util::stream::{self, StreamExt, TryStreamExt};
use serde_json::json;

/// How many calls have their keys looked up, or their records searched for, at a time.
const CALLS_AT_ONCE: usize = 64;

impl BuiltinTool for ExecuteBatch {
    const CODE: &'static str = "execute_batch";
    const RISK: Risk = Risk::L1;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Nothing;
    const TRAITS: Traits = Traits {
        is_batch: true,
        ..Traits::LISTED
    };
    const LOCATE: Option<Locate> = Some(|attempt| Box::pin(vault::locate(attempt)));
    type Answer = BatchResults;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let mut invocations = Vec::new();
        let mut counts = Vec::new();
        let mut fixed = Vec::new();
        for admitted in admit_all(access, self.calls).await? {
            counts.push(
                admitted
                    .fixed
                    .for_each
                    .as_ref()
                    .map(|_| admitted.invocations.len()),
            );
            invocations.extend(admitted.invocations);
            fixed.push(admitted.fixed);
        }
        let (done, proposal) = record::run_all(access, &invocations).await?;

        let mut summary = "No record matches, so nothing changed.".to_owned();
        if !invocations.is_empty() {
            summary = format!("Ran {}.", commands_run(&proposal.written, true));
        }
        let results = results::of(&counts, done, &proposal.written);
        let outcome = Outcome::batch(summary, results);
        let mut held_arguments = None;
        if access.catalog().settings.holds(proposal.risk) {
            held_arguments = Some(json!({ batch::CALLS: fixed }));
        }
        let proposal = Proposal {
            held_arguments,
            ..proposal
        };
        Ok(Planned::assembled(Plan::Write(Box::new(Write {
            outcome,
            proposal,
        }))))
    }
}

async fn admit_all<'a>(
    access: &Access<'a>,
    mut calls: Vec<BatchCall>,
) -> Result<Vec<Admitted<'a>>> {
    let mut stand_ins = Vec::new();
    for call in &mut calls {
        drop_padding(access, call);
        stand_ins.push(call.for_each.is_none().then(|| access.instance().next_id()));
    }
    let mut admitting = Vec::new();
    for (position, call) in calls.into_iter().enumerate() {
        admitting.push(admit(access, position, call, &stand_ins));
    }
    let mut admitting = stream::iter(admitting).buffered(CALLS_AT_ONCE);
    let mut all = Vec::new();
    let mut commands = 0;
    while let Some(admitted) = admitting.try_next().await? {
        commands += admitted.invocations.len();
        if commands > limits::BATCH_COMMANDS {
            return Err(Code::TooLarge.because(format!(
                "The batch would run more than {} commands, which is its limit, so nothing changed. Split it.",
                limits::BATCH_COMMANDS
            )));
        }
        all.push(admitted);
    }
    Ok(all)
}

/// An empty `for_each` means every record only on a call that needs a record and names none.
fn drop_padding(access: &Access<'_>, call: &mut BatchCall) {
    let tool = access.catalog().tool(&call.action_id);
    let arguments = call.arguments.as_ref().unwrap_or(&Json::Null);
    let names_none = batch::spelled(arguments, "object")
        .get(Added::Target.name())
        .is_none_or(Json::is_null);
    let needs_records = names_none && tool.is_some_and(|tool| tool.takes(Added::Target));
    if !needs_records && call.for_each.as_ref().is_some_and(ForEach::is_padding) {
        call.for_each = None;
        call.expected_count.take_if(|count| *count == 0);
    }
}
