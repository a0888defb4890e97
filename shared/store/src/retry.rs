//! Tries again what has lost a race.

use aura_types::limits::CALL_TIME;
use aura_types::{Code, Result};
use std::time::{Duration, Instant};

/// A pause is a random time below a ceiling, which doubles with each try.
const FIRST_CEILING: Duration = Duration::from_millis(1);
const HIGHEST_CEILING: Duration = Duration::from_millis(200);

/// What came of one try.
pub enum Try<T> {
    Done(T),
    /// Another commit came first.
    Again,
}

impl Try<()> {
    /// For a try that is done once its commit has landed.
    pub fn until(has_landed: bool) -> Self {
        if has_landed {
            Self::Done(())
        } else {
            Self::Again
        }
    }
}

/// Runs `attempt` until it is done or fails, for as long as a call may take.
pub async fn retry<T, F>(attempt: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<Try<T>>>,
{
    let mut backoff = Backoff::start();
    loop {
        match attempt().await? {
            Try::Done(result) => return Ok(result),
            Try::Again => backoff.wait().await?,
        }
    }
}

/// Paces the retries of a commit that keeps losing races.
pub struct Backoff {
    deadline: Instant,
    ceiling: Duration,
}

impl Backoff {
    pub fn start() -> Self {
        Self {
            deadline: Instant::now() + CALL_TIME,
            ceiling: FIRST_CEILING,
        }
    }

    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    pub async fn wait(&mut self) -> Result<()> {
        let pause = self.ceiling.mul_f32(fastrand::f32());
        self.ceiling = (self.ceiling * 2).min(HIGHEST_CEILING);
        if Instant::now() + pause >= self.deadline {
            return Err(Code::Unavailable
                .because("Other calls kept changing the same data. Nothing changed; try again."));
        }
        tokio::time::sleep(pause).await;
        Ok(())
    }
}
