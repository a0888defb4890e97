//! What takes the matches of a selection.

use crate::query::order::Order;
use crate::query::selection::{IdSet, Selection};
use crate::record::ScreenedRecord;
use async_trait::async_trait;
use aura_types::{Error, Id, Result, Slot};
use foldhash::HashMap;
use std::cell::OnceCell;

pub trait Sink: Send + Sync {
    /// The slots that it reads of each match, besides the id.
    fn slots(&self) -> Vec<Slot>;

    fn take(&mut self, matches: &[ScreenedRecord], piece: &Piece<'_>) -> Result<()>;

    /// The matches that it has had will come again.
    fn restart(&mut self) {}

    /// Set if it needs only the first matches. It may then get one several times.
    fn first(&self) -> Option<First<'_>> {
        None
    }

    /// Whether it needs no more.
    fn is_full(&self) -> bool {
        false
    }
}

pub struct First<'f> {
    pub order: &'f Order<'f>,
    pub count: usize,
    /// It needs none up to this position.
    pub after: Option<&'f [u8]>,
    /// It has enough up to this position.
    pub cutoff: Option<&'f [u8]>,
}

/// The stored records that some matches were read from.
pub struct Piece<'p> {
    ids: &'p [Id],
    bodies: &'p [&'p [u8]],
    /// Most pieces are never asked for a body.
    by_id: OnceCell<HashMap<Id, &'p [u8]>>,
}

impl<'p> Piece<'p> {
    pub fn new(ids: &'p [Id], bodies: &'p [&'p [u8]]) -> Self {
        Self {
            ids,
            bodies,
            by_id: OnceCell::new(),
        }
    }

    pub fn body(&self, id: Id) -> Result<&'p [u8]> {
        let pairs = || self.ids.iter().copied().zip(self.bodies.iter().copied());
        let by_id = self.by_id.get_or_init(|| pairs().collect());
        let body = by_id.get(&id).copied();
        body.ok_or_else(|| Error::internal("a match is not from its piece"))
    }
}

/// Runs a query within a query. Paths and `has` need that, and this keeps them from depending on what runs them.
#[async_trait]
pub trait Subqueries: Sync {
    /// The ids that the matches have in `slot`, or some `most` of them. `None` if that takes more work than `allowance`.
    async fn ids(
        &self,
        selection: &Selection<'_>,
        slot: Slot,
        most: usize,
        allowance: usize,
    ) -> Result<Option<IdSet>>;
}
