//! Compiles queries. One language serves those that an app declares (`named`), those that a caller sends (`asked`),
//! and the conditions of row rules (`row_rule`).

mod asked;
mod body;
mod draft;
mod filter;
mod grouping;
mod named;
mod path;
mod referrers;
mod rollup;
mod row_rule;
mod sent;

pub use asked::{AskedQuery, compile_asked};
pub use grouping::is_key_of_aggregate;
