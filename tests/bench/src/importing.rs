//! Importing and exporting, and calls to a service.

use crate::Options;
use crate::aura::{self, Aura};
use crate::http::Endpoint;
use crate::load::{self, Request};
use crate::local::{Customer, Work};
use crate::process::Process;
use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};
use std::io::Write;
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// Runs a command to its end, and gives its seconds and its peak memory.
fn timed(aura: &Aura, arguments: &[&str]) -> Result<(f64, f64)> {
    let (started, mut peak) = (Instant::now(), 0.0);
    let mut process = Process(
        aura.cli(arguments)
            .stdout(std::process::Stdio::null())
            .spawn()?,
    );
    loop {
        peak = process.peak_megabytes().unwrap_or(peak);
        if let Some(status) = process.0.try_wait()? {
            ensure!(status.success(), "{arguments:?} failed");
            return Ok((started.elapsed().as_secs_f64(), peak));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub async fn records(options: &Options) -> Result<()> {
    let folder = tempfile::tempdir_in(&options.target)?;
    let (file, copy) = (
        folder.path().join("in.csv").display().to_string(),
        folder.path().join("out.csv").display().to_string(),
    );
    println!(
        "\n| Rows | Import, rows a second | The same creates on 32 connections | Export | Peak MB: CLI, server |\n|---|---|---|---|---|"
    );
    for rows in [options.records, options.records * 10] {
        let mut csv = std::io::BufWriter::new(std::fs::File::create(&file)?);
        writeln!(csv, "Name,Status,Email,City,Notes")?;
        for Customer {
            name,
            status,
            email,
            city,
            notes,
        } in (0..rows).map(|n| Customer::nth(n, rows))
        {
            writeln!(csv, "{name},{status},{email},{city},{notes}")?;
        }
        csv.flush()?;
        let (other, started) = (
            Aura::start(options, &["examples/crm"], &[])?,
            Instant::now(),
        );
        other.add_customers(rows).await?;
        let (created, aura) = (
            started.elapsed().as_secs_f64(),
            Aura::start(options, &["examples/crm"], &[])?,
        );
        drop(other);
        let (imported, memory) = timed(&aura, &["import", "records", "crm_customer", &file])?;
        let (exported, _) = timed(
            &aura,
            &["export", "records", "crm_customer", "--out", &copy],
        )?;
        ensure!(
            std::fs::read_to_string(&copy)?.lines().count() == rows + 1,
            "rows are missing"
        );
        let [imported, created, exported] =
            [imported, created, exported].map(|seconds| rows as f64 / seconds);
        println!(
            "| {rows} | {imported:.0} | {created:.0} | {exported:.0} | {memory:.0}, {:.0} |",
            aura.process.peak_megabytes()?
        );
    }
    Ok(())
}

pub async fn services(options: &Options) -> Result<()> {
    let (folder, upstream) = (tempfile::tempdir_in(&options.target)?, upstream().await?);
    let (document, app) = (
        folder.path().join("api.json").display().to_string(),
        folder.path().join("app"),
    );
    std::fs::write(&document, api(upstream.port, 500).to_string())?;
    std::fs::create_dir(&app)?;
    crate::lambda::write_app(&app, 0)?;
    let aura = Aura::start(options, &["examples/crm", "--allow-host", "127.0.0.1"], &[])?;
    let (imported, _) = timed(
        &aura,
        &[
            "import",
            "openapi",
            &document,
            "--out",
            &format!("{}/api", app.display()),
        ],
    )?;
    let (applied, _) = timed(&aura, &["apply", &app.display().to_string()])?;
    println!("\n500 operations were imported in {imported:.2} s, and applied in {applied:.2} s.\n");
    let ids = aura.add_customers(1000).await?;
    let read = || {
        Request::mcp(
            "cmd_far_get_thing7",
            r#"{"path_params":{"id":"7"}}"#,
            "Widget",
            2,
        )
    };
    let direct = || Request {
        token: None,
        path: "/".into(),
        body: String::new(),
        expected: ("Widget".into(), 1),
    };
    let loads: [(&str, &Endpoint, &dyn Fn() -> Request); 3] = [
        ("`get`", &aura.endpoint, &|| aura::request(Work::Get, &ids)),
        ("the service alone", &upstream, &direct),
        ("`http` read", &aura.endpoint, &read),
    ];
    println!("| One caller | Median ms |\n|---|---|");
    for (label, endpoint, request) in loads {
        println!(
            "| {label} | {:.2} |",
            load::run(endpoint, 1, options.seconds / 5.0, request)
                .await?
                .milliseconds(50)
        );
    }
    Ok(())
}

/// A service that gives every request the same answer.
async fn upstream() -> Result<Endpoint> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let endpoint = Endpoint {
        port: listener.local_addr()?.port(),
        token: None,
    };
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            tokio::spawn(async move {
                let response =
                    b"HTTP/1.1 200 OK\r\nContent-Length: 17\r\n\r\n{\"name\":\"Widget\"}";
                while stream.read(&mut [0; 4096]).await.is_ok_and(|read| read > 0)
                    && stream.write_all(response).await.is_ok()
                {}
            });
        }
    });
    Ok(endpoint)
}

fn api(port: u16, operations: usize) -> Json {
    let fields: Json = (0..15)
        .map(|n| {
            (
                format!("field{n}"),
                json!({ "type": "string", "description": "Some words on this field." }),
            )
        })
        .collect();
    let body = json!({ "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Thing" } } } });
    let item = |n| json!({ "get": { "operationId": format!("getThing{n}") }, "put": { "operationId": format!("putThing{n}"), "requestBody": body } });
    json!({
        "openapi": "3.1.0", "info": { "title": "Far" }, "servers": [{ "url": format!("http://127.0.0.1:{port}") }],
        "paths": (0..operations / 2).map(|n| (format!("/things{n}/{{id}}"), item(n))).collect::<Json>(),
        "components": { "schemas": { "Thing": { "type": "object", "properties": fields } } },
    })
}
