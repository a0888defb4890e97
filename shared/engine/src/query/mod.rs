//! Plans the tools that read records: `get:`, `list:`, `nq:`, query commands and `search`.

mod aggregate;
mod cursor;
mod get;
mod hit;
mod keyword;
mod list;
mod named;
mod order;
mod page;
mod pager;
mod phrase;
mod rollup;
mod rows;
mod scan;
mod search;
mod selection;
mod source;
mod sources;

pub use cursor::Paging;
pub use get::get;
pub use hit::Hit;
pub use list::list;
pub use named::named;
pub use pager::Pager;
pub use search::{Found, search};
