//! The built-in CRM, and a few records to try it on.

use crate::app::App;
use crate::client::Client;
use crate::print::text;
use anyhow::Result;
use aura_core::definition::Source;
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::json;
use std::path::Path;

struct Customer {
    name: &'static str,
    status: &'static str,
    city: &'static str,
    notes: &'static str,
    deal: Option<Deal>,
}

struct Deal {
    title: &'static str,
    amount: &'static str,
    closes_in_days: i64,
}

const CUSTOMERS: [Customer; 5] = [
    Customer {
        name: "Acme Ltd",
        status: "active",
        city: "Lisbon",
        notes: "Renewal due in spring.",
        deal: Some(Deal {
            title: "Support renewal",
            amount: "12000",
            closes_in_days: 14,
        }),
    },
    Customer {
        name: "Bäckerei Müller",
        status: "active",
        city: "München",
        notes: "Wants a second oven line.",
        deal: Some(Deal {
            title: "Oven line",
            amount: "48500.50",
            closes_in_days: 45,
        }),
    },
    Customer {
        name: "青葉商事",
        status: "active",
        city: "仙台",
        notes: "来月に見積もりを送る。",
        deal: Some(Deal {
            title: "Warehouse scanners",
            amount: "7300",
            closes_in_days: 30,
        }),
    },
    Customer {
        name: "Northern Freight",
        status: "active",
        city: "Oslo",
        notes: "Pays within 60 days.",
        deal: None,
    },
    Customer {
        name: "Old Mill Prints",
        status: "archived",
        city: "Leeds",
        notes: "Closed its shop.",
        deal: None,
    },
];

pub fn app() -> Result<App> {
    let sources = vec![
        Source {
            path: "crm.yaml".into(),
            text: include_str!("../../../examples/crm/crm.yaml").into(),
        },
        Source {
            path: "customer.query.json".into(),
            text: include_str!("../../../examples/crm/customer.query.json").into(),
        },
    ];
    App::check(sources, Path::new("crm"))
}

pub async fn add(client: &Client) -> Result<()> {
    for customer in CUSTOMERS {
        let arguments = json!({
            "name": customer.name,
            "status": customer.status,
            "city": customer.city,
            "notes": customer.notes,
        });
        let created = client.call("cmd:customer.create", &arguments).await?;
        let Some(deal) = customer.deal else { continue };
        let closes_at = Timestamp::now() + SignedDuration::from_hours(deal.closes_in_days * 24);
        let arguments = json!({
            "title": deal.title,
            "customer": text(&created, "record/id"),
            "amount": deal.amount,
            "close_on": TimeZone::UTC.to_datetime(closes_at).date(),
        });
        client.call("cmd:deal.create", &arguments).await?;
    }
    Ok(())
}
