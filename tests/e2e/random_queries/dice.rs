//! Seeded choices.

use fastrand::Rng;
use std::ops::RangeInclusive;

pub struct Dice(Rng);

impl Dice {
    pub fn with_seed(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.0.usize(..100) < chance
    }

    pub fn within(&mut self, range: RangeInclusive<usize>) -> usize {
        self.0.usize(range)
    }

    pub fn pick<'c, T>(&mut self, choices: &'c [T]) -> &'c T {
        &choices[self.0.usize(..choices.len())]
    }

    /// A number below `count`. The low ones are common and the high ones rare, so an index lists much or little.
    pub fn skewed(&mut self, count: usize) -> usize {
        let share = self.0.f64() * self.0.f64() * self.0.f64();
        (share * count as f64) as usize
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.0.shuffle(items);
    }
}
