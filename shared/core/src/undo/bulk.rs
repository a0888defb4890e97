//! Undoes all that a token wrote. Each undo is a call of its own, with its own commit and audit row.
//!
//! The trail is in the order in which calls began, so it is taken a window at a time, and each window is put in the
//! order of its commits. A call that is refused may be waiting for one in the next window, and is tried once more there.

use super::order::{self, Entry};
use super::preview::Previews;
use super::{TOOL, is_marked_undone, unknown};
use crate::audit::{self, Committed, Filter, Row};
use crate::pipeline::{Access, Call, Output, Plan};
use crate::query::Paging;
use crate::store::codec::{Encoding, Stored};
use crate::store::layout;
use crate::value::Value;
use crate::{Aura, Code, Error, Id, Result, TenantId, limits};
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::VecDeque;

/// A window ends once it has this many calls. Their ids are in the cursor.
const WINDOW_CALLS: usize = 200;

/// How far the work has come. A cursor holds it.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// Where the next window starts.
    scanned_to: Option<Vec<u8>>,
    is_last_window: bool,
    /// What is left of this window, in order.
    waiting: VecDeque<Id>,
    /// Refused in this window, and to be tried again in the next.
    deferred: Vec<Id>,
    /// Refused in the window before.
    second_tries: Vec<Id>,
}

impl Stored for Progress {
    const ENCODING: Encoding = Encoding::Postcard;
}

#[derive(Default)]
struct Report {
    undone: Vec<Line>,
    /// Those whose undos wait for a person.
    held: Vec<Line>,
    skipped: Vec<Line>,
}

#[derive(Serialize)]
struct Line {
    call_id: Id,
    time: Timestamp,
    tool: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval_id: Option<Id>,
    reason: Option<String>,
}

pub async fn plan_all(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let user = arguments.get("user").text().unwrap_or("me");
    let filters = Value::Object(vec![
        ("user".into(), Value::Text(user.into())),
        ("token".into(), arguments.get("token").clone()),
        ("since".into(), arguments.get("since").clone()),
    ]);
    let filter = Filter::new(access, &filters)?;
    if arguments.get("dry_run").is_true() {
        let output = preview(access, &filter).await?;
        return Ok(Plan { status: audit::Status::Previewed, ..Plan::answering(output) });
    }

    let paging = Paging::new(access)?;
    let mut progress = match &paging.after {
        Some(position) => Progress::decode(position)?,
        None => Progress::default(),
    };
    if progress.waiting.is_empty() {
        progress.open_window(access, &filter).await?;
    }
    let queue = Queue {
        call: access.call.followed_by(TOOL, serde_json::Value::Null),
        tenant: access.tenant().clone(),
        selection: access.options.page.selection.clone(),
        pause: access.now() + limits::WORK_SLICE,
        progress,
    };
    Ok(Plan { undos: Some(Box::new(queue)), ..Plan::default() })
}

/// A preview is one call, since each of its undos builds on those before.
async fn preview(access: &Access<'_>, filter: &Filter<'_>) -> Result<Output> {
    let mut progress = Progress::default();
    let mut previews = Previews::default();
    let mut report = Report::default();
    let mut need_approval = Vec::new();
    let pause = access.now() + limits::WORK_SLICE;
    while !progress.is_done() && report.len() < limits::PREVIEWED_UNDOS && access.aura.clock.now() < pause {
        let Some(call) = progress.waiting.pop_front() else {
            progress.open_window(access, filter).await?;
            continue;
        };
        if previews.is_undone(call).unwrap_or(is_marked_undone(access, call).await?) {
            continue;
        }
        let row = row(access.aura, access.tenant(), call).await?;
        let outcome = match access.caller.at(row.vault_id) {
            Some(member) => previews.add(&access.as_member(&member), call).await,
            None => Err(unknown()),
        };
        match outcome {
            Ok(is_held) => {
                report.undone.push(Line::of(&row));
                if is_held {
                    need_approval.push(call);
                }
            }
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => report.refuse(&mut progress, &row, error),
        }
    }
    report.output("Would undo")?.with("need_approval", &need_approval)?.with("complete", &progress.is_done())
}

/// The undos that one call makes.
pub struct Queue {
    /// The undo that each is made from.
    call: Call,
    tenant: TenantId,
    /// What the cursor is bound to.
    selection: Vec<u8>,
    pause: Timestamp,
    progress: Progress,
}

