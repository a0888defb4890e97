//! Gives each way of finding a selection's records a turn, and a longer one in each round, until one is done.
//!
//! A turn is measured in work, so a query costs at most a few times what the best way would have cost alone.

use super::candidates::Candidates;
use super::index;
use super::lead::{self, Lead, Listed};
use super::matcher::Matcher;
use super::pace::Pace;
use super::sink::{Piece, Sink, Subqueries};
use super::sweep::Sweep;
use crate::query::selection::{IdSet, Selection};
use crate::record::ScreenedRecord;
use async_trait::async_trait;
use aura_store::{Item, Reader, work};
use aura_types::{Id, Result, Slot};

/// The work of the first turn, and how many times as long each later one is.
const FIRST_TURN: usize = 100 * work::GET;
const TURN_GROWTH: usize = 4;
/// The same where a compound row rule applies. Most callers under one see few records, which this is enough to list.
const FIRST_TURN_UNDER_RULE: usize = 1000 * work::GET;
/// Testing a record against such a rule takes about this many times as long as passing it.
const RULE_WORK: usize = 8;
/// A lead that has not filled its page soon seldom does. So its turns grow more slowly.
const LEAD_GROWTH: usize = 2;
/// Testing a record's words takes about this many times as long as passing it.
const WORDS_WORK: usize = 16;
/// How many records are examined together. They then stay in the processor's cache.
const PIECE_RECORDS: usize = 256;

/// Hands each match to `sink`, in any order.
pub async fn matches(selection: &Selection<'_>, sink: &mut dyn Sink) -> Result<()> {
    Race::new(selection, sink)?.run(usize::MAX).await?;
    Ok(())
}

struct Race<'s> {
    selection: &'s Selection<'s>,
    reader: &'s Reader<'s>,
    sink: &'s mut dyn Sink,
    matcher: Matcher<'s>,
    pace: Pace<'s>,
    /// The records that have been read by their ids. A word list can name one many times.
    fetched: IdSet,
    is_under_compound_rule: bool,
}

impl<'s> Race<'s> {
    fn new(selection: &'s Selection<'s>, sink: &'s mut dyn Sink) -> Result<Self> {
        let view = &selection.view;
        let caller = view.access.caller();
        Ok(Self {
            selection,
            reader: view.access.reader(),
            is_under_compound_rule: !view.is_for_rule && caller.is_under_compound_rule(view.model),
            matcher: Matcher::new(selection, sink, &Nested)?,
            sink,
            pace: Pace::new(selection),
            fetched: IdSet::default(),
        })
    }

    /// Tells whether it was done within `allowance`.
    async fn run(&mut self, allowance: usize) -> Result<bool> {
        let give_up_at = self.reader.work().saturating_add(allowance);
        if let Some(ids) = self.candidates(0).named().await? {
            self.fetch(ids).await?;
            return Ok(true);
        }
        let mut lead = self
            .sink
            .first()
            .and_then(|first| Lead::new(self.selection, &first));
        // Most pages are full after one batch of their lead, unless the caller sees few of the records.
        if !self.is_under_compound_rule && self.follow(&mut lead, 0).await? {
            return Ok(true);
        }
        let mut sweep = Sweep::new(self.selection);
        let mut turn = FIRST_TURN;
        if self.is_under_compound_rule || self.selection.view.is_for_rule {
            turn = FIRST_TURN_UNDER_RULE;
        }
        let mut lead_turn = 2 * FIRST_TURN;
        while self.reader.work() < give_up_at {
            let work = turn.min(give_up_at - self.reader.work());
            if let Some(ids) = Box::pin(self.candidates(work).find()).await? {
                self.sink.restart();
                self.fetch_needed(ids).await?;
                return Ok(true);
            }
            if self.follow(&mut lead, lead_turn).await?
                || Box::pin(self.sweep(&mut sweep, work)).await?
            {
                return Ok(true);
            }
            turn = turn.saturating_mul(TURN_GROWTH);
            lead_turn = lead_turn.saturating_mul(LEAD_GROWTH);
        }
        Ok(false)
    }

