//! Checks the trail against its signatures and seals, in flat memory, a slice of it in each call.

use super::seal::{ROWS_PER_READ, Seal, Tally, rows_between};
use aura_catalog::{Disclosure, Risk, Traits};
use aura_engine::access::Access;
use aura_engine::builtin::{BuiltinTool, Planned};
use aura_engine::query::Paging;
use aura_engine::trail::signed::{self, Signed};
use aura_engine::trail::{Parts, tampered};
use aura_store::codec::Stored;
use aura_store::{Range, layout};
use aura_types::{CallId, Error, Permission, Result, limits, own};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const NAMED_FAULTS: usize = 100;
const SEALS_PER_READ: usize = 200;

/// How far the check has come. A cursor holds it.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The last seal that was checked, and its key.
    last: Seal,
    last_key: Option<Vec<u8>>,
    /// Set if a call stopped within the window of the next seal.
    #[serde(default)]
    unfinished: Option<Window>,
    /// The last row that was checked of those after all seals.
    tail_key: Option<Vec<u8>>,
    sealed_rows: u64,
    unsealed_rows: u64,
    /// Rows that were written into a window after it was sealed, and that no later seal has gone back for.
    #[serde(default)]
    late_rows: u64,
    has_expected: bool,
    is_faulty: bool,
}

impl Stored for Progress {}

/// How far the check of one seal's window has come.
#[derive(Serialize, Deserialize)]
struct Window {
    next_key: Vec<u8>,
    found: Tally,
    forged: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Fault {
    /// The seal's number; none for the rows that come after all seals.
    pub seal: Option<u64>,
    pub from: Timestamp,
    pub until: Option<Timestamp>,
    pub problem: String,
}

struct Check<'a> {
    access: &'a Access<'a>,
    progress: Progress,
    faults: Vec<Fault>,
    pause: Timestamp,
}

/// Prove that the audit trail is unchanged.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct VerifyAudit {
    /// The hash of a seal that must be in the chain.
    pub expect: Option<String>,
}

impl BuiltinTool for VerifyAudit {
    const CODE: &'static str = "cmd:aura.audit.verify";
    const RISK: Risk = Risk::L0;
    const PERMISSION: Option<Permission> = Some(own::AUDIT_READ);
    const TRAIL: Disclosure = Disclosure::Everything;
    const TRAITS: Traits = Traits::RESUMABLE;
    type Answer = Verified;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let paging = Paging::new(access)?;
        let progress = match &paging.after {
            Some(position) => Progress::decode(position)?,
            None => Progress::default(),
        };
        let mut check = Check {
            access,
            progress,
            faults: Vec::new(),
            pause: access.now() + limits::WORK_SLICE,
        };
        let is_done = check.seals(self.expect.as_deref()).await? && check.tail().await?;
        if is_done && self.expect.is_some() && !check.progress.has_expected {
            let problem = "the expected seal is missing, so the newest seals and their rows may have been removed";
            check.fault(None, problem.into());
        }

        let next_cursor = if is_done {
            None
        } else {
            Some(paging.cursor(&check.progress.encode()?)?)
        };
        let verified = check.into_answer(next_cursor);
        let summary = if verified.ok {
            "The trail is intact so far as it was checked."
        } else {
            "The trail has been changed."
        };
        Planned::read(summary, &verified)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Verified {
    pub ok: bool,
    pub faults: Vec<Fault>,
    pub seals: u64,
    pub sealed_rows: u64,
    pub unsealed_rows: u64,
    pub sealed_until: Option<Timestamp>,
    pub hash: Option<String>,
    pub next_cursor: Option<String>,
}

impl Check<'_> {
    fn into_answer(self, next_cursor: Option<String>) -> Verified {
        let Self {
            progress, faults, ..
        } = self;
        let mut verified = Verified {
            ok: !progress.is_faulty,
            faults,
            seals: progress.last.number,
            sealed_rows: progress.sealed_rows,
            unsealed_rows: progress.unsealed_rows + progress.late_rows,
            sealed_until: None,
            hash: None,
            next_cursor,
        };
        if progress.last.number > 0 {
            verified.sealed_until = Some(progress.last.until);
            verified.hash = Some(progress.last.hash);
        }
        verified
    }

