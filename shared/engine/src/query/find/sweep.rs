//! Passes all of a model's records, or all that were created in the time that a selection asks for.

use super::index;
use crate::query::selection::Selection;
use aura_store::{Batch, Range, Reader, work};
use aura_types::Result;
use futures_util::stream::{BoxStream, TryStreamExt};

/// A model with no more records than this is read in one round trip, and needs no permit to read much.
const FIRST_RECORDS: usize = 1000;

pub struct Sweep<'s> {
    reader: &'s Reader<'s>,
    state: State<'s>,
}

enum State<'s> {
    Unread(Range),
    /// The first page has been read, and this is left.
    Begun(Range),
    Scanning(BoxStream<'s, Result<Batch>>),
}

impl<'s> Sweep<'s> {
    pub fn new(selection: &'s Selection<'s>) -> Self {
        Self {
            reader: selection.view.access.reader(),
            state: State::Unread(index::record_range(selection)),
        }
    }

    pub fn is_done(&self) -> bool {
        match &self.state {
            State::Unread(range) | State::Begun(range) => range.is_empty(),
            State::Scanning(_) => false,
        }
    }

    /// Its first page takes no more work than `turn`, which may be very short for a query within a query.
    pub async fn next(&mut self, turn: usize) -> Result<Option<Batch>> {
        loop {
            match &mut self.state {
                State::Unread(range) => {
                    let limit = (turn / work::ENTRY).clamp(1, FIRST_RECORDS);
                    let page = self.reader.advance(range, limit).await?;
                    self.state = State::Begun(range.clone());
                    return Ok(Some(page.bodies()));
                }
                State::Begun(range) if range.is_empty() => return Ok(None),
                State::Begun(range) => {
                    self.state = State::Scanning(self.reader.scan(range.clone()).await?);
                }
                State::Scanning(batches) => return batches.try_next().await,
            }
        }
    }
}
