//! `aura-mcp` beside AWS's Python MCP handler, each under a loopback Runtime API on the DynamoDB emulator.

use crate::aura::Aura;
use crate::emulator::Emulator;
use crate::http::{text, tool_call};
use crate::{Options, apps};
use anyhow::{Context, Result};
use serde_json::{Value as Json, json};
use std::path::Path;
use std::process::{Command, Stdio};

const TOOLS: usize = 1000;
const ROUNDS: usize = 3;
/// Each member of the probe's report, and its label.
const MEASURES: [(&str, &str); 4] = [
    ("cold_ms", "Cold start, ms"),
    ("warm_ms", "Warm call, ms"),
    ("cpu_ms_per_call", "CPU a call, ms"),
    ("peak_mib", "Peak memory, MiB"),
];

pub async fn beside_python(options: &Options) -> Result<()> {
    let folder = options.temporary_folder()?;
    let emulator = Emulator::start().await?;
    let mut own_probe = aura_probe(options, &emulator, folder.path()).await?;
    let mut peer_probe = peer_probe(options, &emulator, folder.path())?;

    let mut own_reports = Vec::new();
    let mut peer_reports = Vec::new();
    for _ in 0..ROUNDS {
        own_reports.push(run_probe(&mut own_probe)?);
        peer_reports.push(run_probe(&mut peer_probe)?);
    }

    println!("\n| With {TOOLS} tools | aura-mcp | Python | Ratio |");
    println!("|---|---|---|---|");
    for (measure, label) in MEASURES {
        let own = median(&own_reports, measure)?;
        let peer = median(&peer_reports, measure)?;
        println!("| {label} | {own:.2} | {peer:.2} | {:.1} |", peer / own);
    }
    Ok(())
}

/// Stores a large app and one customer, and gives the probe that has `aura-mcp` get that customer.
async fn aura_probe(options: &Options, emulator: &Emulator, folder: &Path) -> Result<Command> {
    apps::write_large_app(folder, TOOLS)?;
    let arguments = [&folder.to_string_lossy(), "--dynamodb", "bench"];
    let aura = Aura::start(options, &arguments, &emulator.variables())?;
    let mut connection = aura.endpoint.connect().await?;
    let id = connection
        .create("cmd:customer.create", &json!({ "name": "Acme" }))
        .await?;
    let call = folder.join(".aura-call");
    std::fs::write(
        &call,
        tool_call("get_crm_customer", &json!({ "id": id }).to_string()),
    )?;

    let mut probe = probe(options, emulator, &call, &text(&aura.ready, "/token")?);
    probe.arg(options.target.join("release/aura-mcp"));
    let variables = aura.ready.get("lambda_env").and_then(Json::as_object);
    for (name, value) in variables.context("no lambda_env")? {
        if let Some(value) = value.as_str() {
            probe.env(name, value);
        }
    }
    Ok(probe)
}

/// The same for the peer, whose script stores the customer and prints a token when it is run by itself.
fn peer_probe(options: &Options, emulator: &Emulator, folder: &Path) -> Result<Command> {
    let call = folder.join(".peer-call");
    std::fs::write(&call, tool_call("get_customer", r#"{"id":"1"}"#))?;
    let output = python(options, emulator)
        .arg("python_lambda_peer.py")
        .output()?;
    let token = String::from_utf8(output.stdout)?;

    let mut probe = probe(options, emulator, &call, token.trim());
    probe.arg(options.python());
    probe.args(["-m", "awslambdaric", "python_lambda_peer.handler"]);
    Ok(probe)
}

/// The probe's command line, up to where the function's own begins.
fn probe(options: &Options, emulator: &Emulator, call: &Path, token: &str) -> Command {
    let mut probe = python(options, emulator);
    probe.args(["lambda_probe.py", "--expect", "Acme", "--token", token]);
    probe.arg("--body").arg(call).arg("--");
    probe
}

fn python(options: &Options, emulator: &Emulator) -> Command {
    let mut python = Command::new(options.python());
    python
        .current_dir("tests/bench")
        .env_clear()
        .envs(emulator.variables());
    python
}

fn run_probe(probe: &mut Command) -> Result<Json> {
    let output = probe.stderr(Stdio::inherit()).output()?;
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn median(reports: &[Json], measure: &str) -> Result<f64> {
    let mut figures = Vec::new();
    for report in reports {
        let figure = report.get(measure).and_then(Json::as_f64);
        figures.push(figure.with_context(|| format!("no {measure} in {report}"))?);
    }
    figures.sort_by(f64::total_cmp);
    figures
        .get(figures.len() / 2)
        .copied()
        .context("no reports")
}
