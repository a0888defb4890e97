//! `aura audit`.

use crate::client::Client;
use crate::failure::Reported;
use crate::print::{self, Printer, list, table, text};
use anyhow::Result;
use aura_core::{Code, limits};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::Serialize;
use serde_json::{Value as Json, json};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Audit {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    filters: Filters,
    /// How many rows to show
    #[arg(long, default_value_t = 50)]
    limit: usize,
    /// Go on from the next_cursor of an earlier answer
    #[arg(long)]
    cursor: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write every row that matches as JSON Lines
    Export(Filters),
    /// Seal the trail up to now
    Seal,
    /// Prove that no row has been edited, added or, once sealed, removed
    Verify {
        /// The hash of a seal that you noted or that was logged, which must still be in the chain
        #[arg(long, value_name = "HASH")]
        expect: Option<String>,
    },
}

#[derive(clap::Args, Default, Serialize)]
pub struct Filters {
    /// Only this tool, such as mcp.cmd:customer.query; without `mcp.`, through any door
    #[arg(long = "command", visible_alias = "command-code", value_name = "CODE")]
    pub command_code: Option<String>,
    /// Only this account's calls, by email or id, or `me`
    #[arg(long)]
    pub user: Option<String>,
    /// Only the calls of API tokens by this name
    #[arg(long, value_name = "NAME")]
    pub token: Option<String>,
    /// Who changed this record and, with --since, also who read it or tried to
    #[arg(long, value_name = "ID")]
    pub record: Option<String>,
    /// Only calls that succeeded, or only those that did not
    #[arg(long)]
    pub success: Option<bool>,
    /// From this time on, or this long ago, such as 2h or 7d
    #[arg(long, value_name = "TIME", value_parser = moment)]
    pub since: Option<String>,
    /// Up to this time, or this long ago
    #[arg(long, value_name = "TIME", value_parser = moment)]
    pub until: Option<String>,
}

/// Turns a span into the time that long ago. The server reads anything else, in the tenant's zone.
pub fn moment(given: &str) -> Result<String, jiff::Error> {
    let Ok(span) = given.parse::<Span>() else {
        return Ok(given.to_owned());
    };
    let ago: SignedDuration = span
        .abs()
        .to_duration(SpanRelativeTo::days_are_24_hours())?;
    Ok(Timestamp::now().checked_sub(ago)?.to_string())
}

impl Filters {
    /// Visits up to `most` rows, newest first, and gives the cursor for the rest.
    pub async fn each_row(
        &self,
        client: &Client,
        mut cursor: Option<String>,
        mut most: usize,
        mut visit: impl FnMut(&Json),
    ) -> Result<Option<String>> {
        loop {
            let page = client
                .get(
                    &["api", "meta", "audit"],
                    self,
                    &[
                        ("limit", Some(most.min(limits::PAGE_ROWS).to_string())),
                        ("cursor", cursor),
                    ],
                )
                .await?;
            list(&page, "rows").iter().for_each(&mut visit);
            most = most.saturating_sub(list(&page, "rows").len());
            cursor = Some(text(&page, "next_cursor")).filter(|cursor| !cursor.is_empty());
            if cursor.is_none() || most == 0 {
                return Ok(cursor);
            }
        }
    }
}

