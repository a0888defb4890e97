//! Reads, seals and verifies the trail, and takes clients' own reports into it.

mod activity;
mod history;
mod query;
mod report;
mod seal;
mod sealing;
mod verify;

pub use activity::{Activity, AuditActivity, Period, Seals};
pub use query::{QueryAudit, TrailEntry};
pub use report::{Report, report};
pub use sealing::{SealAudit, Sealed, seal_trails};
pub use verify::{Fault, Verified, VerifyAudit};
