//! `aura-mcp` beside AWS's Python MCP handler, each under a loopback Runtime API on the DynamoDB emulator.

use crate::Options;
use crate::aura::Aura;
use crate::http::{Endpoint, text, tool_call};
use crate::process::Process;
use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};
use std::path::Path;
use std::process::{Command, Stdio};

const TOOLS: usize = 1000;
const ROUNDS: usize = 3;
const MEASURES: [(&str, &str); 4] = [
    ("cold_ms", "Cold start, ms"),
    ("warm_ms", "Warm call, ms"),
    ("cpu_ms_per_call", "CPU a call, ms"),
    ("peak_mib", "Peak memory, MiB"),
];

pub async fn beside_python(options: &Options) -> Result<()> {
    let (folder, emulator) = (tempfile::tempdir_in(&options.target)?, Endpoint::free()?);
    ensure!(
        Command::new("infra/emulator")
            .arg("--install")
            .status()?
            .success(),
        "the emulator did not build"
    );
    let _emulator = Process(
        Command::new("infra/emulator")
            .arg(emulator.port.to_string())
            .stdout(Stdio::null())
            .spawn()?,
    );
    emulator.ready().await?;
    let url = format!("http://127.0.0.1:{}", emulator.port);
    let aws = [
        ("AWS_ENDPOINT_URL", url.as_str()),
        ("AWS_REGION", "us-east-1"),
        ("AWS_DEFAULT_REGION", "us-east-1"),
        ("AWS_ACCESS_KEY_ID", "bench"),
        ("AWS_SECRET_ACCESS_KEY", "bench"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    let python = || {
        let mut python = Command::new(options.target.join("peers/bin/python"));
        python.current_dir("tests/bench").env_clear().envs(aws);
        python
    };

    write_app(folder.path(), TOOLS)?;
    let aura = Aura::start(
        options,
        &[&folder.path().to_string_lossy(), "--dynamodb", "bench"],
        &aws,
    )?;
    let created = aura
        .endpoint
        .connect()
        .await?
        .call("cmd:customer.create", &json!({ "name": "Acme" }))
        .await?;
    let (own_call, peer_call) = (
        folder.path().join(".aura-call"),
        folder.path().join(".peer-call"),
    );
    std::fs::write(
        &own_call,
        tool_call(
            "get_crm_customer",
            &json!({ "id": text(&created, "/record/id")? }).to_string(),
        ),
    )?;
    std::fs::write(&peer_call, tool_call("get_customer", r#"{"id":"1"}"#))?;
    let peer_token = String::from_utf8(python().arg("python_lambda_peer.py").output()?.stdout)?;

    let probe = |call: &Path, token: &str| {
        let mut probe = python();
        probe
            .args([
                "lambda_probe.py",
                "--expect",
                "Acme",
                "--token",
                token.trim(),
                "--body",
            ])
            .arg(call)
            .arg("--");
        probe
    };
    let variables = aura
        .ready
        .get("lambda_env")
        .and_then(Json::as_object)
        .context("no lambda_env")?;
    let (mut own, mut peer) = (
        probe(&own_call, &text(&aura.ready, "/token")?),
        probe(&peer_call, &peer_token),
    );
    own.arg(options.target.join("release/aura-mcp")).envs(
        variables
            .iter()
            .filter_map(|(name, value)| Some((name, value.as_str()?))),
    );
    peer.arg(options.target.join("peers/bin/python")).args([
        "-m",
        "awslambdaric",
        "python_lambda_peer.handler",
    ]);
    drop(aura);

    let run = |command: &mut Command| {
        anyhow::Ok(serde_json::from_slice::<Json>(
            &command.stderr(Stdio::inherit()).output()?.stdout,
        )?)
    };
    let rounds = (0..ROUNDS)
        .map(|_| Ok([run(&mut own)?, run(&mut peer)?]))
        .collect::<Result<Vec<_>>>()?;
    println!("\n| With {TOOLS} tools | aura-mcp | Python | Ratio |\n|---|---|---|---|");
    for (measure, label) in MEASURES {
        let [own, peer] = [0, 1].map(|side| {
            let mut figures: Vec<_> = rounds
                .iter()
                .filter_map(|round| round.get(side)?.get(measure)?.as_f64())
                .collect();
            figures.sort_by(f64::total_cmp);
            figures.get(ROUNDS / 2).copied().unwrap_or(f64::NAN)
        });
        println!("| {label} | {own:.2} | {peer:.2} | {:.1} |", peer / own);
    }
    Ok(())
}

/// The CRM, and as many more models of five tools each as it takes to pass `tools`.
pub fn write_app(folder: &Path, tools: usize) -> Result<()> {
    for file in ["crm.yaml", "customer.query.json"] {
        std::fs::copy(Path::new("examples/crm").join(file), folder.join(file))?;
    }
    for n in 0..tools / 5 {
        let command = |verb: &str, inputs: &[&str]| {
            let config = json!({ "type": verb, "permissions": [format!("app.item{n}.write")], "input_fields": inputs });
            json!({ "code": format!("item{n}.{verb}"), "model_code": format!("item{n}"), "agent_hint": format!("{verb} an item of kind {n}."), "execution_config": config })
        };
        let fields = json!([
            { "code": "name", "type": "string", "required": true, "searchable": true },
            { "code": "state", "type": "enum", "values": ["new", "used", "gone"], "indexed": true },
            { "code": "price", "type": "decimal", "scale": 2 },
            { "code": "due_on", "type": "date" },
        ]);
        let inputs = ["name", "state", "price", "due_on"];
        let model = json!({ "code": format!("item{n}"), "read_permission": format!("app.item{n}.read"), "fields": fields });
        let app = json!({ "models": [model], "commands": [command("create", &inputs), command("update", &inputs), command("delete", &[])] });
        std::fs::write(folder.join(format!("item{n}.json")), app.to_string())?;
    }
    Ok(())
}
