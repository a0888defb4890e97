//! Reads a long range on a thread of its own, so that the caller works on one batch while the next is read.

use crate::readers::Readers;
use crate::unavailable;
use aura_core::store::{Batches, Range};
use futures_util::stream::{self, StreamExt};
use std::sync::Arc;
use tokio::sync::mpsc;

/// How many batches may wait for the caller.
const READ_AHEAD: usize = 4;

pub fn scan(readers: Arc<Readers>, mut range: Range, reads_audit: bool) -> Batches<'static> {
    let (sender, mut receiver) = mpsc::channel(READ_AHEAD);
    tokio::task::spawn_blocking(move || {
        // Each batch is a read of its own, as a snapshot that is held for long keeps the log from starting over.
        while !range.is_empty() {
            let batch = readers.read(reads_audit, |database| database.next_bodies(&mut range));
            let has_failed = batch.is_err();
            let is_unwanted = sender.blocking_send(batch.map_err(unavailable)).is_err();
            if has_failed || is_unwanted {
                return;
            }
        }
    });
    stream::poll_fn(move |context| receiver.poll_recv(context)).boxed()
}
