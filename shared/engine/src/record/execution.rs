//! Plans one command, or those of a batch, as one commit.

use super::changeset::{Changeset, Place};
use super::command::{Aim, Executed};
use super::passes::give_way;
use crate::access::{Access, Invocation};
use crate::lease;
use crate::plan::{
    Approver, Done, Outcome, Proposal, ReadVersion, Write, WrittenCall, WrittenRecord,
};
use aura_catalog::{Command, Risk, Verb};
use aura_types::value::Value;
use aura_types::value::expression::Scope;
use aura_types::{Code, Error, Id, Name, Result, limits};
use std::collections::{BTreeMap, BTreeSet};

/// Plans the command that `access` is for.
pub async fn run(access: &Access<'_>, arguments: &Value) -> Result<Write> {
    let invocation = Invocation::new(access.catalog(), access, arguments.clone())?;
    let model = access.catalog().model(invocation.command.model)?;
    let verb = &invocation.command.verb;
    let (mut done, proposal) = run_all(access, &[invocation]).await?;
    let done = done
        .pop()
        .ok_or_else(|| Error::internal("a command has no result"))?;
    let did = match verb {
        Verb::Delete => "Deleted",
        _ if *verb == Verb::Create || done.created == Some(true) => "Created",
        _ => "Updated",
    };
    let summary = format!("{did} {} {}.", model.code, done.record.id());
    let outcome = Outcome::record(summary, done);
    Ok(Write { outcome, proposal })
}

/// Plans commands in order, each on the records as those before it leave them.
pub async fn run_all(
    access: &Access<'_>,
    invocations: &[Invocation<'_>],
) -> Result<(Vec<Done>, Proposal)> {
    let mut execution = Execution {
        changeset: Changeset::new(access),
        ids: BTreeMap::new(),
        commands: BTreeMap::new(),
        calls: Vec::new(),
        risk: access.catalog().settings.risk_of_running(invocations.len()),
        approvers: BTreeSet::new(),
        whole: BTreeSet::new(),
        skipped: Vec::new(),
        writes: 0,
        bytes: 0,
    };
    match execution.perform_all(invocations).await {
        Ok(done) => Ok((done, execution.propose().await?)),
        Err(refusal) => {
            let numbers = execution.changeset.numbers.take_leased();
            lease::give_back(access.instance(), numbers);
            Err(refusal)
        }
    }
}

struct Execution<'a> {
    changeset: Changeset<'a>,
    /// The records of the calls so far, by their stand-ins.
    ids: BTreeMap<Id, Id>,
    commands: BTreeMap<&'a Name, &'a Command>,
    calls: Vec<WrittenCall>,
    risk: Risk,
    approvers: BTreeSet<Approver>,
    /// The records of which every field counts for an approval.
    whole: BTreeSet<Place>,
    /// For each call, the items that a `when` left out.
    skipped: Vec<Vec<(usize, Value)>>,
    /// What `calls` holds. A record counts once for each call that writes it.
    writes: usize,
    bytes: usize,
}

