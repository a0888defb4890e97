//! What Aura's other features cost, each beside a plainer call in the same run.

use crate::Options;
use crate::aura::Aura;
use crate::http::text;
use crate::load::{self, Request};
use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};
use std::time::Instant;

pub async fn transactions(options: &Options) -> Result<()> {
    let aura = Aura::start(options, &["examples/shop"], &[])?;
    let product = || json!({ "sku": fastrand::u128(..).to_string(), "name": "Blue widget", "price": "9.99", "stock": 1_000_000 });
    let (mut connection, mut products) = (aura.endpoint.connect().await?, Vec::new());
    for _ in 0..1000 {
        products.push(text(
            &connection.call("cmd:product.create", &product()).await?,
            "/record/id",
        )?);
    }
    let create = || {
        Request::mcp(
            "cmd_product_create",
            &product().to_string(),
            "Blue widget",
            2,
        )
    };
    let order = || {
        let lines: Vec<_> = (0..5)
            .map(|_| json!({ "product": fastrand::choice(&products), "quantity": 1 }))
            .collect();
        Request::mcp(
            "cmd_order_place",
            &json!({ "buyer": "Kay", "lines": lines }).to_string(),
            "49.95",
            2,
        )
    };
    println!("\n| Shop | Create | Five-line order | Ratio |\n|---|---|---|---|");
    let both = async |connections| {
        let plain = load::run(&aura.endpoint, connections, options.seconds / 2.0, &create).await?;
        anyhow::Ok((
            plain,
            load::run(&aura.endpoint, connections, options.seconds / 2.0, &order).await?,
        ))
    };
    let ((plain, whole), (many_plain, many_whole)) = (both(1).await?, both(32).await?);
    let (plain, whole, many_plain, many_whole) = (
        plain.milliseconds(50),
        whole.milliseconds(50),
        many_plain.per_second,
        many_whole.per_second,
    );
    println!(
        "| Median ms, 1 connection | {plain:.2} | {whole:.2} | {:.1} |",
        whole / plain
    );
    println!(
        "| Calls a second, 32 connections | {many_plain:.0} | {many_whole:.0} | {:.1} |",
        many_plain / many_whole
    );

    let read = || {
        Request::mcp(
            "get_shop_product",
            &json!({ "id": fastrand::choice(&products) }).to_string(),
            "Blue widget",
            2,
        )
    };
    for _ in 0..2 {
        load::run(&aura.endpoint, 32, options.seconds * 2.0, &read).await?;
        ensure!(
            aura.cli(&["audit", "seal"]).output()?.status.success(),
            "sealing failed"
        );
        let started = Instant::now();
        let report: Json =
            serde_json::from_slice(&aura.cli(&["audit", "verify", "--json"]).output()?.stdout)?;
        let rows = report
            .get("sealed_rows")
            .and_then(Json::as_f64)
            .filter(|_| report.get("ok") == Some(&Json::Bool(true)))
            .unwrap_or(f64::NAN);
        let (rate, memory) = (
            rows / started.elapsed().as_secs_f64(),
            aura.process.peak_megabytes()?,
        );
        println!(
            "\n`aura audit verify` checked {rows} rows at {rate:.0} a second. The server's peak memory is {memory:.0} MB."
        );
    }
    Ok(())
}

pub async fn finding(options: &Options) -> Result<()> {
    let folder = tempfile::tempdir_in(&options.target)?;
    crate::lambda::write_app(folder.path(), 2000)?;
    let aura = Aura::start(options, &[&folder.path().to_string_lossy()], &[])?;
    let list = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
    let bytes = aura
        .endpoint
        .connect()
        .await?
        .post("/mcp", list)
        .await?
        .len();
    let listing = |path: &str| Request {
        token: None,
        path: path.into(),
        body: list.into(),
        expected: ("execute_action".into(), 1),
    };
    let discover = || {
        let n = fastrand::usize(..400);
        let query =
            json!({ "query": format!("add a new item of kind {n} with its price") }).to_string();
        Request::mcp(
            "discover_capabilities",
            &query,
            &format!("cmd:item{n}.create"),
            2,
        )
    };
    let started = Instant::now();
    aura.endpoint
        .connect()
        .await?
        .post("/mcp", &discover().body)
        .await?;
    println!(
        "\nWith 2,000 tools, the compact list has {bytes} bytes, and the first discovery took {:.0} ms.\n",
        started.elapsed().as_secs_f64() * 1e3
    );
    println!("| With 2,000 tools | Median ms |\n|---|---|");
    let works: [(&str, &dyn Fn() -> Request); 3] = [
        ("discovery", &discover),
        ("compact `tools/list`", &|| listing("/mcp")),
        ("`tools/list?tools=all`", &|| listing("/mcp?tools=all")),
    ];
    for (label, request) in works {
        println!(
            "| {label} | {:.2} |",
            load::run(&aura.endpoint, 1, options.seconds / 5.0, request)
                .await?
                .milliseconds(50)
        );
    }

    Ok(())
}
