//! Reads the trail as one caller may see it.

mod changes;
mod filter;
mod reach;
mod screen;
mod writes;

pub use changes::{Screened, screen_planned};
pub use filter::{Criteria, Filter};
pub use screen::screen;
pub use writes::{Committed, next_writes};
