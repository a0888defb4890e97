//! Runs: the stretches in which one process's clock has not gone back.
//!
//! Each row names its run, and a seal says how far it saw each run. A row that is written into a sealed window, since
//! the clock was set back or the sealer's was ahead, is thus known to have come after the seal.

use parking_lot::Mutex;

pub type Run = u64;

/// That of the rows of Aura 0.1.0.
pub const NO_RUN: Run = 0;
/// Calls that read the clock at once can get here out of order. A step back as small as this starts no run.
const JITTER_MS: i64 = 1000;

/// This process's run, with the time of its last row in milliseconds.
pub(super) struct CurrentRun(Mutex<(Run, i64)>);

impl Default for CurrentRun {
    fn default() -> Self {
        Self(Mutex::new((new_run(), i64::MIN)))
    }
}

impl CurrentRun {
    /// The run and the time for a row that is written `now`. Within a run, times never fall.
    pub fn next(&self, now: i64) -> (Run, i64) {
        let mut current = self.0.lock();
        let (run, last) = *current;
        *current = if now + JITTER_MS < last {
            (new_run(), now)
        } else {
            (run, now.max(last))
        };
        *current
    }
}

fn new_run() -> Run {
    // The system's randomness differs even among processes that are forked from one snapshot.
    let random = getrandom::u64().unwrap_or_else(|_| fastrand::u64(..));
    random.max(NO_RUN + 1)
}
