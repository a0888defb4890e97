//! Replaces a tenant's app: compiles it, fits the stored records to it, and switches the catalog in one commit.

mod cache;
mod epoch;
mod format_1;
mod migration;
mod progress;
mod release;
mod steps;
mod stored;
mod summary;
mod survey;
mod sweep;
mod withdraw;

pub use migration::{Migrated, Migration};
pub use release::{list, releases};
pub use stored::{current, follow};
pub use withdraw::{withdraw, withdraw_after};

use crate::catalog::Risk;
use crate::definition::{self, AppIds, Occasion, Source};
use crate::pipeline::{Access, Basis, Outcome, Plan};
use crate::store::Transaction;
use crate::value::Value;
use crate::{Code, Error, Result};
use jiff::SignedDuration;
use progress::Progress;
use release::Manifest;
use serde_json::json;

/// Far longer than any call runs.
const STRAGGLERS: SignedDuration = SignedDuration::from_mins(10);

pub async fn plan(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let text = |file: &Value, name| file.get(name).text().unwrap_or_default().to_owned();
    let source = |file: &Value| Source { path: text(file, "path"), text: text(file, "text") };
    let sources = arguments.get("files").items().iter().map(source).collect();
    replace(access, sources, AppIds::of(access.catalog()), Occasion::Apply).await
}

/// Applies an earlier version's files as a new version.
pub async fn restore(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let versions = 1..=access.catalog().version;
    let Some(version) = arguments.get("version").count().filter(|version| versions.contains(version)) else {
        return Err(Code::NotFound.because(format!("The app has versions 1 to {}.", versions.end())));
    };
    let files = release::Files::load(access.reader, access.tenant(), version).await?;
    let ids = files.named_as_then(AppIds::of(access.catalog()));
    replace(access, files.sources, ids, Occasion::Restore).await
}

/// `ids` is what the new definitions' codes are matched with, to keep their stored data.
async fn replace(access: &Access<'_>, sources: Vec<Source>, ids: AppIds, occasion: Occasion) -> Result<Plan> {
    let compiling = tokio::task::spawn_blocking(move || (definition::compile(&sources, &ids, occasion), sources));
    let (compiled, sources) = compiling.await.map_err(Error::internal)?;
    let app = compiled
        .map_err(|problems| Error::invalid(problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")))?;

    let (current, next) = (access.catalog(), app.catalog);
    let locked_out = |_| Code::PreconditionFailed.because("That would lock you out. Verify your email first.");
    access.caller.account.admit(&next).map_err(locked_out)?;
    let mut manifest = Manifest::current(access).await?;
    let mut changes = manifest.advance(app.definitions, next.version);
    let outcome =
        |summary, version| Outcome::plain(summary, "release", &json!({ "version": version, "changed": changes.len() }));
    if changes.is_empty() && current.upcoming.is_none() {
        return Ok(Plan::writing(outcome(
            format!("Nothing differs from version {}.", current.version),
            current.version,
        )));
    }
    let outcome = outcome(format!("Applied version {}.", next.version), next.version);

    let summary = summary::summary(current, &next)?;
    changes.extend(steps::steps(current, &next));
    let progress = Progress::load(access.reader, access.tenant(), current, &next).await?;
    if progress.is_none() {
        survey::sample(access, &next).await?;
    }
    let mut transaction = Transaction::default();
    manifest.write(access, &mut transaction, &next, sources.clone())?;
    sweep::schedule(&mut transaction, access.tenant(), current, &next, access.now())?;
    // An unfinished apply may have left the epoch before it open, which only a migration closes.
    let migration = if survey::reshapes(current, &next) || current.upcoming.is_some() {
        Some(Box::new(Migration::new(access.caller, next, sources, progress)))
    } else {
        stored::publish(access.aura, &mut transaction, access.tenant(), &next, None, access.caller.published)?;
        None
    };
    let basis = vec![Basis { name: "the tenant's app".into(), version: current.version }];
    Ok(Plan { risk: Risk::L3, transaction, migration, basis, changes, summary, ..Plan::writing(outcome) })
}
