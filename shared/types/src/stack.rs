//! A large stack for libraries that recurse as deeply as a definition nests.

use std::{panic, thread};

/// The YAML parser and the schema compiler take tens of KB for each level, and a task's own stack has 2 MB. Only the
/// pages that are used take memory.
const DEEP_STACK_BYTES: usize = 32 * 1024 * 1024;

/// Runs `work` on a thread with a large stack, and waits for it.
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, String> {
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .stack_size(DEEP_STACK_BYTES)
            .spawn_scoped(scope, work)
            .map_err(|error| format!("no thread could be started to compile it: {error}"))?;
        match worker.join() {
            Ok(result) => Ok(result),
            Err(cause) => panic::resume_unwind(cause),
        }
    })
}
