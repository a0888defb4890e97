//! Checks an app's files with no server.

pub use aura_compiler::{Definition, DefinitionKind, Problem, Source, yaml_options};

use crate::builtins::BUILTINS;

/// The definitions in `sources`, or everything that is wrong with them.
pub fn validate(sources: &[Source]) -> Result<Vec<Definition>, Vec<Problem>> {
    aura_compiler::validate(sources, BUILTINS)
}
