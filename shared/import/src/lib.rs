//! Reads other systems' files. Nothing here talks to a deployment.

mod app;
pub mod auraboot;
pub mod openapi;
pub mod records;
mod text;
mod yaml;

pub use app::{Conversion, Item};
pub use text::read_text;
