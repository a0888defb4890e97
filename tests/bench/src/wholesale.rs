//! A long order, and a batch beside the same calls in turn, through each door.

use crate::Options;
use crate::aura::{Aura, tool_request};
use crate::http::Connection;
use crate::load::{self, Expected, Request, Timings, milliseconds};
use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};
use std::time::Instant;

const PRODUCTS: usize = 1000;
const CUSTOMER: &str = "buyer@example.com";
/// Each product has this many agreed prices with the customer, out of ten.
const AGREED_IN_TEN: usize = 3;
const BATCH_ROUNDS: usize = 9;

pub async fn orders_and_batches(options: &Options) -> Result<()> {
    let aura = Aura::start(options, &["examples/wholesale"], &[])?;
    let rep = aura.add_account("rep@example.com", "rep").await?;
    let mut admin = aura.endpoint.connect().await?;
    fill(&mut admin).await?;
    orders(options, &aura, &rep).await?;
    batches(&aura, &mut admin).await
}

fn sku(number: usize) -> String {
    format!("P-{number}")
}

async fn fill(admin: &mut Connection) -> Result<()> {
    let customer = json!({ "email": CUSTOMER, "name": "Acme Trading" });
    admin.create("cmd:customer.save", &customer).await?;
    let share = json!({ "customer": CUSTOMER, "person": "rep@example.com" });
    admin.create("cmd:share.create", &share).await?;
    for number in 0..PRODUCTS {
        let product = json!({ "sku": sku(number), "name": "Blue widget", "price": "9.99", "stock": 1_000_000_000 });
        admin.create("cmd:product.create", &product).await?;
        if number % 10 < AGREED_IN_TEN {
            let price = json!({ "customer": CUSTOMER, "product": sku(number), "amount": "8.50" });
            admin.create("cmd:agreed_price.create", &price).await?;
        }
    }
    Ok(())
}

fn order(lines: usize) -> Json {
    let products = fastrand::choose_multiple(0..PRODUCTS, lines).into_iter();
    let lines: Vec<_> = products
        .map(|number| json!({ "product": sku(number), "quantity": 2 }))
        .collect();
    json!({ "customer": CUSTOMER, "lines": lines })
}

/// By a rep, to whom the row rules apply, and with keys in place of ids.
async fn orders(options: &Options, aura: &Aura, rep: &str) -> Result<()> {
    println!("\n| Lines in an order | MCP, median ms | MCP, p99 ms | REST, median ms |");
    println!("|---|---|---|---|");
    for lines in [5, 50, 200] {
        let over_mcp = || tool_request("cmd_order_place", order(lines), "Acme").with_token(rep);
        let over_rest = || {
            let body = order(lines).to_string();
            Request::new("/api/tools/cmd:order.place", body, Expected::once("Acme")).with_token(rep)
        };
        let seconds = options.seconds / 2.0;
        let mcp = load::run(&aura.endpoint, 1, seconds, &over_mcp).await?;
        let rest = load::run(&aura.endpoint, 1, seconds, &over_rest).await?;
        println!(
            "| {lines} | {:.1} | {:.1} | {:.1} |",
            mcp.median_ms(),
            mcp.p99_ms(),
            rest.median_ms()
        );
    }
    Ok(())
}

/// Each changes the price of every product. A batch is timed as it is held, and as a person then approves it.
async fn batches(aura: &Aura, admin: &mut Connection) -> Result<()> {
    let arguments = |number| json!({ "id": sku(number), "factor": "1.01" });
    let started = Instant::now();
    for number in 0..PRODUCTS {
        admin
            .create("cmd:product.reprice", &arguments(number))
            .await?;
    }
    let in_turn = milliseconds(started.elapsed());
    println!(
        "\n| {PRODUCTS} updates | Dry run, ms | Held, ms | Approved, ms | Times as fast as in turn |"
    );
    println!("|---|---|---|---|---|");
    println!("| Calls in turn | | | {in_turn:.0} | |");

    let listed = (0..PRODUCTS).map(
        |number| json!({ "action_id": "cmd:product.reprice", "arguments": arguments(number) }),
    );
    let for_each = json!({ "action_id": "cmd:product.reprice", "arguments": { "factor": "1.01" }, "for_each": {} });
    for (title, calls) in [
        ("A list of calls", listed.collect()),
        ("`for_each`", vec![for_each]),
    ] {
        let [previewed, held, approved] = time_batch(aura, admin, calls).await?;
        let ratio = in_turn / (held + approved);
        println!("| {title} | {previewed:.0} | {held:.0} | {approved:.0} | {ratio:.1} |");
    }
    Ok(())
}

/// The median milliseconds of its dry run, of holding it and of approving it.
async fn time_batch(aura: &Aura, admin: &mut Connection, calls: Vec<Json>) -> Result<[f64; 3]> {
    let preview = json!({ "calls": calls, "dry_run": true });
    let batch = json!({ "calls": calls });
    let mut previews = Vec::new();
    let mut holds = Vec::new();
    let mut approvals = Vec::new();
    let all = Instant::now();
    for _ in 0..BATCH_ROUNDS {
        let started = Instant::now();
        admin.call("execute_batch", &preview).await?;
        previews.push(started.elapsed());

        let started = Instant::now();
        let held = admin.call("execute_batch", &batch).await?;
        holds.push(started.elapsed());

        let started = Instant::now();
        let ran = admin.approve(&held, &aura.password).await?;
        approvals.push(started.elapsed());
        ensure!(ran.to_string().contains("results"), "the batch gave {ran}");
    }
    Ok([previews, holds, approvals].map(|each| Timings::new(each, all.elapsed()).median_ms()))
}
