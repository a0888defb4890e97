//! Many calls of one tool, which are sent together.

use crate::pipeline::{Call, Session};
use aura_types::value::Json;
use aura_types::{Code, Result, limits};

/// Calls that are few enough to run as one batch.
pub struct Batch {
    pub(super) calls: Vec<Call>,
    pub(super) width: usize,
}

impl Batch {
    /// One call like `template` for each of `all_arguments`.
    pub fn new(session: &Session, template: &Call, all_arguments: Vec<Json>) -> Result<Self> {
        if all_arguments.len() > limits::BATCH_CALLS {
            let message = format!("A batch has at most {} calls.", limits::BATCH_CALLS);
            return Err(Code::TooLarge.because(message));
        }
        let mut calls = Vec::with_capacity(all_arguments.len());
        for arguments in all_arguments {
            let mut call = template.followed_by(&template.tool, arguments);
            call.is_bulk = true;
            calls.push(call);
        }
        let width = session.batch_width(&template.tool);
        Ok(Self { calls, width })
    }

    pub fn call_count(&self) -> usize {
        self.calls.len()
    }

    /// The most calls that run at once.
    pub fn width(&self) -> usize {
        self.width
    }
}
