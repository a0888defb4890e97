//! Which seeds an instance uses while its signing key is being replaced, wherever the keys are kept.

use aura_engine::keyring::{Secret, Seeds};
use aura_types::{Error, Result};
use jiff::{SignedDuration, Timestamp};

/// Seeds must not be used for longer than this after they were read, so a retired one stops working by then.
pub const TRUSTED_FOR: SignedDuration = SignedDuration::from_mins(5);
const MIN_SEED_CHARS: usize = 32;

/// The signing key as it is stored.
pub struct SigningKey {
    pub current: Secret,
    /// When `current` was made.
    pub created: Timestamp,
    pub previous: Option<Secret>,
}

/// The seeds to use from `now` on. It refuses a key that is too short.
pub fn seeds(key: SigningKey, data: Secret, now: Timestamp) -> Result<Seeds> {
    check_length("signing", &key.current)?;
    check_length("data", &data)?;
    let is_new = now < key.created + TRUSTED_FOR;
    match key.previous {
        // Other instances may not know the new key yet, and would refuse what it signed.
        Some(previous) if is_new => Ok(Seeds {
            signing: previous,
            also_accepted: Some(key.current),
            data,
        }),
        previous => Ok(Seeds {
            signing: key.current,
            also_accepted: previous,
            data,
        }),
    }
}

fn check_length(kind: &str, seed: &Secret) -> Result<()> {
    if seed.expose().len() < MIN_SEED_CHARS {
        return Err(Error::invalid(format!(
            "the {kind} key must have at least {MIN_SEED_CHARS} characters"
        )));
    }
    Ok(())
}
