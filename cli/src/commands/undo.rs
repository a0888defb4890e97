//! `aura undo`.

use super::audit::{Filters, moment};
use crate::client::Client;
use crate::failure::{Refused, Reported};
use crate::password;
use crate::print::{self, Printer, list, table, text};
use anyhow::Result;
use aura_core::Code;
use aura_core::keyring::Secret;
use serde_json::{Value as Json, json};
use std::collections::{BTreeMap, BTreeSet};

#[derive(clap::Args)]
pub struct Undo {
    /// The call to reverse, from its result or from `aura audit`
    #[arg(required_unless_present = "token", conflicts_with_all = ["token", "since", "user"])]
    call_id: Option<String>,
    /// Reverse every write that this API token made, newest first
    #[arg(long, value_name = "NAME", requires = "since")]
    token: Option<String>,
    /// From this time on, or this long ago, such as 2h
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<String>,
    /// The token's owner, if it is not you
    #[arg(long, value_name = "EMAIL")]
    user: Option<String>,
    /// Show what would be reversed, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Undo {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let mut undoer = Undoer { client: Client::signed_in()?, password: None, dry_run: self.dry_run };
        let Some(call) = self.call_id else {
            let user = self.user.or(Some("me".into()));
            let filters =
                Filters { token: self.token, since: self.since, user, success: Some(true), ..Filters::default() };
            return undoer.undo_all(&filters, printer).await;
        };
        let answer = undoer.undo(&call, Vec::new()).await?;
        printer.show(&answer, || match text(&answer, "status").as_str() {
            "dry_run" => format!("Nothing has changed. Undoing it would do:\n{}", print::changes(&answer)),
            "approval_required" => waiting(&answer),
            _ => format!("Undid {}. This undo is the call {}.", text(&answer, "undone/tool"), text(&answer, "call_id")),
        });
        Ok(())
    }
}

fn waiting(answer: &Json) -> String {
    format!("Nothing has changed yet. Someone else must run: aura approvals approve {}", text(answer, "approval/id"))
}

struct Undoer {
    client: Client,
    /// Asked for once, however many undos are held.
    password: Option<Secret>,
    dry_run: bool,
}

impl Undoer {
    async fn undo(&mut self, call: &str, after: Vec<String>) -> Result<Json> {
        let arguments = json!({ "call_id": call, "dry_run": self.dry_run, "after": after });
        let password =
            || anyhow::Ok(self.password.insert(self.password.clone().map_or_else(password::own, Ok)?).clone());
        self.client.administer("cmd:aura.undo", &arguments, password).await
    }

    async fn undo_all(&mut self, filters: &Filters, printer: Printer) -> Result<()> {
        let mut any = false;
        Filters { token: filters.token.clone(), user: filters.user.clone(), ..Filters::default() }
            .each_row(&self.client, None, 1, |_| any = true)
            .await?;
        if !any {
            return Err(Code::NotFound
                .because("No call was made with a token by this name. For someone else's token, add --user.")
                .into());
        }
        let mut writes = Vec::new();
        let keep = |row: &Json| writes.extend((row.get("undoable") == Some(&Json::Bool(true))).then(|| row.clone()));
        filters.each_row(&self.client, None, usize::MAX, keep).await?;

        let (mut undone, mut skipped, mut previewed) = (Vec::new(), Vec::new(), Previewed::default());
        for row in &writes {
            let (call, after) = (text(row, "id"), if self.dry_run { previewed.bearing_on(row) } else { Vec::new() });
            let reason = match self.undo(&call, after).await {
                Ok(answer) if text(&answer, "status") == "approval_required" => Some(waiting(&answer)),
                Ok(_) => None,
                Err(error) if error.to_string() == aura_core::ALREADY_UNDONE => continue,
                Err(error)
                    if error.downcast_ref::<Refused>().is_some_and(|refused| is_about_the_call(&error, refused)) =>
                {
                    Some(format!("{error:#}"))
                }
                Err(error) => {
                    return Err(error.context(format!(
                        "stopped at {call}, after {} of {} calls",
                        undone.len(),
                        writes.len()
                    )));
                }
            };
            let line =
                json!({ "call_id": call, "time": row.get("time"), "tool": row.get("command_code"), "reason": reason });
            if reason.is_none() {
                previewed.add(row);
            }
            if reason.is_none() { &mut undone } else { &mut skipped }.push(line);
        }
        printer.show(&json!({ "dry_run": self.dry_run, "undone": undone, "skipped": skipped }), || {
            let lines = |calls: &[Json], columns: &[&str]| {
                table(&[], calls.iter().map(|call| columns.iter().map(|name| text(call, name)).collect()))
            };
            let (done, not) = if self.dry_run { ("Would undo", "Could not undo") } else { ("Undid", "Did not undo") };
            let (first, second) =
                (lines(&undone, &["call_id", "time", "tool"]), lines(&skipped, &["call_id", "tool", "reason"]));
            format!("{done} {} calls:\n{first}\n\n{not} {}:\n{second}", undone.len(), skipped.len())
        });
        if skipped.is_empty() || self.dry_run { Ok(()) } else { Err(Reported(Code::Conflict).into()) }
    }
}

/// As against a wrong password or an outage, which would fail the rest in the same way.
fn is_about_the_call(error: &anyhow::Error, refused: &Refused) -> bool {
    let was_deciding = error.chain().count() > 1;
    match refused.error.code {
        Code::Unauthenticated | Code::RateLimited | Code::Unavailable | Code::OutcomeUnknown => false,
        Code::Forbidden => !was_deciding,
        _ => true,
    }
}

/// In a dry run nothing is undone, so each preview must be told which earlier ones its records depend on.
#[derive(Default)]
struct Previewed {
    /// For each record: the last preview to set each of its fields, or to change each record that refers to it.
    /// For each `field=value`: the last to give it up, in case it is unique.
    last: BTreeMap<String, BTreeMap<String, String>>,
}

impl Previewed {
    fn add(&mut self, row: &Json) {
        for change in list(row, "changes") {
            let (record, call) = (text(change, "id"), text(row, "id"));
            let own = fields(change).map(|(name, _)| name.clone()).chain([text(change, "action")]);
            self.last.entry(record.clone()).or_default().extend(own.map(|name| (name, call.clone())));
            for (name, field) in fields(change) {
                self.last.entry(text(field, "to")).or_default().insert(record.clone(), call.clone());
                self.last
                    .entry(format!("{name}={}", text(field, "to")))
                    .or_default()
                    .insert("released".into(), call.clone());
            }
        }
    }

    /// Newest first, as they would have been undone.
    fn bearing_on(&self, row: &Json) -> Vec<String> {
        let mut calls = BTreeSet::new();
        for change in list(row, "changes") {
            let own = self.last.get(&text(change, "id")).into_iter().flatten();
            let is_created = text(change, "action") == "created";
            calls.extend(
                own.filter(|(key, _)| is_created || key.parse::<aura_core::Id>().is_err()).map(|(_, call)| call),
            );
            for (name, from) in
                fields(change).map(|(name, field)| (name, text(field, "from"))).filter(|(_, from)| !from.is_empty())
            {
                calls.extend(
                    [(format!("{name}={from}"), "released"), (from, "deleted")]
                        .iter()
                        .filter_map(|(key, how)| self.last.get(key)?.get(*how)),
                );
            }
        }
        calls.into_iter().rev().cloned().collect()
    }
}

fn fields(change: &Json) -> impl Iterator<Item = (&String, &Json)> {
    change.get("fields").and_then(Json::as_object).into_iter().flatten()
}
