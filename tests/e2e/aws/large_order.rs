//! What the wholesale example's largest order costs on DynamoDB.

use super::dynamodb::start_with;
use super::proxy::Fault;
use super::usage;
use futures_util::future::join_all;
use serde_json::{Value, json};

const APP: &str = include_str!("../../../examples/wholesale/wholesale.yaml");
const LINES: usize = 200;
const MOST_ROUND_TRIPS: usize = 12;
/// Ids are random, so parts do not always compress to the same size.
const TOLERANCE: f64 = 0.05;

#[tokio::test(flavor = "multi_thread")]
async fn an_order_of_200_lines_costs_what_is_documented() {
    let (app, proxy) = start_with(&[APP]).await;
    let admin = &app.admin;
    let mut lines = Vec::new();
    for first in (0..LINES).step_by(20) {
        let create = |n| {
            let product =
                json!({ "sku": format!("P{n}"), "name": "Bolt", "price": "1.50", "stock": 100 });
            admin.rest("cmd:product.create", product)
        };
        for created in join_all((first..first + 20).map(create)).await {
            lines.push(json!({ "product": created.id(), "quantity": 2 }));
        }
    }
    let customer = json!({ "email": "kay@example.com", "name": "Kay" });
    let customer = admin.rest("cmd:customer.save", customer).await.id();
    // The first order warms the caches.
    let first = json!({ "customer": customer, "lines": [lines[0]] });
    admin.rest("cmd:order.place", first).await.ok();

    proxy.inject(|_| Some(Fault::Slow));
    proxy.take();
    let order = json!({ "customer": customer, "lines": lines });
    let placed = admin.rest("cmd:order.place", order).await.ok();
    assert_eq!(placed["record"]["total"], Value::from("600.00"));

    let exchanges = proxy.take();
    let round_trips = usage::round_trips(&exchanges);
    let reads: usize = exchanges.iter().map(usage::read_units).sum();
    let writes: usize = exchanges.iter().map(usage::write_units).sum();
    let measured = format!("{round_trips} round trips, {reads} read and {writes} write units");
    assert!(round_trips <= MOST_ROUND_TRIPS, "{measured}");
    let [documented_reads, documented_writes] = documented();
    for (units, documented) in [(reads, documented_reads), (writes, documented_writes)] {
        let error = (units as f64 / documented - 1.0).abs();
        assert!(
            error < TOLERANCE,
            "docs/performance.md should have {measured}"
        );
    }
}

/// The read units and write units in the manual's table.
fn documented() -> [f64; 2] {
    let manual = include_str!("../../../docs/performance.md");
    let (_, row) = manual.split_once("| An order of 200 lines |").unwrap();
    let mut cells = row.split('|').skip(1);
    [(); 2].map(|()| {
        cells
            .next()
            .unwrap()
            .trim()
            .replace(',', "")
            .parse()
            .unwrap()
    })
}
