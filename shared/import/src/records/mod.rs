//! Reads a file of records as people and spreadsheets save it, and writes cells that are safe to open.

mod cell;
mod date;
mod guard;
mod header;
mod lines;
mod number;
mod sheet;

pub use cell::{Conventions, Reading};
pub use date::Order;
pub use guard::guarded;
pub use number::Mark;
pub use sheet::{Format, Row, Rows, Sheet};

/// A name without its case, spaces and punctuation, so that `Credit limit` is `credit_limit`.
pub fn loose(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
