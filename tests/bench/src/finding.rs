//! Listing and discovering tools in a large catalog.

use crate::aura::{Aura, tool_request};
use crate::http::TOOLS_LIST;
use crate::load::{self, Expected, Request, milliseconds};
use crate::{Options, apps};
use anyhow::Result;
use serde_json::json;
use std::time::Instant;

const TOOLS: usize = 2000;

pub async fn in_a_large_catalog(options: &Options) -> Result<()> {
    let folder = options.temporary_folder()?;
    apps::write_large_app(folder.path(), TOOLS)?;
    let aura = Aura::start(options, &[&folder.path().to_string_lossy()], &[])?;

    let mut connection = aura.endpoint.connect().await?;
    let bytes = connection.post("/mcp", TOOLS_LIST).await?.len();
    let started = Instant::now();
    let mut connection = aura.endpoint.connect().await?;
    connection.post("/mcp", &discovery().body).await?;
    let first_ms = milliseconds(started.elapsed());
    println!(
        "\nWith 2,000 tools, the compact list has {bytes} bytes, and the first discovery took {first_ms:.0} ms.\n"
    );

    println!("| With 2,000 tools | Median ms |");
    println!("|---|---|");
    let rows: [(&str, &dyn Fn() -> Request); 3] = [
        ("discovery", &discovery),
        ("compact `tools/list`", &|| listing("/mcp")),
        ("`tools/list?tools=all`", &|| listing("/mcp?tools=all")),
    ];
    for (label, request) in rows {
        let timings = load::run(&aura.endpoint, 1, options.seconds / 5.0, request).await?;
        println!("| {label} | {:.2} |", timings.median_ms());
    }
    Ok(())
}

fn listing(path: &str) -> Request {
    Request::new(path, TOOLS_LIST, Expected::once("execute_action"))
}

fn discovery() -> Request {
    let n = fastrand::usize(..TOOLS / apps::TOOLS_PER_MODEL);
    let arguments = json!({ "query": format!("add a new item of kind {n} with its price") });
    tool_request(
        "discover_capabilities",
        arguments,
        &format!("cmd:item{n}.create"),
    )
}
