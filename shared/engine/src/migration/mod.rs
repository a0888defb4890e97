//! Work on all of a tenant's records while calls go on, for an apply and for an upgrade of Aura.

mod misfits;
pub mod upgrade;
mod walk;

pub use misfits::Misfits;
pub use walk::{Fit, Progress, walk};
