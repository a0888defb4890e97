//! The clock port, and ids that follow it.

use crate::Id;
use jiff::Timestamp;
use parking_lot::Mutex;
use std::sync::Arc;
use uuid::{ContextV7, Uuid};

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}

/// Makes ids that only ever increase, even within one millisecond.
pub(crate) struct Ids {
    clock: Arc<dyn Clock>,
    counter: Mutex<ContextV7>,
}

impl Ids {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, counter: Mutex::new(ContextV7::new()) }
    }

    pub fn next(&self) -> Id {
        let now = self.clock.now();
        let (seconds, nanos) = (now.as_second().unsigned_abs(), now.subsec_nanosecond().unsigned_abs());
        let time = uuid::Timestamp::from_unix(&*self.counter.lock(), seconds, nanos);
        Id(Uuid::new_v7(time))
    }
}
