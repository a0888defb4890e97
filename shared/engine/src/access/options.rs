//! The arguments that Aura adds to a tool's own. They are kept apart, so that no planner looks one up by name and finds
//! an input of the app that has the same name.

use aura_types::value::Value;
use aura_types::{Id, Name};

/// Each is empty if the call does not give it, or if the tool does not take it.
#[derive(Debug, Default)]
pub struct Options {
    /// The record that the call is aimed at.
    pub target: Option<Id>,
    pub expected_version: Option<u64>,
    /// The fields to empty.
    pub clear: Vec<Name>,
    pub dry_run: bool,
    pub idempotency: Option<IdempotencyKey>,
    /// The arguments that make up the caller's query, by name.
    pub query: Vec<(Name, Value)>,
    pub page: PageOptions,
}

#[derive(Debug, Default)]
pub struct PageOptions {
    pub limit: Option<u64>,
    pub cursor: Option<Name>,
    pub with_total: bool,
    /// The caller, the tool and the arguments that choose the rows. A cursor opens only for the same.
    pub selection: Vec<u8>,
}

#[derive(Debug)]
pub struct IdempotencyKey {
    pub key: Name,
    /// Of the call. It tells its repeats from other calls with that key.
    pub digest: [u8; 32],
}
