//! Finds text as people type it: in any case, with or without accents, and with phone numbers spaced in any way.

mod contains;
mod near;
mod phone;
mod searchable;
mod sought;
mod spelling;
#[cfg(test)]
mod tests;

pub use contains::contains;
pub use searchable::Searchable;
pub use sought::{Lookup, Part, Sought};
