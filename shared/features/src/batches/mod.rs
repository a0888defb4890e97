//! `execute_batch`: several commands, or one on many records, as one call.

mod admission;
mod earlier;
mod for_each;
mod planner;
mod results;
mod tool;
mod vault;

pub use tool::{BatchCall, BatchResults, ExecuteBatch, ForEach};
