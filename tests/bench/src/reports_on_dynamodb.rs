//! The same reports on the DynamoDB emulator. Its own speed says nothing of DynamoDB's, so this measures Aura's CPU time.

use crate::aura::Aura;
use crate::emulator::Emulator;
use crate::{Options, questions, reports, sales};
use anyhow::Result;

/// It holds this many times `--records`.
const SCALE: usize = 3;
const ASKS: usize = 5;

pub async fn cpu_time(options: &Options) -> Result<()> {
    let count = options.records * SCALE;
    let emulator = Emulator::start().await?;
    let aura = Aura::start(
        options,
        &[sales::APP, "--dynamodb", "reports"],
        &emulator.variables(),
    )?;
    reports::fill_aura(&aura.endpoint, count).await?;

    println!("\n| {count} sales on the emulator | CPU ms | Microseconds a sale |\n|---|---|---|");
    for question in questions::all(count) {
        let before = aura.process.cpu_ms()?;
        for _ in 0..ASKS {
            reports::time(&aura.endpoint, &reports::ask(&question)).await?;
        }
        let each = (aura.process.cpu_ms()? - before) / ASKS as f64;
        println!(
            "| {} | {each:.0} | {:.1} |",
            question.title,
            each * 1e3 / count as f64
        );
    }
    println!("\nPeak memory is {:.0} MB.", aura.process.peak_megabytes()?);
    Ok(())
}
