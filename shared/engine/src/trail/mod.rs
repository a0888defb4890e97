//! The audit trail: one row for each call, written before its answer leaves.

mod change;
mod mention;
mod packed;
mod record;
pub mod redact;
mod redact_query;
mod redacted;
mod row;
pub mod run;
mod shorten;
pub mod signed;

pub use change::{Change, Difference, INVITATION, Origin, USER, Verb};
pub use mention::{Mention, readable};
pub use packed::Packed;
pub use record::{Recorded, record, record_with};
pub use row::{Actor, LONGEST_CALL, Phase, Row, Source, Status};
pub(crate) use row::{tampered, tool_code};