    fn candidates(&self, allowance: usize) -> Candidates<'s> {
        Candidates {
            selection: self.selection,
            subqueries: &Nested,
            allowance,
        }
    }

    /// Gives the lead a turn of one batch at least, and tells whether the sink then has all that it needs.
    async fn follow(&mut self, lead: &mut Option<Lead>, turn: usize) -> Result<bool> {
        let (Some(lead), Some(first)) = (lead, self.sink.first()) else {
            return Ok(false);
        };
        let until = self.reader.work().saturating_add(turn);
        let mut batch = first.count;
        loop {
            if turn > 0 {
                batch = PIECE_RECORDS.min(batch * TURN_GROWTH);
            }
            match lead.next(self.reader, batch).await? {
                Listed::Records(items) => self.examine_items(&items).await?,
                Listed::Ids(ids) => self.fetch(ids).await?,
            }
            if lead.is_done(self.sink.first().and_then(|first| first.cutoff)) {
                return Ok(true);
            }
            if self.reader.work() >= until {
                return Ok(false);
            }
        }
    }

    /// The same for the sweep.
    async fn sweep(&mut self, sweep: &mut Sweep<'_>, mut turn: usize) -> Result<bool> {
        if self.is_under_compound_rule {
            turn /= RULE_WORK;
        }
        if index::unlisted_words(self.selection).is_some() {
            turn /= WORDS_WORK;
            if turn < FIRST_TURN {
                return Ok(false);
            }
        }
        let until = self.reader.work().saturating_add(turn);
        while let Some(batch) = sweep.next(turn).await? {
            self.examine(&self.selection.view.unplanned(batch.bodies())?)
                .await?;
            if self.sink.is_full() {
                break;
            }
            if self.reader.work() >= until {
                return Ok(sweep.is_done());
            }
        }
        Ok(true)
    }

    /// Reads all candidates or, if their ids tell their order, as many as it takes to fill the page.
    async fn fetch_needed(&mut self, ids: IdSet) -> Result<()> {
        let Some(first) = self.sink.first() else {
            return self.fetch(ids).await;
        };
        let mut batch = first.count;
        let Some(ordered) = lead::in_order(&ids, &first) else {
            return self.fetch(ids).await;
        };
        let mut rest = ordered.as_slice();
        while let Some((next, _)) = rest.first() {
            let cutoff = self.sink.first().and_then(|first| first.cutoff);
            if cutoff.is_some_and(|cutoff| next.as_slice() > cutoff) {
                break;
            }
            let (now, later) = rest.split_at(batch.min(rest.len()));
            self.fetch(Vec::from_iter(now.iter().map(|(_, id)| *id)))
                .await?;
            rest = later;
            batch = batch.saturating_mul(TURN_GROWTH);
        }
        Ok(())
    }

    /// Reads records piece by piece, and examines each piece before it reads the next.
    async fn fetch(&mut self, ids: impl IntoIterator<Item = Id>) -> Result<()> {
        let mut ids: Vec<_> = ids
            .into_iter()
            .filter(|id| self.fetched.insert(*id))
            .collect();
        ids.sort_unstable();
        let view = &self.selection.view;
        let mut ids = ids.into_iter();
        while ids.len() > 0 && !self.sink.is_full() {
            let items = view.items(ids.by_ref().take(view.piece_len())).await?;
            self.examine_items(&items).await?;
        }
        Ok(())
    }

    async fn examine_items(&mut self, items: &[Item]) -> Result<()> {
        let bodies: Vec<_> = items.iter().map(|item| item.body.as_slice()).collect();
        self.examine(&bodies).await
    }

    async fn examine(&mut self, bodies: &[&[u8]]) -> Result<()> {
        for piece in bodies.chunks(PIECE_RECORDS) {
            self.matcher.examine(piece, self.sink).await?;
            self.pace.keep().await?;
        }
        Ok(())
    }
}

pub struct Nested;

#[async_trait]
impl Subqueries for Nested {
    async fn ids(
        &self,
        selection: &Selection<'_>,
        slot: Slot,
        most: usize,
        allowance: usize,
    ) -> Result<Option<IdSet>> {
        let mut sink = Ids {
            slot,
            most,
            found: IdSet::default(),
        };
        let is_done = {
            let mut race = Race::new(selection, &mut sink)?;
            race.fetch(planned_ids(selection)).await?;
            race.run(allowance).await?
        };
        Ok(if is_done { Some(sink.found) } else { None })
    }
}

/// The planned records that may be among a selection's matches. No index lists them yet.
fn planned_ids(selection: &Selection<'_>) -> Vec<Id> {
    let planned = selection.view.planned;
    let model = selection.view.model.id;
    match &selection.parents {
        Some((_, parents)) => parents
            .iter()
            .flat_map(|parent| planned.naming(model, *parent))
            .collect(),
        None => planned.ids(model).collect(),
    }
}

struct Ids {
    slot: Slot,
    most: usize,
    found: IdSet,
}

impl Sink for Ids {
    fn slots(&self) -> Vec<Slot> {
        vec![self.slot]
    }

    fn take(&mut self, matches: &[ScreenedRecord], _: &Piece<'_>) -> Result<()> {
        let ids = matches
            .iter()
            .filter_map(|record| record.get(self.slot).id());
        self.found.extend(ids);
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.found.len() >= self.most
    }
}
