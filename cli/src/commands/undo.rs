//! `aura undo`.

use super::audit::{Filters, moment};
use crate::client::Client;
use crate::failure::{Refused, Reported};
use crate::password;
use crate::print::{self, Printer, list, table, text};
use anyhow::{Context, Result};
use aura_core::Code;
use aura_core::keyring::Secret;
use serde::Serialize;
use serde_json::{Value as Json, json};

#[derive(clap::Args)]
pub struct Undo {
    /// The call to reverse, from its result or from `aura audit`
    #[arg(required_unless_present = "token", conflicts_with_all = ["token", "since", "user"])]
    call_id: Option<String>,
    /// Reverse every write that this API token made, last commit first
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
        let client = Client::signed_in()?;
        match &self.call_id {
            Some(call) => self.undo_one(&client, call, printer).await,
            None => self.undo_all(&client, printer).await,
        }
    }

    async fn undo_one(&self, client: &Client, call: &str, printer: Printer) -> Result<()> {
        let mut answer = client
            .call(
                "cmd:aura.undo",
                &json!({ "call_id": call, "dry_run": self.dry_run }),
            )
            .await?;
        if text(&answer, "status") == "approval_required" {
            let approval = text(&answer, "approval/id");
            if let Some(result) = Approver::default().approve(client, &approval).await? {
                answer = result;
            }
        }
        printer.show(&answer, || match text(&answer, "status").as_str() {
            "dry_run" => format!(
                "Nothing has changed. Undoing it would do:\n{}",
                print::plan(&answer)
            ),
            "approval_required" => waiting(&text(&answer, "approval/id")),
            _ => format!(
                "Undid {}. This undo is the call {}.",
                text(&answer, "undone/tool"),
                text(&answer, "call_id")
            ),
        });
        Ok(())
    }

    async fn undo_all(&self, client: &Client, printer: Printer) -> Result<()> {
        self.require_known_token(client).await?;
        let mut report = Report {
            dry_run: self.dry_run,
            ..Report::default()
        };
        let mut approver = Approver::default();
        let mut cursor = Json::Null;
        loop {
            let arguments = json!({
                "token": self.token, "user": self.user, "since": self.since, "dry_run": self.dry_run, "cursor": cursor,
            });
            let stopped = || format!("stopped after undoing {} calls", report.undone.len());
            let answer = client
                .call("cmd:aura.undo.all", &arguments)
                .await
                .with_context(stopped)?;
            report.undone.extend_from_slice(list(&answer, "undone"));
            report.skipped.extend_from_slice(list(&answer, "skipped"));
            for held in list(&answer, "held") {
                report.add_held(client, &mut approver, held).await?;
            }
            report
                .need_approval
                .extend_from_slice(list(&answer, "need_approval"));
            report.complete = answer.get("complete") != Some(&Json::Bool(false));
            cursor = aura_core::json::at(&answer, "next_cursor").clone();
            if cursor.is_null() {
                break;
            }
        }
        printer.show(&json!(report), || report.readable());
        if report.skipped.is_empty() || self.dry_run {
            Ok(())
        } else {
            Err(Reported(Code::Conflict).into())
        }
    }

    async fn require_known_token(&self, client: &Client) -> Result<()> {
        let user = self.user.clone().or(Some("me".into()));
        let filters = Filters {
            token: self.token.clone(),
            user,
            ..Filters::default()
        };
        let mut is_known = false;
        filters
            .each_row(client, None, 1, |_| is_known = true)
            .await?;
        if is_known {
            return Ok(());
        }
        Err(Code::NotFound
            .because(
                "No call was made with a token by this name. For someone else's token, add --user.",
            )
            .into())
    }
}

#[derive(Default, Serialize)]
struct Report {
    dry_run: bool,
    /// False for a preview that had more calls than it could go through.
    complete: bool,
    undone: Vec<Json>,
    skipped: Vec<Json>,
    /// In a preview: the ids of those in `undone` whose undos would wait for a person.
    need_approval: Vec<Json>,
}

impl Report {
    async fn add_held(
        &mut self,
        client: &Client,
        approver: &mut Approver,
        held: &Json,
    ) -> Result<()> {
        let approval = text(held, "approval_id");
        let reason = match approver.approve(client, &approval).await {
            Ok(Some(_)) => None,
            Ok(None) => Some(waiting(&approval)),
            Err(error) if is_about_the_call(&error) => Some(format!("{error:#}")),
            Err(error) => {
                return Err(
                    error.context(format!("stopped after undoing {} calls", self.undone.len()))
                );
            }
        };
        let lines = if reason.is_none() {
            &mut self.undone
        } else {
            &mut self.skipped
        };
        lines.push(json!({
            "call_id": held.get("call_id"), "time": held.get("time"), "tool": held.get("tool"), "reason": reason,
        }));
        Ok(())
    }

    fn readable(&self) -> String {
        let lines = |calls: &[Json], columns: &[&str]| {
            table(
                &[],
                calls
                    .iter()
                    .map(|call| columns.iter().map(|name| text(call, name)).collect()),
            )
        };
        let (done, not_done) = if self.dry_run {
            ("Would undo", "Could not undo")
        } else {
            ("Undid", "Did not undo")
        };
        let undone = lines(&self.undone, &["call_id", "time", "tool"]);
        let skipped = lines(&self.skipped, &["call_id", "tool", "reason"]);
        let mut text = format!(
            "{done} {} calls:\n{undone}\n\n{not_done} {}:\n{skipped}",
            self.undone.len(),
            self.skipped.len()
        );
        if !self.need_approval.is_empty() {
            text += &format!(
                "\n\n{} of the undos would need an approval.",
                self.need_approval.len()
            );
        }
        if !self.complete {
            text += "\n\nThere are earlier calls, which this preview did not reach.";
        }
        text
    }
}

/// Approves held undos. It asks for the password once, however many there are.
#[derive(Default)]
struct Approver {
    password: Option<Secret>,
}

impl Approver {
    /// The undo's result, or `None` if it takes someone else, or a look at what it could not test.
    async fn approve(&mut self, client: &Client, id: &str) -> Result<Option<Json>> {
        let approval = client.call("get_approval", &json!({ "id": id })).await?;
        if !text(&approval, "cannot_approve").is_empty() || !list(&approval, "summary").is_empty() {
            return Ok(None);
        }
        let password = match self.password.take() {
            Some(password) => password,
            None => password::own()?,
        };
        let approved = client
            .decide(id, "approve", self.password.insert(password), None)
            .await;
        let approved = approved.with_context(|| format!("the call was held as approval {id}"))?;
        Ok(approved.get("result").cloned())
    }
}

fn waiting(approval: &str) -> String {
    format!(
        "Nothing has changed yet. A person must look at it, and run: aura approvals approve {approval}"
    )
}

/// As against a wrong password or an outage, which would fail the rest in the same way.
fn is_about_the_call(error: &anyhow::Error) -> bool {
    let code = error
        .downcast_ref::<Refused>()
        .map(|refused| refused.error.code);
    matches!(
        code,
        Some(Code::Conflict | Code::PreconditionFailed | Code::NotFound | Code::TooLarge)
    )
}
