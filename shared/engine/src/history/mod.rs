//! Reads the trail as one caller may see it.

mod filter;
mod screen;
mod writes;

pub use filter::{Criteria, Filter};
pub use screen::{Screened, screen, screen_planned};
pub use writes::{Committed, next_writes};