impl Audit {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let client = Client::signed_in()?;
        match self.action {
            None => self.show(&client, printer).await,
            Some(Action::Export(filters)) => filters
                .each_row(&client, None, usize::MAX, |row| {
                    printer.line(&row.to_string())
                })
                .await
                .map(drop),
            Some(Action::Seal) => seal(&client, printer).await,
            Some(Action::Verify { expect }) => verify(&client, expect, printer).await,
        }
    }

    async fn show(self, client: &Client, printer: Printer) -> Result<()> {
        let mut rows = Vec::new();
        let cursor = self
            .filters
            .each_row(client, self.cursor, self.limit, |row| {
                rows.push(row.clone())
            })
            .await?;
        printer.show(&json!({ "rows": rows, "next_cursor": cursor }), || {
            let (record, mut header) = (
                self.filters.record.as_deref(),
                vec!["time", "user", "tool", "result", "id"],
            );
            header.extend(record.map(|_| "what"));
            let more = if cursor.is_some() {
                "\nThere are older rows. Raise --limit, or narrow with --until."
            } else {
                ""
            };
            let reads = if record.is_some() && self.filters.since.is_none() {
                "\nThese are its changes. Add --since to see who read it too."
            } else {
                ""
            };
            table(
                &header,
                rows.iter().map(|row| {
                    line(row)
                        .into_iter()
                        .chain(record.map(|record| done_to(row, record)))
                        .collect()
                }),
            ) + more
                + reads
        });
        Ok(())
    }
}

fn line(row: &Json) -> [String; 5] {
    let time = text(row, "time")
        .parse::<Timestamp>()
        .map(|time| format!("{time:.0}"))
        .unwrap_or_default();
    let result = match text(row, "status").as_str() {
        "failed" => text(row, "error/code"),
        "executed" => "ok".into(),
        other => other.into(),
    };
    let reported = if text(row, "source") == "reported" {
        " (reported)"
    } else {
        ""
    };
    let token = row
        .get("token")
        .map(|name| format!(" ({})", print::cell(name)))
        .unwrap_or_default();
    [
        time,
        text(row, "user_email") + &token,
        text(row, "command_code"),
        result + reported,
        text(row, "id"),
    ]
}

fn done_to(row: &Json, record: &str) -> String {
    match list(row, "changes")
        .iter()
        .find(|change| text(change, "id").eq_ignore_ascii_case(record))
    {
        Some(change) if text(change, "action") == "updated" => {
            print::differences(change).collect::<Vec<_>>().join("; ")
        }
        Some(change) => text(change, "action"),
        None if list(row, "returned_ids").is_empty() => "named it".into(),
        None => "read".into(),
    }
}

async fn seal(client: &Client, printer: Printer) -> Result<()> {
    loop {
        let answer = client.call("cmd:aura.audit.seal", &json!({})).await?;
        if text(&answer, "complete") == "true" {
            printer.show(&answer, || {
                format!(
                    "Sealed up to {}. The last seal's hash is {}.",
                    text(&answer, "sealed_until"),
                    text(&answer, "hash")
                )
            });
            return Ok(());
        }
    }
}

async fn verify(client: &Client, expect: Option<String>, printer: Printer) -> Result<()> {
    let (mut faults, mut answer) = (Vec::new(), Json::Null);
    while answer
        .get("next_cursor")
        .is_none_or(|cursor| !cursor.is_null())
    {
        answer = client
            .call(
                "cmd:aura.audit.verify",
                &json!({ "expect": expect, "cursor": answer.get("next_cursor") }),
            )
            .await?;
        faults.extend_from_slice(list(&answer, "faults"));
    }
    answer
        .as_object_mut()
        .into_iter()
        .for_each(|answer| _ = answer.insert("faults".into(), json!(faults)));
    printer.show(&answer, || {
        let [rows, seals, until, hash, tail] = ["sealed_rows", "seals", "sealed_until", "hash", "unsealed_rows"].map(|name| text(&answer, name));
        let columns = ["from", "until", "problem"];
        let sealed = if hash.is_empty() { "Nothing is sealed yet.".into() } else { format!("{seals} seals cover {rows} rows, up to {until}.\nThe last seal's hash is {hash}.") };
        match faults.is_empty() {
            true => format!("The trail is intact. {sealed}\n{tail} newer rows are signed, but only a seal would show if one were removed."),
            false => format!("The trail has been changed.\n{}", table(&columns, faults.iter().map(|fault| columns.map(|name| text(fault, name)).into()))),
        }
    });
    if faults.is_empty() {
        Ok(())
    } else {
        Err(Reported(Code::Conflict).into())
    }
}