    /// Whether it reached the last seal.
    async fn seals(&mut self, expected: Option<&str>) -> Result<bool> {
        // An earlier call has got past the seals.
        if self.progress.tail_key.is_some() {
            return Ok(true);
        }
        let mut range = layout::seals(self.access.tenant()).all();
        if let Some(key) = &self.progress.last_key {
            range.resume_after(key);
        }
        while !range.is_empty() {
            let page = self
                .access
                .reader()
                .advance(&mut range, SEALS_PER_READ)
                .await?;
            for (key, item) in page.entries {
                match Seal::decode(&item.body) {
                    Ok(seal) if self.is_genuine(&seal) => {
                        self.progress.has_expected |= expected == Some(&seal.hash);
                        if !self.window(seal).await? {
                            return Ok(false);
                        }
                    }
                    _ => self.fault(None, "the seal that follows was edited or forged".into()),
                }
                self.progress.last_key = Some(key);
                if self.is_due() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn is_genuine(&self, seal: &Seal) -> bool {
        let keyring = self.access.instance().keyring();
        seal.signature(&keyring, self.access.tenant())
            .is_ok_and(|signature| signature == seal.hash)
    }

    /// Checks that the window of `seal` holds the rows that it was sealed with, and tells whether it got through them.
    async fn window(&mut self, seal: Seal) -> Result<bool> {
        let from = match seal.rows.earliest {
            Some(earliest) => earliest.time().min(seal.from),
            None => seal.from,
        };
        let mut range = rows_between(self.access.tenant(), from, Some(seal.until));
        let mut found = Tally::default();
        let mut forged = 0;
        match self.progress.unfinished.take() {
            Some(window) => {
                range.start = window.next_key;
                found = window.found;
                forged = window.forged;
            }
            None => self.check_chain(&seal),
        }
        while !range.is_empty() {
            forged += self.rows(&mut range, Some(&seal), &mut found).await?;
            if self.is_due() && !range.is_empty() {
                self.progress.unfinished = Some(Window {
                    next_key: range.start,
                    found,
                    forged,
                });
                return Ok(false);
            }
        }
        if let Some(problem) = mismatch(seal.rows, found, forged) {
            self.fault(Some(&seal), problem);
        }
        self.progress.sealed_rows += found.count;
        // A cursor holds it, and must stay short.
        self.progress.last = Seal {
            scope: None,
            ..seal
        };
        Ok(true)
    }

    /// Checks that `seal` follows the last one.
    fn check_chain(&mut self, seal: &Seal) {
        if seal.previous != self.progress.last.hash {
            let gap = Seal {
                number: self.progress.last.number + 1,
                from: self.progress.last.until,
                until: seal.from,
                ..Seal::default()
            };
            self.fault(Some(&gap), "its seal is missing".into());
        }
        // This seal has gone back for the rows that came late.
        if seal.from < self.progress.last.until {
            self.progress.late_rows = 0;
        }
    }

    /// Whether it reached the last row. These rows can be shown to be unedited, but not to be all there.
    async fn tail(&mut self) -> Result<bool> {
        let mut range = rows_between(self.access.tenant(), self.progress.last.until, None);
        if let Some(key) = self.progress.tail_key.take() {
            range.start = key;
        }
        while !range.is_empty() {
            let mut found = Tally::default();
            self.rows(&mut range, None, &mut found).await?;
            self.progress.unsealed_rows += found.count;
            if self.is_due() && !range.is_empty() {
                self.progress.tail_key = Some(range.start);
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Checks the next rows of `range`, tallies those written in the window, and gives how many were not genuine.
    async fn rows(
        &mut self,
        range: &mut Range,
        window: Option<&Seal>,
        found: &mut Tally,
    ) -> Result<u64> {
        let keyring = self.access.instance().keyring();
        let mut forged = 0;
        let mut after_page = range.clone();
        let page = self
            .access
            .reader()
            .advance(&mut after_page, ROWS_PER_READ)
            .await?;
        for (sort, item) in page.entries {
            let Some(row) = Signed::genuine(&keyring, self.access.tenant(), &sort, &item.body)
            else {
                forged += 1;
                // A forger may have used a key that holds no id. Such a row is named by the nil id.
                let id = CallId::ending(&sort).unwrap_or_default();
                self.fault(window, format!("the row {id} was edited or added"));
                continue;
            };
            match window {
                Some(seal) if !seal.window_holds(&row) => {}
                Some(seal) if !seal.has_seen(&row) => self.progress.late_rows += 1,
                _ => found.add(Tally::of(&sort, &row)),
            }
            let is_in_window = window.is_none_or(|seal| seal.window_holds(&row));
            if is_in_window && signed::peek(&item.body).is_some_and(|row| row.has_parts()) {
                Box::pin(self.parts(&sort, &item.body, window)).await?;
                // The rows of one read can have gigabytes of parts.
                if self.is_due() {
                    range.resume_after(&sort);
                    return Ok(forged);
                }
            }
        }
        *range = after_page;
        Ok(forged)
    }

    /// Checks the parts that a genuine row goes on in.
    async fn parts(&mut self, sort: &[u8], body: &[u8], window: Option<&Seal>) -> Result<()> {
        let access = self.access;
        let mut row = signed::open(&access.instance().keyring(), access.tenant(), sort, body)
            .ok_or_else(|| Error::internal("a genuine audit row cannot be read"))?;
        let Some(parts) = Parts::take(&mut row, access.reader(), access.now()) else {
            return Ok(());
        };
        match parts.check_all().await {
            Err(error) if error == tampered(row.id) => {
                let problem = format!("a part of the row {} was edited, moved or removed", row.id);
                self.fault(window, problem);
                Ok(())
            }
            checked => checked,
        }
    }

    fn is_due(&self) -> bool {
        self.access.instance().now() > self.pause
    }

    fn fault(&mut self, window: Option<&Seal>, problem: String) {
        self.progress.is_faulty = true;
        if self.faults.len() >= NAMED_FAULTS {
            return;
        }
        let fault = match window {
            Some(seal) => Fault {
                seal: Some(seal.number),
                from: shown_start(seal),
                until: Some(seal.until),
                problem,
            },
            None => Fault {
                seal: None,
                from: self.progress.last.until,
                until: None,
                problem,
            },
        };
        self.faults.push(fault);
    }
}

/// What is wrong with a window, besides its `forged` rows, which have been named.
fn mismatch(sealed: Tally, found: Tally, forged: u64) -> Option<String> {
    if found == sealed {
        return None;
    }
    if found.count >= sealed.count {
        return Some("it holds rows that it was not sealed with".into());
    }
    // An edited row is missing from the tally too, though it was not removed.
    let missing = sealed.count - found.count;
    if missing <= forged {
        return None;
    }
    Some(format!("rows were removed: {}", missing - forged))
}

/// The first window is open towards the past, and starts for a reader at its first row.
fn shown_start(seal: &Seal) -> Timestamp {
    match seal.rows.earliest {
        Some(first) if seal.number == 1 => first.time(),
        _ => seal.from,
    }
}
