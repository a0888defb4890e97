//! Rotates a connection's refresh tokens, and tells a race from a replay.
//!
//! A client may refresh one token from several calls or processes at once, and keep any of the answers. So a token works
//! for a short time after its first use, and each answer has a token of its own, which is good until it is used.

use super::Connection;
use aura_types::limits;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The number of a connection's code. Its refresh tokens follow.
pub const CODE_SERIAL: u32 = 0;

/// The refresh tokens before the newest that still work, by their numbers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EarlierTokens {
    /// With the time at which each was issued.
    unused: BTreeMap<u32, Timestamp>,
    /// With the time of each one's first use.
    used: BTreeMap<u32, Timestamp>,
}

/// What came of presenting a code or a refresh token.
pub enum Rotation {
    /// The connection's `serial` is now the number of a new token.
    Renewed,
    Expired,
    Replayed,
}

impl Connection {
    pub fn rotate(&mut self, presented: u32, now: Timestamp) -> Rotation {
        if !self.is_live(now) {
            return Rotation::Expired;
        }
        let mut earlier = self.earlier.clone();
        earlier.unused.insert(self.serial, self.renewed_at);
        earlier
            .used
            .retain(|_, first_use| now < *first_use + limits::REFRESH_GRACE);
        match earlier.unused.remove(&presented) {
            Some(issued_at) if now >= issued_at + limits::REFRESH_LIFE => return Rotation::Expired,
            // A code works strictly once.
            Some(_) if presented == CODE_SERIAL => {}
            Some(_) => {
                earlier.used.insert(presented, now);
            }
            None if earlier.used.contains_key(&presented) => {}
            None => return Rotation::Replayed,
        }
        for tokens in [&mut earlier.unused, &mut earlier.used] {
            if tokens.len() > limits::REFRESH_TOKENS {
                tokens.pop_first();
            }
        }
        self.earlier = earlier;
        self.serial += 1;
        self.renewed_at = now;
        Rotation::Renewed
    }
}
