//! JSON Schemas for arguments. Clients get a plain one that all of them accept, and Aura enforces the full rules.

mod declared;
mod derived;
mod merge;
mod outline;
mod plain;
mod steps;
mod weight;

pub use declared::{Blanks, Declared};
pub use derived::object;
pub use merge::{Schema, merge_keywords};
pub use plain::is_portable_key;
