//! The tools with which an agent finds its way: who it is, what it can do, and where a record is.

mod context;
mod discover;
mod index;
mod indirect;
mod listing;
mod query_schema;
mod resource;
mod search;

pub use aura_engine::builtin::Resource;
pub use context::{Context, GetContext, TokenLimits};
pub use discover::{Capabilities, Capability, Describe, Description, Discover};
pub use indirect::{ActionCall, ExecuteAction, QueryAction, direct, is_indirect};
pub use listing::{Listed, Listing};
pub use query_schema::QUERY_GUIDE;
pub use resource::FetchResource;
pub use search::Search;
