//! How far a sequence has counted.

use aura_store::codec::{Stored, unknown_version};
use aura_types::Result;
use aura_types::value::Period;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// A call that began before midnight, or on a clock that is behind, still finds its period among these.
const KEPT_PERIODS: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Counter {
    /// No higher number has been given out.
    highest: u64,
    /// If the sequence restarts: the last number of each recent period, with the one used last at the end.
    recent: Vec<(Date, u64)>,
    /// How long those periods are. Each goes by its first day.
    restart: Option<Period>,
}

impl Stored for Counter {
    const VERSION: u8 = 2;

    fn upgrade(version: u8, body: &[u8]) -> Result<Self> {
        match version {
            1 => Ok(Self {
                highest: Self::ENCODING.decode(body)?,
                ..Self::default()
            }),
            _ => Err(unknown_version::<Self>(version)),
        }
    }
}

impl Counter {
    /// A sequence that is new to its way of restarting goes on from its highest number, so that none is repeated.
    pub fn last(&self, restart: Option<Period>, today: Date) -> u64 {
        match restart {
            Some(period) if self.restart == restart => {
                let found = self
                    .recent
                    .iter()
                    .find(|(start, _)| *start == period.start(today));
                found.map_or(0, |(_, last)| *last)
            }
            _ => self.highest,
        }
    }

    /// Gives out `count` more numbers, and tells the last of them.
    pub fn advance(&mut self, restart: Option<Period>, today: Date, count: u64) -> u64 {
        let last = self.last(restart, today) + count;
        self.highest = self.highest.max(last);
        if self.restart != restart {
            self.restart = restart;
            self.recent.clear();
        }
        if let Some(period) = restart {
            let start = period.start(today);
            self.recent.retain(|(other, _)| *other != start);
            self.recent.push((start, last));
            if self.recent.len() > KEPT_PERIODS {
                self.recent.remove(0);
            }
        }
        last
    }
}
