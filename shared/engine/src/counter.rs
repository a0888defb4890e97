//! How far a sequence has counted.

use aura_store::codec::{Stored, unknown_version};
use aura_types::Result;
use serde::{Deserialize, Serialize};

/// A call that began before midnight, or on a clock that is behind, still finds its period among these.
const KEPT_PERIODS: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Counter {
    /// No higher number has been given out.
    highest: u64,
    /// If the sequence restarts: the last number of each recent period, with the one used last at the end.
    periods: Vec<(String, u64)>,
}

impl Stored for Counter {
    const VERSION: u8 = 2;

    fn upgrade(version: u8, body: &[u8]) -> Result<Self> {
        match version {
            1 => Ok(Self {
                highest: Self::ENCODING.decode(body)?,
                periods: Vec::new(),
            }),
            _ => Err(unknown_version::<Self>(version)),
        }
    }
}

impl Counter {
    /// A sequence that has never restarted goes on from where it is, so a change of definitions repeats no number.
    pub fn last(&self, period: Option<&str>) -> u64 {
        match period {
            Some(period) if !self.periods.is_empty() => {
                let found = self.periods.iter().find(|(name, _)| name == period);
                found.map_or(0, |(_, last)| *last)
            }
            _ => self.highest,
        }
    }

    pub fn advance(&mut self, period: Option<&str>, count: u64) {
        let last = self.last(period) + count;
        self.highest = self.highest.max(last);
        let Some(period) = period else {
            self.periods.clear();
            return;
        };
        self.periods.retain(|(name, _)| name != period);
        self.periods.push((period.to_owned(), last));
        if self.periods.len() > KEPT_PERIODS {
            self.periods.remove(0);
        }
    }
}
