//! The five calls through each door: MCP, REST, the stdio bridge and the CLI.

use crate::Options;
use crate::aura::{self, Aura, Call};
use crate::customers::Work;
use crate::load::{self, Request, milliseconds};
use crate::process::Process;
use anyhow::{Context, Result};
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdin, ChildStdout};
use std::time::Instant;

const BRIDGE_CALLS: usize = 1000;
const CLI_CALLS: usize = 50;

pub async fn calls(options: &Options) -> Result<()> {
    let aura = Aura::start_crm(options)?;
    let ids = aura.add_customers(options.records).await?;

    let started = Instant::now();
    let mut bridge = Bridge::start(&aura)?;
    bridge.send(aura::request(Work::Get, &ids))?;
    let first_ms = milliseconds(started.elapsed());
    println!("\n`aura mcp serve` gave its first answer {first_ms:.1} ms after it was started.\n");

    println!("| Median ms, one caller | MCP | REST | stdio | `aura call` |");
    println!("|---|---|---|---|---|");
    let seconds = options.seconds / 5.0;
    for work in Work::ALL {
        let call = || Call::random(work, &ids);
        let mcp = load::run(&aura.endpoint, 1, seconds, &|| call().over_mcp()).await?;
        let rest = load::run(&aura.endpoint, 1, seconds, &|| call().over_rest()).await?;
        let stdio = load::repeat(BRIDGE_CALLS, || bridge.send(call().over_mcp()))?;
        let cli = load::repeat(CLI_CALLS, || call_with_cli(&aura, call()))?;
        println!(
            "| {work:?} | {:.2} | {:.2} | {:.2} | {:.2} |",
            mcp.median_ms(),
            rest.median_ms(),
            stdio.median_ms(),
            cli.median_ms()
        );
    }
    Ok(())
}

fn call_with_cli(aura: &Aura, call: Call) -> Result<()> {
    let output = aura
        .cli(&["call", "--json", call.tool, &call.arguments])
        .output()?;
    // The CLI prints the answer that it got over REST.
    call.over_rest().check(&output.stdout)
}

struct Bridge {
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    _process: Process,
}

impl Bridge {
    fn start(aura: &Aura) -> Result<Self> {
        let mut process = Process::spawn(&mut aura.cli(&["mcp", "serve"]))?;
        let input = process
            .child
            .stdin
            .take()
            .context("the bridge has no pipes")?;
        let output = process
            .child
            .stdout
            .take()
            .context("the bridge has no pipes")?;
        Ok(Self {
            input,
            output: BufReader::new(output).lines(),
            _process: process,
        })
    }

    /// Sends a request, and checks its answer.
    fn send(&mut self, request: Request) -> Result<()> {
        self.input
            .write_all(format!("{}\n", request.body).as_bytes())?;
        let answer = self.output.next().context("the bridge stopped")??;
        request.check(answer.as_bytes())
    }
}
