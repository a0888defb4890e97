//! Aura's rules, with no HTTP and no database. Start at [`pipeline`], which every call passes.

pub mod account;
mod apply;
mod approval;
pub mod audit;
pub mod catalog;
mod chore;
pub mod clock;
pub mod definition;
mod error;
mod id;
mod import;
mod instance;
pub mod json;
pub mod keyring;
pub mod limits;
mod navigation;
pub mod oauth;
pub mod outbound;
pub mod pipeline;
mod query;
mod record;
mod service;
pub mod shares;
mod stack;
pub mod store;
pub mod suggest;
mod undo;
mod value;

pub use error::{Code, Error, Result};
pub use id::{Id, TenantId, uri};
pub use import::{Checked, Column, ImportedFile, Layout, Target};
pub use instance::Aura;
pub use navigation::{Listed, Listing};

/// The code of a model, field, command, role or argument.
pub type Name = smol_str::SmolStr;
