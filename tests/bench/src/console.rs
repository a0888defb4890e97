//! How long the console's pages take, over a long audit trail.

use crate::Options;
use crate::aura::Aura;
use crate::browser::Browser;
use crate::http::text;
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::time::Instant;

const ROWS: usize = 100_000;

pub async fn pages(options: &Options) -> Result<()> {
    let aura = Aura::start(options, &["examples/crm"], &[])?;
    aura.add_customers(ROWS).await?;
    let mut connection = aura.endpoint.connect().await?;
    let created = connection
        .call(
            "cmd:customer.create",
            &json!({ "name": "Acme", "status": "archived" }),
        )
        .await?;
    let (record, call) = (text(&created, "/record/id")?, text(&created, "/call_id")?);
    let held = text(
        &connection
            .call("cmd:customer.delete", &json!({ "id": record }))
            .await?,
        "/approval/id",
    )?;

    let browser = Browser::signed_in(&aura).await?;

    println!("\n| Console page, over {ROWS} audit rows | Median ms |\n|---|---|");
    let pages = format!(
        "audit audit?success=false audit?token=none audit/{call} approvals approvals/{held} tools tools/cmd:customer.create records \
        records?query=acme records/crm_customer records/crm_customer/{record} settings/clients settings/tokens \
        settings/users settings/roles settings/vaults settings/account"
    );
    for page in pages.split_whitespace() {
        let mut times = Vec::new();
        for _ in 0..21 {
            let started = Instant::now();
            let response = browser.open(page).await?;
            ensure!(
                response.status() == 200 && !response.text().await?.contains("notice bad"),
                "{page} failed"
            );
            times.push(started.elapsed());
        }
        times.sort();
        let label = [&call, &held, &record]
            .iter()
            .fold(page.to_owned(), |page, id| page.replace(*id, "ID"));
        println!(
            "| `{label}` | {:.1} |",
            times.get(10).context("no times")?.as_secs_f64() * 1e3
        );
    }
    Ok(())
}
