//! Checks the trail against its signatures and seals, in flat memory, a slice of it in each call.

use super::seal::{Seal, Tally, rows_between};
use aura_catalog::{Disclosure, Risk, Traits};
use aura_engine::access::Access;
use aura_engine::builtin::{BuiltinTool, Planned};
use aura_engine::query::Paging;
use aura_engine::trail::signed::Signed;
use aura_store::codec::Stored;
use aura_store::{Range, layout};
use aura_types::Permission;
use aura_types::own;
use aura_types::{CallId, Id, Result, limits};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const FAULTS: usize = 100;

/// How far the check has come. A cursor holds it.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The last seal that was checked, and its key.
    last: Seal,
    last_key: Option<Vec<u8>>,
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

        let Check {
            progress, faults, ..
        } = check;
        let has_seal = progress.last.number > 0;
        let verified = Verified {
            ok: !progress.is_faulty,
            faults,
            seals: progress.last.number,
            sealed_rows: progress.sealed_rows,
            unsealed_rows: progress.unsealed_rows + progress.late_rows,
            sealed_until: has_seal.then_some(progress.last.until),
            hash: has_seal.then(|| progress.last.hash.clone()),
            next_cursor: if is_done {
                None
            } else {
                Some(paging.cursor(&progress.encode()?)?)
            },
        };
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
    /// Whether it reached the last seal.
    async fn seals(&mut self, expected: Option<&str>) -> Result<bool> {
        let (tenant, keyring) = (self.access.tenant(), self.access.instance().keyring());
        let mut range = layout::seals(tenant).all();
        self.progress
            .last_key
            .iter()
            .for_each(|key| range.resume_after(key));
        while !range.is_empty() && self.progress.tail_key.is_none() {
            for (key, item) in self.access.reader().advance(&mut range, 200).await?.entries {
                self.progress.last_key = Some(key);
                let is_genuine = |seal: &Seal| {
                    seal.signature(&keyring, tenant)
                        .is_ok_and(|signature| signature == seal.hash)
                };
                match Seal::decode(&item.body).ok().filter(is_genuine) {
                    Some(seal) => {
                        self.progress.has_expected |= expected == Some(&seal.hash);
                        self.window(seal).await?;
                    }
                    None => self.fault(None, "the seal that follows was edited or forged".into()),
                }
                if self.is_due() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    async fn window(&mut self, seal: Seal) -> Result<()> {
        if seal.previous != self.progress.last.hash {
            let gap = Seal {
                number: self.progress.last.number + 1,
                from: self.progress.last.until,
                until: seal.from,
                ..Seal::default()
            };
            self.fault(Some(&gap), "its seal is missing".into());
        }
        if seal.from < self.progress.last.until {
            self.progress.late_rows = 0;
        }
        let from = seal
            .rows
            .earliest
            .map_or(seal.from, |earliest| earliest.time().min(seal.from));
        let (mut range, mut found, mut forged) = (
            rows_between(self.access.tenant(), from, Some(seal.until)),
            Tally::default(),
            0,
        );
        while !range.is_empty() {
            forged += self.rows(&mut range, Some(&seal), &mut found).await?;
        }
        match seal.rows.count.checked_sub(found.count) {
            // An edited row has been named, and is missing from the tally for that reason.
            _ if found == seal.rows => {}
            Some(missing) if missing > forged => self.fault(
                Some(&seal),
                format!("rows were removed: {}", missing - forged),
            ),
            Some(missing) if missing > 0 => {}
            _ => self.fault(
                Some(&seal),
                "it holds rows that it was not sealed with".into(),
            ),
        }
        self.progress.sealed_rows += found.count;
        // A cursor holds it, and must stay short.
        self.progress.last = Seal {
            scope: None,
            ..seal
        };
        Ok(())
    }

    /// Whether it reached the last row. These rows can be shown to be unedited, but not to be all there.
    async fn tail(&mut self) -> Result<bool> {
        let mut range = rows_between(self.access.tenant(), self.progress.last.until, None);
        range.start = self.progress.tail_key.take().unwrap_or(range.start);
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
        let (keyring, mut forged) = (self.access.instance().keyring(), 0);
        for (sort, item) in self.access.reader().advance(range, 2000).await?.entries {
            match Signed::genuine(&keyring, self.access.tenant(), &sort, &item.body) {
                Some(row) => match window {
                    Some(seal) if !seal.window_holds(&row) => {}
                    Some(seal) if !seal.has_seen(&row) => self.progress.late_rows += 1,
                    _ => found.add(Tally::of(&sort, &row)),
                },
                None => {
                    forged += 1;
                    self.fault(
                        window,
                        format!(
                            "the row {} was edited or added",
                            CallId::ending(&sort).unwrap_or_default()
                        ),
                    );
                }
            }
        }
        Ok(forged)
    }

    fn is_due(&self) -> bool {
        self.access.instance().now() > self.pause
    }

    fn fault(&mut self, window: Option<&Seal>, problem: String) {
        self.progress.is_faulty = true;
        // The first window is open towards the past, and starts for a reader at its first row.
        let start = |seal: &Seal| {
            seal.rows
                .earliest
                .filter(|_| seal.number == 1)
                .map_or(seal.from, |first| first.time())
        };
        let (seal, from, until) = (
            window.map(|seal| seal.number),
            window.map_or(self.progress.last.until, start),
            window.map(|seal| seal.until),
        );
        self.faults
            .extend((self.faults.len() < FAULTS).then_some(Fault {
                seal,
                from,
                until,
                problem,
            }));
    }
}
