//! Records: how a caller sees them, and how a command changes them.

mod assumed;
mod changeset;
pub mod claims;
mod command;
mod counted;
pub mod derived;
mod effect;
mod join;
pub mod marker;
pub(crate) mod outdated;
mod propose;
mod read_versions;
mod references;
mod referrers;
mod screened;
mod sequence;
pub mod sight;
mod size;
mod targets;
mod titles;
mod unscreened;
mod view;
pub(crate) mod words;
pub mod write;

pub use assumed::Assumed;
pub use changeset::{Changeset, Place};
pub use command::{Conditions, Trial, check_preconditions, risk, run, try_out};
pub(crate) use join::Joiner;
pub use screened::ScreenedRecord;
pub(crate) use titles::{Columns, add_titles};
pub use view::View;

use aura_catalog::Model;
use aura_types::{Code, Error};

/// The same words whether the record is missing, hidden or another tenant's.
pub fn not_found(model: &Model, argument: &str) -> Error {
    Code::NotFound
        .because(format!(
            "No {} that you can see has the {} given as `{argument}`.",
            model.code,
            model.id_or_key()
        ))
        .about([argument])
}