impl Queue {
    /// It stops at an undo that is held, as the earlier calls may have to wait for it.
    ///
    /// It is boxed because it makes calls from within a call.
    pub fn run(mut self, aura: &Aura) -> BoxFuture<'_, Result<Output>> {
        Box::pin(async move {
            let mut report = Report::default();
            while report.held.is_empty() && (report.len() == 0 || aura.clock.now() < self.pause) {
                let Some(call) = self.progress.waiting.pop_front() else { break };
                match self.undo(aura, call, &mut report).await {
                    Ok(()) => {}
                    Err(error) if report.len() == 0 => return Err(error),
                    // What was done is reported first, and the next call meets the error again.
                    Err(_) => {
                        self.progress.waiting.push_front(call);
                        break;
                    }
                }
            }
            let mut cursor = None;
            if !self.progress.is_done() {
                cursor = Some(Paging::seal(aura, &self.selection, &self.progress.encode()?)?);
            }
            report.output("Undid")?.with("next_cursor", &cursor)
        })
    }

    /// An error is one that would meet the other undos too.
    async fn undo(&mut self, aura: &Aura, call: Id, report: &mut Report) -> Result<()> {
        if aura.reader().item(layout::undone(&self.tenant, call)).await?.is_some() {
            return Ok(());
        }
        let row = row(aura, &self.tenant, call).await?;
        match aura.call(self.call.followed_by(TOOL, json!({ "call_id": call }))).await.outcome {
            Ok(Output { held: None, .. }) => report.undone.push(Line::of(&row)),
            Ok(Output { held: approval_id, .. }) => report.held.push(Line { approval_id, ..Line::of(&row) }),
            Err(error) if error.is_transient() || error.code == Code::Unauthenticated => return Err(error),
            Err(error) => report.refuse(&mut self.progress, &row, error),
        }
        Ok(())
    }
}

impl Progress {
    fn is_done(&self) -> bool {
        self.is_last_window && self.waiting.is_empty()
    }

    async fn open_window(&mut self, access: &Access<'_>, filter: &Filter<'_>) -> Result<()> {
        let mut range = filter.range();
        if self.scanned_to.is_some() {
            range.end = self.scanned_to.take();
        }
        let oldest = access.now() - limits::UNDO_LIFE;
        range.start = range.start.max(Id::first_at(oldest).bytes().to_vec());
        let mut entries = Vec::new();
        let mut examined = 0;
        while !range.is_empty() && entries.len() < WINDOW_CALLS && examined < limits::EXAMINED_ROWS {
            let (writes, rows) = audit::next_writes(access, &mut range, |id, row| filter.admits(id, row)).await?;
            entries.extend(writes.iter().map(Entry::of));
            examined += rows;
        }
        self.is_last_window = range.is_empty();
        self.scanned_to = range.end;
        // A window with no calls is no second chance.
        if entries.is_empty() && !self.is_last_window {
            return Ok(());
        }
        self.second_tries = std::mem::take(&mut self.deferred);
        for call in &self.second_tries {
            entries.extend(Committed::load(access, *call).await?.as_ref().map(Entry::of));
        }
        self.waiting = order::last_first(entries).into();
        Ok(())
    }
}

impl Report {
    fn len(&self) -> usize {
        self.undone.len() + self.held.len() + self.skipped.len()
    }

    fn refuse(&mut self, progress: &mut Progress, row: &Row, error: Error) {
        if progress.is_last_window || progress.second_tries.contains(&row.id) {
            self.skipped.push(Line { reason: Some(error.message), ..Line::of(row) });
        } else {
            progress.deferred.push(row.id);
        }
    }

    fn output(&self, did: &str) -> Result<Output> {
        let Self { undone, held, skipped } = self;
        let mut summary = format!("{did} {} calls, and not {} others.", undone.len(), skipped.len());
        if !held.is_empty() {
            summary += " The next one waits for a person.";
        }
        Output::new(summary).with("undone", undone)?.with("held", held)?.with("skipped", skipped)
    }
}

impl Line {
    fn of(row: &Row) -> Self {
        Self { call_id: row.id, time: row.time, tool: row.command_code.clone(), approval_id: None, reason: None }
    }
}

async fn row(aura: &Aura, tenant: &TenantId, call: Id) -> Result<Row> {
    let row = Row::load(aura, &aura.reader(), tenant, call).await?;
    row.ok_or_else(|| Error::internal("a call that was found in the trail has no row"))
}
