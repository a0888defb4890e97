//! What the benchmark's reports cost on DynamoDB.

use super::dynamodb::start_with;
use super::proxy::Fault;
use super::usage;
use crate::harness::User;
use futures_util::future::join_all;
use serde_json::{Value, json};

const APP: &str = include_str!("../../bench/sales.yaml");
const SALES: usize = 5000;
const CUSTOMERS: usize = 100;
/// One sale in this many is not done.
const RARELY: usize = 500;
const CALLS_AT_ONCE: usize = 50;

async fn create_all(admin: &User, tool: &str, each: Vec<Value>) -> Vec<String> {
    let mut ids = Vec::new();
    for some in each.chunks(CALLS_AT_ONCE) {
        let calls = some
            .iter()
            .map(|arguments| admin.rest(tool, arguments.clone()));
        ids.extend(join_all(calls).await.into_iter().map(|answer| answer.id()));
    }
    ids
}

fn sale(n: usize, customer: &str) -> Value {
    json!({
        "number": format!("S-{n:07}"),
        "customer": customer,
        "day": format!("2026-{:02}-15", 1 + n * 12 / SALES),
        "status": if n.is_multiple_of(RARELY) { "open" } else { "done" },
        "channel": if n.is_multiple_of(4) { "web" } else { "shop" },
        "quantity": 1 + n % 9,
        "amount": format!("{}.50", 10_000 + n),
    })
}

/// Each with its title in the manual, and the rows of its answer.
fn questions() -> [(&'static str, Value, usize); 5] {
    let revenue = json!({ "revenue": { "sum": "amount" } });
    let large_web_sales = json!([
        { "field": "channel", "op": "eq", "value": "web" },
        { "field": "quantity", "op": "gte", "value": 8 },
    ]);
    [
        (
            "Sums by month",
            json!({ "group_by": ["day:month"], "aggregates": revenue }),
            12,
        ),
        (
            "Sums by the customer's country",
            json!({ "group_by": ["customer.country"], "aggregates": revenue }),
            7,
        ),
        (
            "The top ten customers",
            json!({ "group_by": ["customer"], "aggregates": revenue, "sort": ["-revenue"], "limit": 10 }),
            10,
        ),
        (
            "`ne` on an indexed field",
            json!({ "where": [{ "field": "status", "op": "ne", "value": "done" }] }),
            SALES / RARELY,
        ),
        (
            "An unindexed filter with a sort",
            json!({ "where": large_web_sales, "sort": ["-amount"] }),
            20,
        ),
    ]
}

/// The round trips and the read units in the manual's row for a question.
fn documented(title: &str) -> [usize; 2] {
    let manual = include_str!("../../../docs/deploy.md");
    let start = format!("| {title} | ");
    let row = manual.lines().find_map(|line| line.strip_prefix(&start));
    let mut cells = row.expect(title).split(" | ");
    [(); 2].map(|()| cells.next().unwrap().parse().unwrap())
}

#[tokio::test(flavor = "multi_thread")]
async fn reports_cost_about_what_is_documented() {
    let (app, proxy) = start_with(&[APP]).await;
    let customers = (0..CUSTOMERS).map(
        |n| json!({ "name": format!("Customer {n}"), "country": format!("Country {}", n % 7) }),
    );
    let customers = create_all(&app.admin, "cmd:customer.create", customers.collect()).await;
    let sales = (0..SALES).map(|n| sale(n, &customers[n % CUSTOMERS]));
    create_all(&app.admin, "cmd:sale.create", sales.collect()).await;

    proxy.inject(|_| Some(Fault::Slow));
    let mut measured = Vec::new();
    for (title, arguments, rows) in questions() {
        proxy.take();
        let page = app.admin.rest("list:sale", arguments).await.ok();
        assert_eq!(page["rows"].as_array().unwrap().len(), rows, "{title}");
        let exchanges = proxy.take();
        let read_units: usize = exchanges.iter().map(usage::read_units).sum();
        measured.push((title, usage::round_trips(&exchanges), read_units));
    }
    // Records fall into shards at random, so the figures vary a little.
    for (title, round_trips, read_units) in &measured {
        let [usual_trips, usual_units] = documented(title);
        assert!(round_trips.abs_diff(usual_trips) <= 1, "{measured:?}");
        assert!(
            read_units.abs_diff(usual_units) <= usual_units / 5,
            "{measured:?}"
        );
    }
}
