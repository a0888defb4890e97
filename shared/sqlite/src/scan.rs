//! Reads a long range on two threads, while the caller works on the batches that they have read.
//!
//! One starts at each end, and they stop where they meet. So they share the work however the keys are spread.

use crate::readers::Readers;
use crate::unavailable;
use aura_core::store::{Batch, Batches, Range, StoreError};
use futures_util::stream::{self, StreamExt};
use parking_lot::Mutex;
use std::sync::Arc;
use tokio::sync::mpsc;

/// How many batches may wait for the caller.
const READ_AHEAD: usize = 4;

struct Scan {
    readers: Arc<Readers>,
    reads_audit: bool,
    /// What neither thread has handed on yet.
    unread: Mutex<Range>,
    sender: mpsc::Sender<Result<Batch, StoreError>>,
}

pub fn scan(readers: Arc<Readers>, range: Range, reads_audit: bool) -> Batches<'static> {
    let (sender, mut receiver) = mpsc::channel(READ_AHEAD);
    let scan = Arc::new(Scan {
        readers,
        reads_audit,
        unread: Mutex::new(range),
        sender,
    });
    for reverse in [false, true] {
        let scan = scan.clone();
        tokio::task::spawn_blocking(move || scan.run(reverse));
    }
    stream::poll_fn(move |context| receiver.poll_recv(context)).boxed()
}

impl Scan {
    fn run(&self, reverse: bool) {
        while let Some(batch) = self.next(reverse).transpose() {
            let has_failed = batch.is_err();
            let is_unwanted = self.sender.blocking_send(batch).is_err();
            if has_failed || is_unwanted {
                return;
            }
        }
    }

    /// Each batch is a read of its own, as a snapshot that is held for long keeps the log from starting over.
    fn next(&self, reverse: bool) -> Result<Option<Batch>, StoreError> {
        loop {
            let mut rest = self.unread.lock().clone();
            if rest.is_empty() {
                return Ok(None);
            }
            rest.reverse = reverse;
            let asked = rest.clone();
            let batch = self
                .readers
                .read(self.reads_audit, |database| database.next_bodies(&mut rest))
                .map_err(unavailable)?;
            // Otherwise it reaches into what the other thread has handed on meanwhile, and is read again.
            if self.claim(&asked, &rest) {
                return Ok(Some(batch));
            }
        }
    }

    /// Takes what a read of `asked` has covered off the unread part, if all of that is still in it.
    fn claim(&self, asked: &Range, rest: &Range) -> bool {
        let mut unread = self.unread.lock();
        let is_untouched = unread.start == asked.start && unread.end == asked.end;
        if is_untouched {
            *unread = rest.clone();
            return true;
        }
        match unread.overlap(rest) {
            Some(left) => {
                *unread = left;
                true
            }
            None => false,
        }
    }
}