impl<'a> Execution<'a> {
    async fn perform_all(&mut self, invocations: &[Invocation<'a>]) -> Result<Vec<Done>> {
        if invocations.len() > 1 {
            Box::pin(self.read_ahead(invocations)).await?;
        }
        let mut done = Vec::new();
        for invocation in invocations {
            self.changeset.cause.call.clone_from(&invocation.label);
            match self.perform(&invocation.with_ids(&self.ids)).await {
                Ok(result) => done.push(result),
                Err(refusal) => return Err(self.changeset.cause.name_call(refusal)),
            }
            if invocations.len() > 1 {
                give_way().await;
            }
        }
        self.refuse_lost_numbers()?;
        Ok(done)
    }

    /// A record that is made and deleted in one call leaves no trace, so its gapless number would be a gap.
    fn refuse_lost_numbers(&self) -> Result<()> {
        for record in self.calls.iter().flat_map(|call| &call.records) {
            let place = (record.model, record.id);
            let (Some(made), None, None) = (
                &record.after,
                self.changeset.before(place),
                self.changeset.current(place),
            ) else {
                continue;
            };
            let mut sequences = self
                .commands
                .values()
                .flat_map(|command| command.sequences());
            if sequences.any(|((model, slot), sequence)| {
                sequence.is_gapless && model == place.0 && !made.get(slot).is_empty()
            }) {
                return Err(Code::Conflict.because(
                    "The batch would delete a record that it has just given a gapless number, and so skip that number.",
                ));
            }
        }
        Ok(())
    }

    /// Reads what all the calls need side by side, so that each then finds it at hand.
    async fn read_ahead(&mut self, invocations: &[Invocation<'_>]) -> Result<()> {
        let stand_ins: BTreeSet<_> = invocations
            .iter()
            .filter_map(|call| call.stand_in)
            .collect();
        let mut named: Vec<_> = invocations
            .iter()
            .flat_map(Invocation::named_records)
            .collect();
        named.retain(|named| !stand_ins.contains(&named.place.1));
        self.changeset.load_named(&named).await?;
        let scope = self.changeset.access.scope();
        let guess =
            |changeset: &mut Changeset<'_>, ids: &mut BTreeMap<Id, Id>, call: &Invocation<'_>| {
                // What is refused here is refused again when its turn comes.
                let record = changeset.guess(&call.with_ids(ids), scope);
                ids.extend(call.stand_in.zip(record));
            };
        self.changeset.read_ahead(invocations, guess).await?;
        let stored = self.changeset.stored_records();
        let pinned = stored.filter(|(place, _)| self.changeset.is_pinned(*place));
        let records = pinned.map(|((model, _), record)| (model, record)).collect();
        self.changeset.hidden(records).await?;
        Ok(())
    }

    async fn perform(&mut self, invocation: &Invocation<'a>) -> Result<Done> {
        let access = self.changeset.access;
        let command = invocation.command;
        let scope = Scope {
            input: &invocation.arguments,
            ..access.scope()
        };
        let aim = Aim {
            command,
            target: self.changeset.admit(invocation, scope).await?,
            clear: &invocation.clear,
        };
        self.changeset.begin();
        let pass = |changeset: &mut Changeset<'_>| changeset.execute_whole(aim, scope);
        let executed = match self.changeset.settle(pass).await {
            Ok(executed) => executed,
            Err(refusal) => return Err(Box::pin(self.changeset.explain(refusal)).await?),
        };
        let records = self.changeset.written_since_begin();
        self.changeset.keep();
        self.changeset.check_count()?;
        let places = records.iter().map(|record| (record.model, record.id));
        self.changeset.check_fields(places.collect()).await?;

        let own = (command.model, executed.found.id());
        let record = self
            .changeset
            .current(own)
            .unwrap_or(&executed.found)
            .clone();
        self.note_call(invocation, executed, records)?;
        let mut created = None;
        if matches!(command.verb, Verb::Upsert(_)) {
            created = Some(aim.target.is_none());
        }
        Ok(Done {
            model: command.model,
            record,
            created,
        })
    }

    /// Keeps what an approval, the trail and an undo need of a call that has run.
    fn note_call(
        &mut self,
        invocation: &Invocation<'a>,
        executed: Executed,
        records: Vec<WrittenRecord>,
    ) -> Result<()> {
        let Invocation { tool, command, .. } = *invocation;
        let own = (command.model, executed.found.id());
        let risk = executed.conditions.risk.max(tool.risk);
        self.risk = self.risk.max(risk);
        self.approvers.insert(executed.approver);
        self.skipped.push(executed.conditions.skipped);
        self.commands.insert(&tool.code, command);
        self.ids.extend(invocation.stand_in.map(|id| (id, own.1)));
        if command.acts_on_whole_record(!tool.inputs.is_empty()) {
            self.whole.insert(own);
        }
        self.add_call(WrittenCall {
            tool: tool.code.clone(),
            arguments: invocation.arguments.clone(),
            given: invocation.given_fields(),
            risk,
            records,
        })
    }

    /// Each call is kept for its undo, however many of them write the same records.
    fn add_call(&mut self, call: WrittenCall) -> Result<()> {
        self.writes += call.records.len();
        self.bytes += call.arguments.weight();
        for record in &call.records {
            let versions = record.before.iter().chain(&record.after);
            self.bytes += versions.map(super::size::bytes).max().unwrap_or(0);
        }
        self.calls.push(call);
        if self.calls.len() > 1
            && (self.writes > limits::BATCH_WRITES || self.bytes > limits::BATCH_BYTES)
        {
            return Err(Code::TooLarge.because(format!(
                "The calls of a batch can write records {} times and with {} MB in all, so nothing changed. Split it.",
                limits::BATCH_WRITES,
                limits::BATCH_BYTES >> 20
            )));
        }
        Ok(())
    }

    async fn propose(mut self) -> Result<Proposal> {
        let mut read_versions = Vec::new();
        if self.changeset.access.involves_approval(self.risk) {
            read_versions = self.approval_depends_on()?;
        }
        let models = self.commands.values().map(|command| command.model);
        let commands = self.calls.len();
        let proposal = self.changeset.propose(models.collect(), self.calls).await?;
        Ok(Proposal {
            commands,
            risk: self.risk,
            read_versions,
            approvers: self.approvers,
            ..proposal
        })
    }

    /// What must be unchanged for a held call to run once it is approved.
    fn approval_depends_on(&mut self) -> Result<Vec<ReadVersion>> {
        let amounts = Command::shared_amounts(self.commands.values().copied());
        let mut read_versions = self.changeset.read_versions(&amounts, &self.whole)?;
        // Each plan gives its new records other ids.
        let made = &self.changeset.edits.made;
        for (_, item) in self.skipped.iter_mut().flatten() {
            item.replace_ids(&|id| {
                if made.contains_key(&id) {
                    Id::default()
                } else {
                    id
                }
            });
        }
        read_versions.push(ReadVersion::digest(
            "which of its effects apply".into(),
            &self.skipped,
        )?);
        Ok(read_versions)
    }
}
