//! Which records a call asks for.

use super::keyword::Keyword;
use crate::record::{ScreenedRecord, View};
use aura_catalog::Join;
use aura_types::value::condition::Condition;

pub struct Selection<'a> {
    pub view: View<'a>,
    pub joins: &'a [Join],
    pub conditions: Vec<Condition>,
    pub keyword: Option<Keyword<'a>>,
}

impl Selection<'_> {
    /// `record` has had its joins.
    pub fn matches(&self, record: &ScreenedRecord) -> bool {
        let zone = self.view.access.zone();
        self.conditions
            .iter()
            .all(|condition| condition.holds(record.get(condition.slot), zone))
            && self
                .keyword
                .as_ref()
                .is_none_or(|keyword| keyword.matches(record))
    }
}
