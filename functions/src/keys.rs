//! Keeps an instance's keys in step with Secrets Manager.

use crate::settings::Source;
use anyhow::{Result, ensure};
use aura_core::clock::Clock;
use aura_core::keyring::{Secret, Seeds};
use aura_core::{Aura, Error};
use aws_config::SdkConfig;
use jiff::{SignedDuration, Timestamp};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;

/// Keys are never used for longer than this after they were read, so a retired one stops working by then.
const TRUSTED_FOR: SignedDuration = SignedDuration::from_mins(5);
/// The minute that is then left of `TRUSTED_FOR` rides out a short outage of Secrets Manager.
const REFRESH_AFTER: SignedDuration = SignedDuration::from_mins(4);
/// A refresh is cut short after this, as it delays the request that it falls on.
const REFRESH_TIME: Duration = Duration::from_secs(3);
const MIN_SEED_CHARS: usize = 32;

pub struct Keys {
    sdk: SdkConfig,
    signing: Source,
    data: Secret,
    clock: Arc<dyn Clock>,
    read_at: Mutex<Timestamp>,
}

impl Keys {
    pub async fn load(
        sdk: &SdkConfig,
        signing: Source,
        data: Source,
        clock: Arc<dyn Clock>,
    ) -> Result<(Self, Seeds)> {
        let now = clock.now();
        let (data, signing_seeds) =
            tokio::try_join!(data.current(sdk), SigningSeeds::read(sdk, &signing, now))?;
        check_length("data", &data.secret)?;
        let keys = Self {
            sdk: sdk.clone(),
            signing,
            data: data.secret,
            clock,
            read_at: Mutex::new(now),
        };
        let seeds = keys.seeds(signing_seeds);
        Ok((keys, seeds))
    }

    /// Call it before each request: a function is frozen between them, so no timer would run.
    pub async fn refresh(&self, aura: &Aura) -> Result<(), Error> {
        let mut read_at = self.read_at.lock().await;
        let now = self.clock.now();
        if now < *read_at + REFRESH_AFTER {
            return Ok(());
        }
        match self.read_again(now).await {
            Ok(signing_seeds) => {
                *read_at = now;
                aura.set_seeds(&self.seeds(signing_seeds))
            }
            Err(error) if now < *read_at + TRUSTED_FOR => {
                tracing::warn!(cause = format!("{error:#}"), "the keys were not refreshed");
                Ok(())
            }
            Err(error) => Err(Error::unavailable(format!("{error:#}"))),
        }
    }

    async fn read_again(&self, now: Timestamp) -> Result<SigningSeeds> {
        let reading = SigningSeeds::read(&self.sdk, &self.signing, now);
        tokio::time::timeout(REFRESH_TIME, reading).await?
    }

    fn seeds(&self, signing: SigningSeeds) -> Seeds {
        Seeds {
            signing: signing.in_use,
            also_accepted: signing.also_accepted,
            data: self.data.clone(),
        }
    }
}

/// The seed to sign with and, around a rotation, another whose tokens are accepted.
struct SigningSeeds {
    in_use: Secret,
    also_accepted: Option<Secret>,
}

impl SigningSeeds {
    async fn read(sdk: &SdkConfig, source: &Source, now: Timestamp) -> Result<Self> {
        let (current, previous) = tokio::try_join!(source.current(sdk), source.previous(sdk))?;
        check_length("signing", &current.secret)?;
        let Some(previous) = previous else {
            return Ok(Self {
                in_use: current.secret,
                also_accepted: None,
            });
        };
        if now < current.created + TRUSTED_FOR {
            // Other instances may not know the new key yet, and would refuse what it signed.
            Ok(Self {
                in_use: previous.secret,
                also_accepted: Some(current.secret),
            })
        } else {
            Ok(Self {
                in_use: current.secret,
                also_accepted: Some(previous.secret),
            })
        }
    }
}

fn check_length(kind: &str, seed: &Secret) -> Result<()> {
    ensure!(
        seed.expose().len() >= MIN_SEED_CHARS,
        "the {kind} key must have at least {MIN_SEED_CHARS} characters"
    );
    Ok(())
}
