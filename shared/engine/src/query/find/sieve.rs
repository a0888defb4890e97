//! Drops stored records before anything is built of them, which is most of the work in a sweep.
//!
//! It comes before screening, so it takes only conditions on values that screening never changes. It hands on nothing
//! that it has read.

use crate::query::selection::Selection;
use aura_store::records::Projection;
use aura_types::Result;
use aura_types::value::filter::Filter;
use jiff::tz::TimeZone;

pub struct Sieve<'s> {
    /// Each condition, with what it reads. Most records fail the first, and the values of the others are not read.
    tests: Vec<(&'s Filter, Projection)>,
    zone: &'s TimeZone,
}

impl<'s> Sieve<'s> {
    pub fn new(selection: &'s Selection<'s>) -> Self {
        let mut tests = Vec::new();
        for filter in &selection.filter {
            if Self::takes(selection, filter) {
                tests.push((filter, Projection::of(filter.slots())));
            }
        }
        Self {
            tests,
            zone: selection.view.access.zone(),
        }
    }

    pub fn takes(selection: &Selection<'_>, filter: &Filter) -> bool {
        let view = &selection.view;
        let mut slots = filter.slots().into_iter();
        slots.all(|slot| slot < view.model.next_slot && view.is_plain(slot))
    }

    /// Those of the stored records that meet all its conditions.
    pub fn sift<'b>(&self, bodies: &[&'b [u8]]) -> Result<Vec<&'b [u8]>> {
        let mut passed = bodies.to_vec();
        for (filter, projection) in &self.tests {
            let mut values = projection.blank();
            let mut next = Vec::with_capacity(passed.len());
            for body in passed {
                projection.decode_into(body, &mut values)?;
                if filter.holds(&values, self.zone) {
                    next.push(body);
                }
            }
            passed = next;
        }
        Ok(passed)
    }
}
