//! Lets a call finish, and be audited, although its client has hung up.

use crate::admission::RequestPermit;
use futures_util::future::{BoxFuture, FutureExt};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use tokio::runtime::Handle;

/// Runs `work` on the request's own task, and gives `None` if it panicked.
///
/// The server drops a request's future when its client hangs up. The work then moves to a task of
/// its own, which holds `permit` until it is done.
pub async fn run_to_completion<T: Send + 'static>(
    work: BoxFuture<'static, T>,
    permit: &Arc<RequestPermit>,
) -> Option<T> {
    let mut guard = SpawnOnDrop {
        unfinished: Some(work),
        permit,
    };
    let work = guard.unfinished.as_mut()?;
    let result = AssertUnwindSafe(work).catch_unwind().await;
    guard.unfinished = None;
    result.ok()
}

struct SpawnOnDrop<'a, T: Send + 'static> {
    unfinished: Option<BoxFuture<'static, T>>,
    permit: &'a Arc<RequestPermit>,
}

impl<T: Send + 'static> Drop for SpawnOnDrop<'_, T> {
    fn drop(&mut self) {
        let Some(work) = self.unfinished.take() else {
            return;
        };
        let Ok(runtime) = Handle::try_current() else {
            return;
        };
        let permit = self.permit.clone();
        runtime.spawn(async move {
            work.await;
            drop(permit);
        });
    }
}
