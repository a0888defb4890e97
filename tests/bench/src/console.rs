//! How long the console's pages take, over a long audit trail.

use crate::Options;
use crate::aura::Aura;
use crate::browser::Browser;
use crate::http::text;
use crate::load::Timings;
use anyhow::{Result, ensure};
use serde_json::json;
use std::time::Instant;

const ROWS: usize = 100_000;
const LOADS_PER_PAGE: usize = 21;

pub async fn pages(options: &Options) -> Result<()> {
    let aura = Aura::start_crm(options)?;
    aura.add_customers(ROWS).await?;
    let mut connection = aura.endpoint.connect().await?;
    let customer = json!({ "name": "Acme", "status": "archived" });
    let created = connection.call("cmd:customer.create", &customer).await?;
    let record = text(&created, "/record/id")?;
    let call = text(&created, "/call_id")?;
    let held = connection
        .call("cmd:customer.delete", &json!({ "id": record }))
        .await?;
    let approval = text(&held, "/approval/id")?;

    let pages = [
        "audit",
        "audit?success=false",
        "audit?token=none",
        &format!("audit/{call}"),
        "approvals",
        &format!("approvals/{approval}"),
        "tools",
        "tools/cmd:customer.create",
        "records",
        "records?query=acme",
        "records/crm_customer",
        &format!("records/crm_customer/{record}"),
        "settings/clients",
        "settings/tokens",
        "settings/users",
        "settings/roles",
        "settings/vaults",
        "settings/account",
    ];
    let browser = Browser::signed_in(&aura).await?;
    println!("\n| Console page, over {ROWS} audit rows | Median ms |");
    println!("|---|---|");
    for page in pages {
        let timings = time_page(&browser, page).await?;
        let label = page
            .replace(&call, "ID")
            .replace(&approval, "ID")
            .replace(&record, "ID");
        println!("| `{label}` | {:.1} |", timings.median_ms());
    }
    Ok(())
}

async fn time_page(browser: &Browser, page: &str) -> Result<Timings> {
    let started = Instant::now();
    let mut times = Vec::new();
    for _ in 0..LOADS_PER_PAGE {
        let opened = Instant::now();
        let response = browser.open(page).await?;
        ensure!(response.status() == 200, "{page} failed");
        let html = response.text().await?;
        ensure!(!html.contains("notice bad"), "{page} failed");
        times.push(opened.elapsed());
    }
    Ok(Timings::new(times, started.elapsed()))
}
