//! The benchmarks of one process on SQLite.

use crate::aura::{self, Aura};
use crate::load::{self, Request, Timings};
use crate::process::Process;
use crate::{Options, toolbox};
use anyhow::{Context, Result};
use std::io::{BufRead, BufReader, Write};
use std::time::Instant;

pub struct Customer {
    pub name: String,
    pub status: &'static str,
    pub email: String,
    pub city: &'static str,
    pub notes: &'static str,
}

impl Customer {
    pub fn nth(n: usize, of: usize) -> Self {
        let (name, email) = (
            format!("Acme {} Ltd", Self::word(n, of)),
            format!("c{n}@example.com"),
        );
        Self {
            name,
            status: if n.is_multiple_of(2) {
                "active"
            } else {
                "archived"
            },
            email,
            city: "Lisbon",
            notes: "Renewal due in spring",
        }
    }

    /// A word that ten customers share, and that begins no other word.
    pub fn word(n: usize, of: usize) -> String {
        format!("w{:07}", n % (of / 10))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Work {
    Get,
    List,
    Search,
    Count,
    Create,
}

impl Work {
    /// Creates come last, so that both sides hold the same records for the rest.
    pub const ALL: [Self; 5] = [
        Self::Get,
        Self::List,
        Self::Search,
        Self::Count,
        Self::Create,
    ];

    pub fn expected(self, n: usize, of: usize) -> (String, usize) {
        let Customer {
            name,
            status,
            email,
            ..
        } = Customer::nth(n, of);
        match self {
            Self::Get => (email, 1),
            Self::List => (status.into(), 20),
            Self::Search => (name, 10),
            Self::Count => (format!(":{}", of / 2), 2),
            Self::Create => (name, 1),
        }
    }
}

pub async fn beside_toolbox(options: &Options) -> Result<()> {
    let (aura, folder) = (
        Aura::start(options, &["examples/crm"], &[])?,
        tempfile::tempdir_in(&options.target)?,
    );
    let ids = aura.add_customers(options.records).await?;
    let (peer, peer_process) = toolbox::start(options, folder.path()).await?;
    println!(
        "\n{} customers. Each pair is Aura / Toolbox.\n",
        options.records
    );
    println!(
        "| Call | Calls a second, 32 connections | Ratio | p99 ms, 32 connections | Median ms, 1 connection |\n|---|---|---|---|---|"
    );
    let mut rates = Vec::new();
    for work in Work::ALL {
        let both = async |connections, seconds| {
            let own = load::run(&aura.endpoint, connections, seconds, &|| {
                aura::request(work, &ids)
            })
            .await?;
            anyhow::Ok((
                own,
                load::run(&peer, connections, seconds, &|| {
                    toolbox::request(work, ids.len())
                })
                .await?,
            ))
        };
        let (alone, (own, other)) = (
            both(1, options.seconds / 5.0).await?,
            both(32, options.seconds).await?,
        );
        rates.push((format!("{work:?}"), [own.per_second, other.per_second]));
        print!(
            "| {work:?} | {:.0} / {:.0} | {:.1} ",
            own.per_second,
            other.per_second,
            own.per_second / other.per_second
        );
        println!(
            "| {:.1} / {:.1} | {:.2} / {:.2} |",
            own.milliseconds(99),
            other.milliseconds(99),
            alone.0.milliseconds(50),
            alone.1.milliseconds(50)
        );
    }
    println!(
        "\nPeak memory: {:.0} / {:.0} MB.",
        aura.process.peak_megabytes()?,
        peer_process.peak_megabytes()?
    );
    println!(
        "One bare durable SQLite commit, of one row: {:.2} ms.",
        bare_commit(&folder.path().join("bare.db"))?.milliseconds(50)
    );
    Ok(std::fs::write(
        options.target.join("performance.svg"),
        crate::chart::bars(&rates),
    )?)
}

fn bare_commit(file: &std::path::Path) -> Result<Timings> {
    let connection = rusqlite::Connection::open(file)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (body BLOB)",
    )?;
    let mut insert = connection.prepare("INSERT INTO rows VALUES (randomblob(300))")?;
    repeat(3000, || Ok(insert.execute([]).map(drop)?))
}

pub async fn doors(options: &Options) -> Result<()> {
    let aura = Aura::start(options, &["examples/crm"], &[])?;
    let ids = aura.add_customers(options.records).await?;
    let started = Instant::now();
    let mut bridge = Process(aura.cli(&["mcp", "serve"]).spawn()?);
    let (mut input, output) = bridge
        .0
        .stdin
        .take()
        .zip(bridge.0.stdout.take())
        .context("the bridge has no pipes")?;
    let mut lines = BufReader::new(output).lines();
    let mut over_stdio = |request: Request| {
        input.write_all(format!("{}\n", request.body).as_bytes())?;
        request.check(lines.next().context("the bridge stopped")??.as_bytes())
    };
    over_stdio(aura::request(Work::Get, &ids))?;
    println!(
        "\n`aura mcp serve` gave its first answer {:.1} ms after it was started.\n",
        started.elapsed().as_secs_f64() * 1e3
    );

    println!("| Median ms, one caller | MCP | REST | stdio | `aura call` |\n|---|---|---|---|---|");
    for work in Work::ALL {
        let over_rest = || {
            let n = fastrand::usize(..ids.len());
            let (tool, body) = aura::call(work, &ids, n);
            Request {
                token: None,
                path: format!("/api/tools/{tool}"),
                body,
                expected: work.expected(n, ids.len()),
            }
        };
        let over_cli = || {
            let request = over_rest();
            request.check(
                &aura
                    .cli(&[
                        "call",
                        "--json",
                        request.path.trim_start_matches("/api/tools/"),
                        &request.body,
                    ])
                    .output()?
                    .stdout,
            )
        };
        let mcp = load::run(&aura.endpoint, 1, options.seconds / 5.0, &|| {
            aura::request(work, &ids)
        })
        .await?;
        let rest = load::run(&aura.endpoint, 1, options.seconds / 5.0, &over_rest).await?;
        let (stdio, cli) = (
            repeat(1000, || over_stdio(aura::request(work, &ids)))?,
            repeat(50, over_cli)?,
        );
        println!(
            "| {work:?} | {} |",
            [mcp, rest, stdio, cli]
                .map(|timings| format!("{:.2}", timings.milliseconds(50)))
                .join(" | ")
        );
    }
    Ok(())
}

pub fn repeat(times: usize, mut once: impl FnMut() -> Result<()>) -> Result<Timings> {
    let started = Instant::now();
    let timed = |_| {
        let begun = Instant::now();
        once().map(|()| begun.elapsed())
    };
    Ok(Timings::new(
        (0..times).map(timed).collect::<Result<_>>()?,
        started.elapsed(),
    ))
}
