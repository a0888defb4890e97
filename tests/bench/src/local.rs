//! The five calls on one process and SQLite, beside Google's MCP Toolbox.

use crate::aura::{self, Aura};
use crate::chart::{self, Rates};
use crate::customers::Work;
use crate::load::{self, MANY_CONNECTIONS, Timings};
use crate::{Options, toolbox};
use anyhow::Result;
use std::path::Path;

const BARE_COMMITS: usize = 3000;

pub async fn beside_toolbox(options: &Options) -> Result<()> {
    let aura = Aura::start_crm(options)?;
    let folder = options.temporary_folder()?;
    let ids = aura.add_customers(options.records).await?;
    let (peer, peer_process) = toolbox::start(options, folder.path()).await?;

    println!(
        "\n{} customers. Each pair is Aura / Toolbox.\n",
        options.records
    );
    println!(
        "| Call | Calls a second, 32 connections | Ratio | p99 ms, 32 connections | Median ms, 1 connection |"
    );
    println!("|---|---|---|---|---|");
    let seconds = options.seconds;
    let mut rates = Vec::new();
    for work in Work::ALL {
        let own_request = || aura::request(work, &ids);
        let peer_request = || toolbox::request(work, ids.len());
        let own_alone = load::run(&aura.endpoint, 1, seconds / 5.0, &own_request).await?;
        let peer_alone = load::run(&peer, 1, seconds / 5.0, &peer_request).await?;
        let own_busy = load::run(&aura.endpoint, MANY_CONNECTIONS, seconds, &own_request).await?;
        let peer_busy = load::run(&peer, MANY_CONNECTIONS, seconds, &peer_request).await?;
        println!(
            "| {work:?} | {:.0} / {:.0} | {:.1} | {:.1} / {:.1} | {:.2} / {:.2} |",
            own_busy.per_second,
            peer_busy.per_second,
            own_busy.per_second / peer_busy.per_second,
            own_busy.p99_ms(),
            peer_busy.p99_ms(),
            own_alone.median_ms(),
            peer_alone.median_ms()
        );
        rates.push(Rates {
            label: format!("{work:?}"),
            aura: own_busy.per_second,
            toolbox: peer_busy.per_second,
        });
    }

    let own_memory = aura.process.peak_megabytes()?;
    let peer_memory = peer_process.peak_megabytes()?;
    println!("\nPeak memory: {own_memory:.0} / {peer_memory:.0} MB.");
    let commit_ms = bare_commits(&folder.path().join("bare.db"))?.median_ms();
    println!("One bare durable SQLite commit, of one row: {commit_ms:.2} ms.");
    std::fs::write(options.target.join("performance.svg"), chart::bars(&rates))?;
    Ok(())
}

/// The least that a durable write can cost on this disk.
fn bare_commits(file: &Path) -> Result<Timings> {
    let connection = rusqlite::Connection::open(file)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (body BLOB)",
    )?;
    let mut insert = connection.prepare("INSERT INTO rows VALUES (randomblob(300))")?;
    load::repeat(BARE_COMMITS, || {
        insert.execute([])?;
        Ok(())
    })
}
