//! Opens a store, with the keys in the data folder that belong to it.

use crate::home;
use anyhow::{Context, Result, ensure};
use aura_core::Aura;
use aura_core::clock::SystemClock;
use aura_core::keyring::Seeds;
use aura_core::outbound::Outbound;
use aura_sqlite::SqliteStore;
use serde_json::Value as Json;
use std::path::Path;
use std::sync::Arc;

pub const DATABASE: &str = "aura.db";
pub const KEYS: &str = "keys.json";

pub fn on_sqlite(folder: &Path, outbound: Outbound) -> Result<Arc<Aura>> {
    let (database, keys) = (folder.join(DATABASE), folder.join(KEYS));
    // Made here so that it is private, as SQLite's other files then are too.
    let is_new = home::append_to(&database)?.metadata()?.len() == 0;
    ensure!(
        is_new || keys.exists(),
        "{} is missing; restore it from the same backup as the database",
        keys.display()
    );
    let seeds = home::read_or_make(&keys, || Ok(Seeds::random()?))?;
    let store = SqliteStore::open(&database)
        .with_context(|| format!("cannot open the data folder {}", folder.display()))?;
    Ok(Arc::new(Aura::new(
        Arc::new(store),
        Arc::new(SystemClock),
        outbound,
        &seeds,
    )?))
}

/// Also gives the variables that run the Lambda functions on the same data.
#[cfg(feature = "aws")]
pub async fn on_dynamodb(
    name: &str,
    folder: &Path,
    outbound: Outbound,
) -> Result<(Arc<Aura>, Json)> {
    use aura_dynamodb::{DynamoStore, Tables};
    let (sdk, tables) = (aura_dynamodb::config().await, Tables::named(name));
    let region = sdk
        .region()
        .context("no AWS region is set; set AWS_REGION")?;
    let store = DynamoStore::new(&sdk, tables.clone());
    store.create_dev_tables().await?;
    let seeds: Seeds = home::read_or_make(&folder.join(KEYS), || Ok(Seeds::random()?))?;
    let own = [
        ("AURA_DATA_TABLE", tables.data.as_str()),
        ("AURA_AUDIT_TABLE", &tables.audit),
        ("AURA_SIGNING_KEY", seeds.signing.expose()),
        ("AURA_DATA_KEY", seeds.data.expose()),
        ("AWS_REGION", region.as_ref()),
    ];
    let endpoints = ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_DYNAMODB"]
        .map(|name| Some((name, std::env::var(name).ok()?)));
    let variables = own
        .map(|(name, value)| (name, value.to_owned()))
        .into_iter()
        .chain(endpoints.into_iter().flatten());
    Ok((
        Arc::new(Aura::new(
            Arc::new(store),
            Arc::new(SystemClock),
            outbound,
            &seeds,
        )?),
        variables.collect(),
    ))
}

#[cfg(not(feature = "aws"))]
pub async fn on_dynamodb(_: &str, _: &Path, _: Outbound) -> Result<(Arc<Aura>, Json)> {
    Err(aura_core::Error::invalid(
        "This `aura` was built without DynamoDB. Build it with `--features aws`.",
    )
    .into())
}
