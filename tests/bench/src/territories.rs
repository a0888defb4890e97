//! A rep's first page among many customers, beside the same page for the admin, to whom no row rule applies.

use crate::Options;
use crate::aura::{Aura, tool_request};
use crate::http::Connection;
use crate::load;
use anyhow::{Result, ensure};
use serde_json::json;

const APP: &str = "tests/e2e/apps/territories.yaml";
/// It holds this many times `--records`.
const SCALE: usize = 20;
/// The customers that the rep sees. Each of the rule's four alternatives shows them a quarter.
const SEEN: usize = 200;
const CUSTOMERS_OF_A_TEAM: usize = 200;
const CREATE: &str = "cmd:customer.create";
const REP: &str = "rep@example.com";

pub async fn first_pages(options: &Options) -> Result<()> {
    let count = (options.records * SCALE).max(SEEN);
    let aura = Aura::start(options, &[APP], &[])?;
    let rep = aura.add_account(REP, "rep").await?;
    let mut connection = aura.endpoint.connect().await?;
    let shared = fill(&mut connection, count).await?;
    // Otherwise the server would seal the rows of all those creates while it is measured.
    aura.measure_cli(&["audit", "seal"])?;
    connection.act_as(&rep);
    let total = json!({ "with_total": true });
    let page = connection.call("list:customer", &total).await?;
    ensure!(
        page.get("total") == Some(&json!(SEEN)),
        "the rep got {page}"
    );

    println!("\n| Median ms, {count} customers | A rep who sees {SEEN} | No row rule | Ratio |");
    println!("|---|---|---|---|");
    let sorted = |key: &str| json!({ "sort": [key] });
    for (title, tool, arguments, expected) in [
        ("Oldest first", "list_customer", json!({}), "Trading"),
        (
            "Newest first",
            "list_customer",
            sorted("-created_at"),
            "Trading",
        ),
        (
            "Last changed first",
            "list_customer",
            sorted("-updated_at"),
            "Trading",
        ),
        (
            "By owner, which is indexed",
            "list_customer",
            sorted("owner"),
            "Trading",
        ),
        (
            "By name, which is not",
            "list_customer",
            sorted("name"),
            "Trading",
        ),
        (
            "A keyword that all have",
            "list_customer",
            json!({ "keyword": "trading" }),
            "Trading",
        ),
        ("Orders, through `via`", "list_order", json!({}), "Trading"),
        (
            "Their sum, against a running total",
            "nq_revenue",
            json!({}),
            "total",
        ),
        (
            "One shared customer",
            "get_customer",
            json!({ "id": shared }),
            "Trading",
        ),
    ] {
        let as_admin = || tool_request(tool, arguments.clone(), expected);
        let as_rep = || as_admin().with_token(&rep);
        let seconds = options.seconds / 5.0;
        let ruled = load::run(&aura.endpoint, 1, seconds, &as_rep).await?;
        let plain = load::run(&aura.endpoint, 1, seconds, &as_admin).await?;
        let [ruled, plain] = [ruled, plain].map(|timings| timings.median_ms());
        println!(
            "| {title} | {ruled:.2} | {plain:.2} | {:.1} |",
            ruled / plain
        );
    }
    Ok(())
}

/// Spreads the rep's customers evenly among the others, each with an order. It gives the id of a shared one.
async fn fill(admin: &mut Connection, count: usize) -> Result<String> {
    let led = admin
        .create("cmd:team.create", &json!({ "manager": REP }))
        .await?;
    let joined = admin.create("cmd:team.create", &json!({})).await?;
    let member = json!({ "team": joined, "person": REP });
    admin.create("cmd:member.create", &member).await?;

    let mut shared = String::new();
    for n in 0..SEEN {
        add_foreign(admin, count / SEEN - 1).await?;
        let name = random_name();
        let customer = match n % 4 {
            0 => {
                admin
                    .create(CREATE, &json!({ "name": name, "owner": REP }))
                    .await?
            }
            1 => {
                admin
                    .create(CREATE, &json!({ "name": name, "team": led }))
                    .await?
            }
            2 => {
                admin
                    .create(CREATE, &json!({ "name": name, "team": joined }))
                    .await?
            }
            _ => {
                shared = admin.create(CREATE, &json!({ "name": name })).await?;
                let share = json!({ "customer": shared, "person": REP });
                admin.create("cmd:share.create", &share).await?;
                shared.clone()
            }
        };
        let order = json!({ "customer": customer, "amount": 1 });
        admin.create("cmd:order.place", &order).await?;
    }
    Ok(shared)
}

/// Adds customers that the rep does not see, a team of them in each call.
async fn add_foreign(admin: &mut Connection, count: usize) -> Result<()> {
    let customers: Vec<_> = (0..count)
        .map(|_| json!({ "name": random_name() }))
        .collect();
    for of_team in customers.chunks(CUSTOMERS_OF_A_TEAM) {
        let team = json!({ "name": "Others", "customers": of_team });
        admin.create("cmd:team.create", &team).await?;
    }
    Ok(())
}

fn random_name() -> String {
    format!("N{} Trading", fastrand::u32(..))
}
