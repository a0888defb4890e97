//! `aura audit`.

use crate::client::Client;
use crate::print::{Printer, list, table, text};
use anyhow::Result;
use aura_core::limits;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde_json::{Value as Json, json};

#[derive(clap::Args)]
pub struct Audit {
    /// Only this tool, such as mcp.cmd:customer.query; without `mcp.`, through any door
    #[arg(long, visible_alias = "command-code", value_name = "CODE")]
    command: Option<String>,
    /// Only this account's calls, by email or id
    #[arg(long)]
    user: Option<String>,
    /// Only calls that changed or returned this record
    #[arg(long, value_name = "ID")]
    record: Option<String>,
    /// Only calls that succeeded, or only those that did not
    #[arg(long)]
    success: Option<bool>,
    /// From this time on, or this long ago, such as 2h or 7d
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<String>,
    /// Up to this time, or this long ago
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<String>,
    /// How many rows to show
    #[arg(long, default_value_t = 50)]
    limit: usize,
    /// Go on from the next_cursor of an earlier answer
    #[arg(long)]
    cursor: Option<String>,
}

/// Turns a span into the time that long ago. The server reads anything else, in the tenant's zone.
pub fn moment(given: &str) -> Result<String, jiff::Error> {
    let Ok(span) = given.parse::<Span>() else { return Ok(given.to_owned()) };
    let ago: SignedDuration = span.abs().to_duration(SpanRelativeTo::days_are_24_hours())?;
    Ok(Timestamp::now().checked_sub(ago)?.to_string())
}

impl Audit {
    pub async fn run(self, printer: Printer) -> Result<()> {
        let Self { command, user, record, success, since, until, limit, mut cursor } = self;
        let success = success.map(|success| success.to_string());
        let filters = [
            ("command_code", command),
            ("user", user),
            ("record", record),
            ("success", success),
            ("since", since),
            ("until", until),
        ];
        let (client, mut rows) = (Client::signed_in()?, Vec::new());
        loop {
            let paging = [("limit", Some((limit - rows.len()).min(limits::PAGE_ROWS).to_string())), ("cursor", cursor)];
            let query: Vec<_> =
                filters.iter().chain(&paging).filter_map(|(name, value)| Some((*name, value.clone()?))).collect();
            let page = client.get(&["api", "meta", "audit"], &query).await?;
            rows.extend_from_slice(list(&page, "rows"));
            cursor = Some(text(&page, "next_cursor")).filter(|cursor| !cursor.is_empty());
            if cursor.is_none() || rows.len() >= limit {
                break;
            }
        }
        printer.show(&json!({ "rows": rows, "next_cursor": cursor }), || {
            let more =
                if cursor.is_some() { "\nThere are older rows. Raise --limit, or narrow with --until." } else { "" };
            table(&["time", "user", "tool", "result", "id"], rows.iter().map(line)) + more
        });
        Ok(())
    }
}

fn line(row: &Json) -> Vec<String> {
    let time = text(row, "time").parse::<Timestamp>().map(|time| format!("{time:.0}")).unwrap_or_default();
    let result = match text(row, "status").as_str() {
        "failed" => text(row, "error/code"),
        "executed" => "ok".into(),
        other => other.into(),
    };
    let reported = if text(row, "source") == "reported" { " (reported)" } else { "" };
    vec![time, text(row, "user_email"), text(row, "command_code"), result + reported, text(row, "id")]
}
