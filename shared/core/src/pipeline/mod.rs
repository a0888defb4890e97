//! The steps that every call passes, whichever door it came through. `steps.rs` names them in order.

mod aliases;
mod commit;
mod contention;
mod dispatch;
mod gate;
mod idempotency;
mod identify;
mod inner;
mod locate;
mod mail;
mod options;
mod person;
mod plan;
mod resolve;
mod runner;
mod session;
mod steps;
mod validate;

pub use aura_engine::call::{Call, Door, Narrowing, Output, Reply};
pub(crate) use runner::Runner;
pub use session::{Readable, Session};
