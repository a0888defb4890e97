//! The same five calls with more records, and with many tenants.

use crate::Options;
use crate::aura::{self, Aura};
use crate::http::{Endpoint, text};
use crate::load::{self, Request};
use crate::local::Work;
use anyhow::{Context, Result};
use serde_json::json;
use std::time::Instant;

const TENANTS: usize = 1000;
const ROUNDS: usize = 3;

/// A server, with the token and the customers of each tenant.
struct Filled(Aura, Vec<(Option<String>, Vec<String>)>);

pub async fn calls(options: &Options) -> Result<()> {
    let mut servers = Vec::new();
    for records in [1, 10, 100].map(|times| options.records * times) {
        let aura = Aura::start(options, &["examples/crm"], &[])?;
        let ids = aura.add_customers(records).await?;
        servers.push(Filled(aura, vec![(None, ids)]));
    }
    servers.push(with_tenants(options).await?);
    println!(
        "\n| Calls a second | {} records | Ten times | A hundred times | {TENANTS} tenants of 100 |\n|---|---|---|---|---|",
        options.records
    );
    for work in Work::ALL {
        let mut rates = [0.0; 4];
        // They take turns, so that a slow spell of the machine falls on all.
        for (Filled(aura, tenants), rate) in (0..ROUNDS).flat_map(|_| servers.iter().zip(0..)) {
            let request = || {
                fastrand::choice(tenants)
                    .map(|(token, ids)| Request {
                        token: token.clone(),
                        ..aura::request(work, ids)
                    })
                    .unwrap_or_default()
            };
            let timings = load::run(
                &aura.endpoint,
                32,
                options.seconds / ROUNDS as f64,
                &request,
            )
            .await?;
            *rates.get_mut(rate).context("no such server")? += timings.per_second / ROUNDS as f64;
        }
        let [base, rest @ ..] = rates;
        println!(
            "| {work:?} | {base:.0} | {} |",
            rest.map(|rate| format!("{rate:.0} ({:.0}%)", rate / base * 100.0))
                .join(" | ")
        );
    }
    let Filled(largest, _) = servers.get(2).context("no such server")?;
    let (started, found) = (
        Instant::now(),
        largest
            .cli(&["audit", "--token", "none", "--json"])
            .output()?,
    );
    anyhow::ensure!(found.status.success(), "the audit query failed");
    let (seconds, memory) = (
        started.elapsed().as_secs_f64(),
        largest.process.peak_megabytes()?,
    );
    println!(
        "\nOn the largest, `aura audit` took {seconds:.1} s to find that no row matches a filter. Peak memory was {memory:.0} MB."
    );
    Ok(())
}

async fn with_tenants(options: &Options) -> Result<Filled> {
    let aura = Aura::start(options, &["examples/crm"], &[])?;
    let (email, password, mut tenants) =
        (text(&aura.ready, "/email")?, aura.password()?, Vec::new());
    let file = |name| {
        anyhow::Ok(
            json!({ "path": name, "text": std::fs::read_to_string(format!("examples/crm/{name}"))? }),
        )
    };
    let (app, mut admin) = (
        json!({ "files": [file("crm.yaml")?, file("customer.query.json")?] }),
        aura.endpoint.connect().await?,
    );
    for name in (0..TENANTS).map(|n| format!("t{n}")) {
        admin
            .administer(
                "cmd:aura.tenant.create",
                &json!({ "name": name }),
                &password,
            )
            .await?;
        let endpoint = Endpoint {
            token: Some(admin.sign_in(&name, &email, &password).await?),
            ..aura.endpoint
        };
        endpoint
            .connect()
            .await?
            .administer("cmd:aura.definition.apply", &app, &password)
            .await?;
        tenants.push((
            endpoint.token.clone(),
            aura::add_customers(&endpoint, 100).await?,
        ));
    }
    Ok(Filled(aura, tenants))
}
