//! Keeps a long query from holding up other calls, and from running past its time.

use crate::query::selection::Selection;
use aura_catalog::Derivation;
use aura_types::value::filter::Filter;
use aura_types::{Code, Error, Result, limits};
use std::time::{Duration, Instant};

/// A local store never waits, so a query gives way to other calls this often.
const SLICE: Duration = Duration::from_millis(1);

pub struct Pace<'s> {
    selection: &'s Selection<'s>,
    gave_way: Instant,
}

impl<'s> Pace<'s> {
    pub fn new(selection: &'s Selection<'s>) -> Self {
        Self {
            selection,
            gave_way: Instant::now(),
        }
    }

    /// To be called after each piece of work.
    pub async fn keep(&mut self) -> Result<()> {
        let access = self.selection.view.access;
        if access.instance().now() > access.now() + limits::QUERY_TIME {
            return Err(self.too_slow());
        }
        if self.gave_way.elapsed() > SLICE {
            tokio::task::yield_now().await;
            self.gave_way = Instant::now();
        }
        Ok(())
    }

    /// The advice comes from the query and the app, so it tells nothing of any record.
    fn too_slow(&self) -> Error {
        let view = &self.selection.view;
        if view.is_for_rule {
            return Code::TooLarge.because(format!(
                "A row rule would take more than {} seconds to tell which records you may see. Have the fields that it \
                 compares indexed.",
                limits::QUERY_TIME.as_secs()
            ));
        }
        let model = view.model;
        let mut indexed = vec!["`created_at`".to_owned()];
        for derived in &model.derived {
            if let Derivation::Index(slot) = derived.kind
                && let Some(field) = model.field_at(slot)
                && field.slot.is_declared()
                && view.is_plain(slot)
            {
                indexed.push(format!("`{}`", field.code()));
            }
        }
        let mut advice = format!(
            "Reading the {} records would take more than {} seconds. Ask for one part at a time, with a condition on an \
             indexed field: {}.",
            model.code,
            limits::QUERY_TIME.as_secs(),
            indexed.join(", ")
        );
        let filtered = Filter::slots_of(&self.selection.filter);
        let mut fields = filtered.iter().filter_map(|slot| model.field_at(*slot));
        if let Some(field) = fields.find(|field| {
            field.slot.is_declared()
                && field.kind().is_ordered()
                && model.index(field.slot).is_none()
        }) {
            advice += &format!(" Or have `indexed: true` added to `{}`.", field.code());
        }
        Code::TooLarge.because(advice)
    }
}
