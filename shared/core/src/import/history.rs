//! The files of one name that an account has imported lately, by which a client tells a new file from a mended one.

use crate::pipeline::{Access, Output, Plan, authorize};
use crate::store::codec::{self, Stored};
use crate::store::{Expect, Key, Stamp, layout};
use crate::value::Value;
use crate::{Error, Result, limits};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// One file that was imported, or begun.
#[derive(Clone, Serialize, Deserialize)]
pub struct ImportedFile {
    /// Of its content.
    pub digest: String,
    /// What its rows' idempotency keys were made from. A mended file has the label of the file that it mends.
    pub label: String,
    pub rows: u64,
    /// The rows that were imported or held when it ended. `None` if it is running, or was killed.
    pub taken: Option<u64>,
    /// Those of them that were left waiting for approval.
    pub held: u64,
    pub at: Timestamp,
}

/// Newest first.
#[derive(Serialize, Deserialize)]
struct History {
    files: Vec<ImportedFile>,
}

impl Stored for History {}

pub(crate) async fn history(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let (files, _) = load(access, key(access, arguments)?).await?;
    Output::new(format!("{} files of this name.", files.len())).with("files", &files).map(Plan::answering)
}

pub(crate) async fn note(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let missing = |name: &str| Error::internal(format!("the required argument `{name}` is missing"));
    let text = |name| arguments.get(name).text().map(str::to_owned).ok_or_else(|| missing(name));
    let count = |name| arguments.get(name).count().ok_or_else(|| missing(name));
    let file = ImportedFile {
        digest: text("digest")?,
        label: text("label")?,
        rows: count("rows")?,
        taken: arguments.get("taken").count(),
        held: count("held")?,
        at: access.now(),
    };
    let key = key(access, arguments)?;
    let (mut files, stamp) = load(access, key.clone()).await?;
    files.retain(|other| other.digest != file.digest);
    files.insert(0, file);
    files.truncate(limits::IMPORTED_FILES);

    let mut plan = Plan::answering(Output::new("Noted. No record has changed.".into()));
    let expires = access.now() + limits::IMPORT_LIFE;
    plan.transaction.put_until(key, Expect::unchanged(stamp), &History { files }, expires)?;
    Ok(plan)
}

/// A history is private to an account, as the rows' keys are.
fn key(access: &Access<'_>, arguments: &Value) -> Result<Key> {
    let command = super::named_command(access, arguments)?;
    authorize::permit_somewhere(access.caller, command, &access.call.narrowing)?;
    let owner = codec::packed(&(access.caller.id(), &command.code, arguments.get("name").text()))?;
    Ok(layout::import_history(access.tenant(), access.aura.keyring().digest(&owner)))
}

async fn load(access: &Access<'_>, key: Key) -> Result<(Vec<ImportedFile>, Option<Stamp>)> {
    let Some((History { mut files }, stamp)) = access.reader.load(key).await? else { return Ok((Vec::new(), None)) };
    files.retain(|file| access.now() < file.at + limits::IMPORT_LIFE);
    Ok((files, Some(stamp)))
}
