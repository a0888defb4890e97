//! Replaces a tenant's app: compiles it, fits the stored records to it, and switches the catalog in one commit.

mod migration;
mod release;
mod survey;

pub use migration::Migration;
pub use release::list;

use crate::catalog::{Risk, published};
use crate::chore::Chore;
use crate::definition::{self, Source};
use crate::pipeline::{Access, Basis, Outcome, Plan};
use crate::store::Transaction;
use crate::value::Value;
use crate::{Error, Result};
use release::Manifest;
use serde_json::json;

pub async fn plan(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let text = |file: &Value, name| file.get(name).text().unwrap_or_default().to_owned();
    let source = |file: &Value| Source { path: text(file, "path"), text: text(file, "text") };
    let sources: Vec<_> = arguments.get("files").items().iter().map(source).collect();
    let current = access.caller.catalog.clone();
    let compiling = tokio::task::spawn_blocking(move || (definition::compile(&sources, &current), sources));
    let (compiled, sources) = compiling.await.map_err(Error::internal)?;
    let app = compiled
        .map_err(|problems| Error::invalid(problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")))?;

    let (current, next) = (access.catalog(), app.catalog);
    let mut manifest = Manifest::current(access).await?;
    let changes = manifest.advance(app.definitions, next.version);
    let outcome =
        |summary, version| Outcome::plain(summary, "release", &json!({ "version": version, "changed": changes.len() }));
    if changes.is_empty() && current.upcoming.is_none() {
        return Ok(Plan::writing(outcome(
            format!("Nothing differs from version {}.", current.version),
            current.version,
        )));
    }
    let outcome = outcome(format!("Applied version {}.", next.version), next.version);

    survey::sample(access, &next).await?;
    let mut transaction = Transaction::default();
    manifest.write(access, &mut transaction, next.version, sources)?;
    if let Some(sweep) = migration::sweep(access.tenant(), current, &next, access.now()) {
        Chore::schedule(&sweep, &mut transaction)?;
    }
    let migration = if survey::reshapes(current, &next) {
        Some(Box::new(Migration::new(access.caller, next)))
    } else {
        published::publish(&mut transaction, access.tenant(), &next, access.aura.ids.next(), access.caller.published)?;
        None
    };
    let basis = vec![Basis { name: "the tenant's app".into(), version: current.version }];
    Ok(Plan { risk: Risk::L3, transaction, migration, basis, changes, ..Plan::writing(outcome) })
}
