//! `aura approvals`.

use crate::client::Client;
use crate::password;
use crate::print::{self, Printer, harmless, table, text};
use anyhow::Result;
use serde_json::{Value as Json, json};

#[derive(clap::Subcommand)]
pub enum Approvals {
    /// List the held calls that you made or may decide
    List {
        /// Include those that are no longer pending
        #[arg(long)]
        all: bool,
    },
    /// Show what a held call would change
    Show { id: String },
    /// Run a held call
    Approve(Decision),
    /// Turn down a held call
    Reject(Decision),
}

#[derive(clap::Args)]
pub struct Decision {
    id: String,
    /// Why, for the requester and the trail
    #[arg(long)]
    reason: Option<String>,
    /// Read your password from standard input
    #[arg(long)]
    password_stdin: bool,
}

impl Approvals {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let client = Client::signed_in()?;
        let (decision, verdict, done) = match self {
            Self::List { all } => {
                let answer = client
                    .call_all("cmd:aura.approval.list", &[("all", all.into())])
                    .await?;
                printer.rows(
                    &answer,
                    &[
                        "id",
                        "tool",
                        "risk",
                        "status",
                        "requested_by",
                        "requested_at",
                    ],
                );
                return Ok(());
            }
            Self::Show { id } => {
                let approval = client.call("get_approval", &json!({ "id": id })).await?;
                printer.show(&approval, || readable(&approval));
                return Ok(());
            }
            Self::Approve(decision) => (decision, "approve", "Approved. The call has run."),
            Self::Reject(decision) => (decision, "reject", "Rejected. Nothing has changed."),
        };
        if !printer.json {
            eprintln!(
                "{}\n",
                harmless(&readable(
                    &client
                        .call("get_approval", &json!({ "id": decision.id }))
                        .await?
                ))
            );
        }
        let password = if decision.password_stdin {
            password::stdin()
        } else {
            password::own()
        }?;
        printer.show(
            &client
                .decide(&decision.id, verdict, &password, decision.reason.as_deref())
                .await?,
            || done.into(),
        );
        Ok(())
    }
}

fn readable(approval: &Json) -> String {
    let members = [
        "tool",
        "risk",
        "status",
        "requested_by",
        "client",
        "expires_at",
        "arguments",
        "cannot_approve",
        "decided_by",
        "reason",
        "error/message",
    ];
    let lines = members
        .iter()
        .map(|name| vec![name.replace(['_', '/'], " "), text(approval, name)]);
    let changes = Some(print::plan(approval))
        .filter(|changes| !changes.is_empty())
        .unwrap_or("  none that you may see".into());
    format!(
        "{}\nchanges\n{changes}",
        table(
            &[],
            lines.filter(|line| line.iter().all(|cell| !cell.is_empty()))
        )
    )
}
