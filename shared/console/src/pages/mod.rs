//! The console's pages.

pub mod account;
pub mod approvals;
pub mod audit;
mod chart;
pub mod connect;
pub mod entry;
pub mod records;
pub mod settings;
pub mod tools;
