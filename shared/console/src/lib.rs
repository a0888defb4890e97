//! The console: pages for people, rendered on the server and free of scripts. Each page is made of
//! calls to the pipeline.
//!
//! This is the topmost door, so it also says which routes make up the whole site.

mod arguments;
mod browser;
mod failure;
mod layout;
mod navigation;
mod pages;
mod parts;
mod person;
mod routes;
mod run;
mod whole_site;

pub use whole_site::{Routes, all_routes};
