//! The lock that a staged commit leaves on an item. It names the commit, and says when others may end that.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub const LEAST_LOCK_TIME: Duration = Duration::from_secs(3);
/// These two are what locking takes at a new table's 4,000 write units a second.
const LOCK_TIME_PER_PART: Duration = Duration::from_millis(50);
const LOCK_TIME_PER_KB: Duration = Duration::from_millis(1);
/// A commit that has no verdict by then gives up.
pub const MOST_LOCK_TIME: Duration = Duration::from_secs(10);

/// Ids are ordered by age, the oldest first, and so are their bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommitId {
    /// In milliseconds since 1970.
    began: u64,
    /// How many milliseconds after that its locks are overdue.
    lock_time: u16,
    random: [u8; 6],
}

impl CommitId {
    pub fn begin(least_lock_time: Duration, parts: usize, bytes: usize) -> Self {
        let lock_time = least_lock_time
            + LOCK_TIME_PER_PART * parts as u32
            + LOCK_TIME_PER_KB * (bytes / 1024) as u32;
        let mut random = [0; 6];
        fastrand::fill(&mut random);
        Self {
            began: now().as_millis() as u64,
            lock_time: lock_time.min(MOST_LOCK_TIME).as_millis() as u16,
            random,
        }
    }

    /// Bytes that are above those of each id that is older than `age`.
    pub fn bound(age: Duration) -> Vec<u8> {
        let began = now().saturating_sub(age).as_millis() as u64;
        began.to_be_bytes().to_vec()
    }

    /// How long its locks are still respected. A commit from a clock that is far ahead gets no time.
    fn time_left(self) -> Duration {
        let deadline =
            Duration::from_millis(self.began) + Duration::from_millis(self.lock_time.into());
        let left = deadline.saturating_sub(now());
        if left > 2 * MOST_LOCK_TIME {
            Duration::ZERO
        } else {
            left
        }
    }

    pub fn is_overdue(self) -> bool {
        self.time_left().is_zero()
    }

    pub fn encode(self) -> Vec<u8> {
        let began = self.began.to_be_bytes();
        let lock_time = self.lock_time.to_be_bytes();
        [&began[..], &lock_time, &self.random].concat()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lock {
    pub commit: CommitId,
    /// Which part of the commit has the item's change.
    pub part: u16,
}

impl Lock {
    pub fn encode(self) -> Vec<u8> {
        [&self.commit.encode()[..], &self.part.to_be_bytes()].concat()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (began, rest) = bytes.split_first_chunk()?;
        let (lock_time, rest) = rest.split_first_chunk()?;
        let (random, part) = rest.split_first_chunk()?;
        let commit = CommitId {
            began: u64::from_be_bytes(*began),
            lock_time: u16::from_be_bytes(*lock_time),
            random: *random,
        };
        Some(Self {
            commit,
            part: u16::from_be_bytes(part.try_into().ok()?),
        })
    }
}

/// The time since 1970.
fn now() -> Duration {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or(Duration::ZERO)
}
