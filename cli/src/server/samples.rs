//! The built-in CRM, and a few records to try it on.

use crate::app::App;
use crate::client::Client;
use crate::print::text;
use anyhow::Result;
use aura_core::definition::Source;
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::json;
use std::path::Path;

pub fn app() -> Result<App> {
    let files = [
        ("crm.yaml", include_str!("../../../examples/crm/crm.yaml")),
        (
            "customer.query.json",
            include_str!("../../../examples/crm/customer.query.json"),
        ),
    ];
    App::check(
        files
            .map(|(path, text)| Source {
                path: path.into(),
                text: text.into(),
            })
            .into(),
        Path::new("crm"),
    )
}

pub async fn add(client: &Client) -> Result<()> {
    let customers = [
        (
            "Acme Ltd",
            "active",
            "Lisbon",
            "Renewal due in spring.",
            Some(("Support renewal", "12000", 14)),
        ),
        (
            "Bäckerei Müller",
            "active",
            "München",
            "Wants a second oven line.",
            Some(("Oven line", "48500.50", 45)),
        ),
        (
            "青葉商事",
            "active",
            "仙台",
            "来月に見積もりを送る。",
            Some(("Warehouse scanners", "7300", 30)),
        ),
        (
            "Northern Freight",
            "active",
            "Oslo",
            "Pays within 60 days.",
            None,
        ),
        (
            "Old Mill Prints",
            "archived",
            "Leeds",
            "Closed its shop.",
            None,
        ),
    ];
    for (name, status, city, notes, deal) in customers {
        let customer = client
            .call(
                "cmd:customer.create",
                &json!({ "name": name, "status": status, "city": city, "notes": notes }),
            )
            .await?;
        if let Some((title, amount, days)) = deal {
            let close_on = TimeZone::UTC
                .to_datetime(Timestamp::now() + SignedDuration::from_hours(days * 24))
                .date();
            let deal = json!({ "title": title, "customer": text(&customer, "record/id"), "amount": amount, "close_on": close_on });
            client.call("cmd:deal.create", &deal).await?;
        }
    }
    Ok(())
}
