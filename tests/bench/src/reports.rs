//! Reports over many records, beside Toolbox running the same questions as SQL.

use crate::aura::{self, Aura};
use crate::http::Endpoint;
use crate::load::{self, Expected, MANY_CONNECTIONS, Request, Timings};
use crate::process::Process;
use crate::questions::{self, Question};
use crate::sales::{self, Sale};
use crate::{Options, toolbox};
use anyhow::{Context, Result};
use futures_util::future::{try_join, try_join_all};
use rusqlite::Connection;
use serde_json::{Map, json};
use std::path::Path;
use std::time::{Duration, Instant};

/// It holds this many times `--records`.
const SCALE: usize = 100;
/// How often each side is asked each question.
const ASKS: usize = 7;
/// The connections that read single records while others ask for reports.
const OTHER_CALLERS: usize = 8;
const REPORTING_CALLERS: usize = 2;

pub async fn beside_toolbox(options: &Options) -> Result<()> {
    let count = options.records * SCALE;
    let questions = questions::all(count);
    let folder = options.temporary_folder()?;
    let aura = Aura::start(options, &[sales::APP], &[])?;
    let customers = fill_aura(&aura.endpoint, count).await?;
    // Otherwise the server would seal the rows of all those creates while it is measured.
    aura.measure_cli(&["audit", "seal"])?;
    let (peer, peer_process) = start_peer(options, folder.path(), count, &questions).await?;

    println!("\n| Median ms, {count} sales | Aura | Toolbox | Ratio |\n|---|---|---|---|");
    for question in &questions {
        let [own, other] = ask_in_turn(&aura.endpoint, &peer, question).await?;
        println!(
            "| {} | {own:.1} | {other:.1} | {:.1} |",
            question.title,
            other / own
        );
    }
    let [by_month, ..] = &questions;
    let p99 = p99_beside(options, &aura.endpoint, by_month, &customers).await?;
    println!(
        "\nWhile {REPORTING_CALLERS} connections ask for reports, gets on {OTHER_CALLERS} others have a p99 of {p99:.1} ms. \
         Peak memory is {:.0} / {:.0} MB.",
        aura.process.peak_megabytes()?,
        peer_process.peak_megabytes()?
    );
    Ok(())
}

/// Each side's median. A write comes before each ask, so that neither can answer from a cache.
async fn ask_in_turn(aura: &Endpoint, peer: &Endpoint, question: &Question) -> Result<[f64; 2]> {
    let free_sale = json!({ "status": "done", "day": "2025-01-01", "amount": 0 });
    let own_write = aura::tool_request("cmd_sale_create", free_sale, "0.00");
    let peer_write = Request::mcp("create", "{}", Expected::once("id"));
    let peer_ask = Request::mcp(
        question.name,
        "{}",
        Expected::once(question.cents.to_string()),
    );
    let mut own = Vec::new();
    let mut other = Vec::new();
    for _ in 0..ASKS {
        time(aura, &own_write).await?;
        own.push(time(aura, &ask(question)).await?);
        time(peer, &peer_write).await?;
        other.push(time(peer, &peer_ask).await?);
    }
    Ok([own, other].map(|times| Timings::new(times, Duration::ZERO).median_ms()))
}

pub fn ask(question: &Question) -> Request {
    aura::tool_request(
        "list_sale",
        question.arguments.clone(),
        &sales::decimal(question.cents),
    )
}

pub async fn time(endpoint: &Endpoint, request: &Request) -> Result<Duration> {
    let mut connection = endpoint.connect().await?;
    let sent = Instant::now();
    request.check(connection.post(&request.path, &request.body).await?)?;
    Ok(sent.elapsed())
}

async fn p99_beside(
    options: &Options,
    aura: &Endpoint,
    question: &Question,
    customers: &[String],
) -> Result<f64> {
    let get = || {
        let id = fastrand::choice(customers).map_or("", String::as_str);
        aura::tool_request("get_customer", json!({ "id": id }), id)
    };
    let report = || ask(question);
    let gets = load::run(aura, OTHER_CALLERS, options.seconds, &get);
    let reports = load::run(aura, REPORTING_CALLERS, options.seconds, &report);
    let (gets, _) = try_join(gets, reports).await?;
    Ok(gets.p99_ms())
}

/// Creates everything through the API, and gives the customers' ids.
pub async fn fill_aura(endpoint: &Endpoint, count: usize) -> Result<Vec<String>> {
    let mut connection = endpoint.connect().await?;
    let mut customers = Vec::new();
    for n in 0..sales::customers(count) {
        let arguments = json!({ "name": format!("Customer {n}"), "country": sales::country(n) });
        customers.push(connection.create("cmd:customer.create", &arguments).await?);
    }
    let shares = (0..MANY_CONNECTIONS).map(|first| add_sales(endpoint, first, count, &customers));
    try_join_all(shares).await?;
    Ok(customers)
}

async fn add_sales(
    endpoint: &Endpoint,
    first: usize,
    count: usize,
    customers: &[String],
) -> Result<()> {
    let mut connection = endpoint.connect().await?;
    for n in (first..count).step_by(MANY_CONNECTIONS) {
        let sale = Sale::nth(n, count);
        let customer = customers.get(sale.customer).context("no such customer")?;
        connection
            .create("cmd:sale.create", &sale.arguments(customer))
            .await?;
    }
    Ok(())
}

async fn start_peer(
    options: &Options,
    folder: &Path,
    count: usize,
    questions: &[Question],
) -> Result<(Endpoint, Process)> {
    let database = folder.join("sales.db");
    fill_peer(&database, count)?;
    let create =
        "INSERT INTO sale (status, day, cents) VALUES ('done', '2025-01-01', 0) RETURNING id";
    let mut tools = Map::new();
    tools.insert("create".into(), toolbox::tool(create, &[]));
    for question in questions {
        tools.insert(question.name.into(), toolbox::tool(question.sql, &[]));
    }
    toolbox::serve(options, &database, tools.into()).await
}

fn fill_peer(database: &Path, count: usize) -> Result<()> {
    let mut connection = Connection::open(database)?;
    connection.execute_batch(sales::SCHEMA)?;
    let transaction = connection.transaction()?;
    for n in 0..sales::customers(count) {
        let row = (
            i64::try_from(n)?,
            format!("Customer {n}"),
            sales::country(n),
        );
        transaction
            .prepare_cached("INSERT INTO customer VALUES (?, ?, ?)")?
            .execute(row)?;
    }
    for n in 0..count {
        let sale = Sale::nth(n, count);
        let customer = i64::try_from(sale.customer)?;
        let row = (
            sale.number,
            customer,
            sale.day,
            sale.status,
            sale.channel,
            sale.quantity,
            sale.cents,
        );
        transaction
            .prepare_cached("INSERT INTO sale VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?
            .execute(row)?;
    }
    transaction.commit()?;
    Ok(connection.execute_batch("ANALYZE")?)
}
