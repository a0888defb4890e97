//! Finds the records of a selection, at any size and with no statistics.
//!
//! There are three ways to them, and `race.rs` gives each a growing turn until one is done:
//!
//! - a *lead* reads an index in the order of the results, and stops when the page is full;
//! - *candidates* are the ids that indexes list for the conditions, if those are few;
//! - a *sweep* passes all the model's records, which is the cheapest way for each one.
//!
//! Whichever way a record comes, the *matcher* screens it and tests every condition, so an index may list too much.
//!
//! A compound row rule is a selection too (`rule.rs`). Its candidates are the caller's own records, and `rule_verdicts.rs`
//! tests records against it.

mod candidates;
mod has;
mod index;
mod lead;
mod matcher;
mod pace;
mod race;
mod rule;
mod rule_verdicts;
mod sieve;
mod sink;
mod sweep;

pub use pace::Pace;
pub use race::matches;
pub use rule_verdicts::RulesAsQueries;
pub use sink::{First, Piece, Sink};
