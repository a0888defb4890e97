//! Tells whatever hosts a router which calls a request made, for its logs and metrics.

use aura_core::pipeline::Reply;
use aura_core::{CallId, Code};
use parking_lot::Mutex;
use serde::Serialize;
use std::sync::Arc;

/// The host puts one in a request's extensions, and reads it once it has the response.
#[derive(Clone, Default)]
pub struct CallLog(Arc<Mutex<Vec<LoggedCall>>>);

#[derive(Clone, Copy, Serialize)]
pub struct LoggedCall {
    pub call_id: Option<CallId>,
    pub error: Option<Code>,
}

impl CallLog {
    pub(crate) fn add(&self, reply: &Reply) {
        let error = match &reply.outcome {
            Ok(_) => None,
            Err(error) => Some(error.code),
        };
        self.0.lock().push(LoggedCall {
            call_id: reply.call_id,
            error,
        });
    }

    pub fn calls(&self) -> Vec<LoggedCall> {
        self.0.lock().clone()
    }
}
