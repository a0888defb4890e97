//! Runs many calls of one tool, within bounds of memory and time.

use super::{Call, Reply, Session};
use crate::{Aura, limits};
use futures_util::stream::{self, StreamExt};

impl Session {
    /// How many calls of `tool` a batch runs at once. Writes share the store's commits and services are slow, so those
    /// all start together. Reads gain little from that, and each can be large.
    pub fn batch_width(&self, tool: &str) -> usize {
        match self.0.catalog.tool(tool) {
            Some(tool) if tool.writes() || tool.http().is_some() => limits::BATCH_CALLS,
            _ => limits::BATCH_READS,
        }
    }
}

impl Aura {
    /// Starts the calls in order, `width` at a time, and keeps of each reply only what `keep` makes of it.
    /// `None` stands for a call that was not run, as the batch's time was up.
    pub async fn call_all<T>(
        &self,
        calls: Vec<Call>,
        width: usize,
        keep: impl Fn(Reply) -> T + Sync,
    ) -> Vec<Option<T>> {
        let last_start = self.clock.now() + limits::BATCH_TIME;
        let keep = &keep;
        let run = |(at, call): (usize, Call)| async move {
            if at >= width && self.clock.now() > last_start {
                return None;
            }
            Some(keep(self.call(call).await))
        };
        stream::iter(calls.into_iter().enumerate()).map(run).buffered(width.max(1)).collect().await
    }
}
