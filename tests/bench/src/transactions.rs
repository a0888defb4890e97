//! What an order with effects costs beside a plain create, and how fast the trail verifies.

use crate::Options;
use crate::aura::{Aura, tool_request};
use crate::load::{self, MANY_CONNECTIONS};
use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};
use std::time::Instant;

const PRODUCTS: usize = 1000;
const ORDER_LINES: usize = 5;
/// Five lines at 9.99.
const ORDER_TOTAL: &str = "49.95";
/// The second verifies a longer trail, which shows whether memory grows with it.
const VERIFICATIONS: usize = 2;

pub async fn orders_and_seals(options: &Options) -> Result<()> {
    let aura = Aura::start(options, &["examples/shop"], &[])?;
    let mut connection = aura.endpoint.connect().await?;
    let mut products = Vec::new();
    for _ in 0..PRODUCTS {
        products.push(
            connection
                .create("cmd:product.create", &new_product())
                .await?,
        );
    }
    orders(options, &aura, &products).await?;

    // Each read adds a row to the trail.
    let read = || {
        let arguments = json!({ "id": fastrand::choice(&products) });
        tool_request("get_shop_product", arguments, "Blue widget")
    };
    for _ in 0..VERIFICATIONS {
        load::run(
            &aura.endpoint,
            MANY_CONNECTIONS,
            options.seconds * 2.0,
            &read,
        )
        .await?;
        seal_and_verify(&aura)?;
    }
    Ok(())
}

fn new_product() -> Json {
    let sku = fastrand::u128(..).to_string();
    json!({ "sku": sku, "name": "Blue widget", "price": "9.99", "stock": 1_000_000 })
}

fn new_order(products: &[String]) -> Json {
    let lines: Vec<Json> = (0..ORDER_LINES)
        .map(|_| json!({ "product": fastrand::choice(products), "quantity": 1 }))
        .collect();
    json!({ "buyer": "Kay", "lines": lines })
}

async fn orders(options: &Options, aura: &Aura, products: &[String]) -> Result<()> {
    let create = || tool_request("cmd_product_create", new_product(), "Blue widget");
    let order = || tool_request("cmd_order_place", new_order(products), ORDER_TOTAL);
    let endpoint = &aura.endpoint;
    let seconds = options.seconds / 2.0;
    println!("\n| Shop | Create | Five-line order | Ratio |");
    println!("|---|---|---|---|");

    let create_ms = load::run(endpoint, 1, seconds, &create).await?.median_ms();
    let order_ms = load::run(endpoint, 1, seconds, &order).await?.median_ms();
    let ratio = order_ms / create_ms;
    println!("| Median ms, 1 connection | {create_ms:.2} | {order_ms:.2} | {ratio:.1} |");

    let creates = load::run(endpoint, MANY_CONNECTIONS, seconds, &create)
        .await?
        .per_second;
    let orders = load::run(endpoint, MANY_CONNECTIONS, seconds, &order)
        .await?
        .per_second;
    let ratio = creates / orders;
    println!("| Calls a second, 32 connections | {creates:.0} | {orders:.0} | {ratio:.1} |");
    Ok(())
}

fn seal_and_verify(aura: &Aura) -> Result<()> {
    let sealed = aura.cli(&["audit", "seal"]).output()?;
    ensure!(sealed.status.success(), "sealing failed");

    let started = Instant::now();
    let verified = aura.cli(&["audit", "verify", "--json"]).output()?;
    let report: Json = serde_json::from_slice(&verified.stdout)?;
    ensure!(
        report.get("ok") == Some(&Json::Bool(true)),
        "the trail did not verify: {report}"
    );
    let rows = report
        .get("sealed_rows")
        .and_then(Json::as_f64)
        .context("no sealed_rows")?;
    let rate = rows / started.elapsed().as_secs_f64();
    let memory = aura.process.peak_megabytes()?;
    println!(
        "\n`aura audit verify` checked {rows} rows at {rate:.0} a second. The server's peak memory is {memory:.0} MB."
    );
    Ok(())
}
