//! Tells whatever hosts a router which calls a request made, for its logs and metrics.

use aura_core::pipeline::Reply;
use aura_core::{Code, Id};
use serde::Serialize;
use std::sync::{Arc, Mutex};

/// Put one in a request's extensions, and read it once the response is there.
#[derive(Clone, Default)]
pub struct CallLog(Arc<Mutex<Vec<LoggedCall>>>);

#[derive(Clone, Copy, Serialize)]
pub struct LoggedCall {
    pub call_id: Option<Id>,
    pub error: Option<Code>,
}

impl CallLog {
    pub(crate) fn note(&self, reply: &Reply) {
        let called = LoggedCall {
            call_id: reply.call_id,
            error: reply.outcome.as_ref().err().map(|error| error.code),
        };
        _ = self.0.lock().map(|mut calls| calls.push(called));
    }

    pub fn calls(&self) -> Vec<LoggedCall> {
        self.0.lock().map(|calls| calls.clone()).unwrap_or_default()
    }
}
