//! The clock port, and ids that follow it.

use crate::Id;
use jiff::{SignedDuration, Timestamp};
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

/// Ids follow a clock that is set back by more than this, or they would stay in the future with all that they date.
const CORRECTION: SignedDuration = SignedDuration::from_mins(1);

/// Makes ids that increase, even within one millisecond and across small steps back of the clock.
pub struct Ids {
    clock: Arc<dyn Clock>,
    counter: Mutex<Counter>,
}

struct Counter {
    context: ContextV7,
    latest: Timestamp,
}

impl Counter {
    fn starting(latest: Timestamp) -> Self {
        Self {
            context: ContextV7::new(),
            latest,
        }
    }
}

impl Ids {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self {
            counter: Mutex::new(Counter::starting(clock.now())),
            clock,
        }
    }

    pub fn next(&self) -> Id {
        let mut counter = self.counter.lock();
        let now = self.clock.now();
        if now + CORRECTION < counter.latest {
            *counter = Counter::starting(now);
        }
        counter.latest = counter.latest.max(now);
        let seconds = now.as_second().unsigned_abs();
        let nanos = now.subsec_nanosecond().unsigned_abs();
        let time = uuid::Timestamp::from_unix(&counter.context, seconds, nanos);
        drop(counter);
        Id(Uuid::new_v7(time))
    }
}
