//! Stores a call that a client says it made. Aura did not see it, and the row says so.

use aura_engine::identity::Caller;
use aura_engine::instance::Instance;
use aura_engine::trail::{Actor, Phase, Row, Source, record, redact};
use aura_types::value::{Json, Kind};
use aura_types::{CallId, Code, Error, Result};
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Report {
    tool_name: String,
    #[serde(default)]
    input: Json,
    #[serde(default)]
    output: Json,
    success: bool,
    error_message: Option<String>,
    duration_ms: Option<f64>,
}

pub async fn report(
    instance: &Instance,
    caller: &Caller,
    mut report: Report,
    client: Option<&str>,
) -> Result<CallId> {
    if !(1..=128).contains(&report.tool_name.len()) {
        return Err(Error::invalid("`toolName` must have 1 to 128 characters."));
    }
    for json in [&mut report.input, &mut report.output] {
        Kind::Json
            .parse(json, &caller.catalog.settings.zone)
            .map_err(|why| Error::invalid(format!("A value {why}.")))?;
        redact::redact_named(&caller.catalog, json);
    }
    let tool = caller.catalog.tool(&report.tool_name);
    let defined_by = Some((caller.catalog.version, tool.and_then(|tool| tool.model())));
    let code = tool.map_or(report.tool_name.as_str(), |tool| &tool.code);
    let mut row = Row::new(instance.next_call_id(), Actor::of(caller, client), code).through_mcp();
    if !report.success {
        row = row.failed(
            Phase::McpTool,
            Code::UpstreamFailed.because(report.error_message.unwrap_or_default()),
        );
    }
    let duration_ms = report
        .duration_ms
        .filter(|duration| duration.is_finite())
        .unwrap_or(0.0);
    let row = Row {
        source: Source::Reported,
        arguments: report.input,
        output: report.output,
        duration_ms,
        defined_by,
        ..row
    };
    record(instance, &row).await?;
    Ok(row.id)
}
