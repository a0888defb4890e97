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
const TRUSTED: SignedDuration = SignedDuration::from_mins(5);
/// The minute between the two rides out a short outage of Secrets Manager.
const REFRESHED: SignedDuration = SignedDuration::from_mins(4);
/// A refresh takes from the time of the request that it falls on.
const REFRESH_TIME: Duration = Duration::from_secs(3);
const SEED_CHARS: usize = 32;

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
        let (data, (newest, other)) =
            tokio::try_join!(data.current(sdk), signing_seeds(sdk, &signing, now))?;
        ensure!(
            data.secret.expose().len() >= SEED_CHARS,
            "the data key must have at least {SEED_CHARS} characters"
        );
        let seeds = Seeds {
            signing: newest,
            also_accepted: other,
            data: data.secret.clone(),
        };
        Ok((
            Self {
                sdk: sdk.clone(),
                signing,
                data: data.secret,
                clock,
                read_at: Mutex::new(now),
            },
            seeds,
        ))
    }

    /// Call it before each request: a function is frozen between them, so no timer would run.
    pub async fn refresh(&self, aura: &Aura) -> Result<(), Error> {
        let (mut read_at, now) = (self.read_at.lock().await, self.clock.now());
        if now < *read_at + REFRESHED {
            return Ok(());
        }
        let read =
            tokio::time::timeout(REFRESH_TIME, signing_seeds(&self.sdk, &self.signing, now)).await;
        match read.map_err(Into::into).flatten() {
            Ok((signing, also_accepted)) => {
                *read_at = now;
                aura.set_seeds(&Seeds {
                    signing,
                    also_accepted,
                    data: self.data.clone(),
                })
            }
            Err(error) if now < *read_at + TRUSTED => {
                tracing::warn!(cause = format!("{error:#}"), "the keys were not refreshed");
                Ok(())
            }
            Err(error) => Err(Error::internal(format!("{error:#}"))),
        }
    }
}

/// The seed to sign with, and another whose tokens are accepted.
async fn signing_seeds(
    sdk: &SdkConfig,
    source: &Source,
    now: Timestamp,
) -> Result<(Secret, Option<Secret>)> {
    let (current, previous) = tokio::try_join!(source.current(sdk), source.previous(sdk))?;
    ensure!(
        current.secret.expose().len() >= SEED_CHARS,
        "the signing key must have at least {SEED_CHARS} characters"
    );
    Ok(match previous {
        // Other instances may not know a new key yet, and would refuse what it signed.
        Some(previous) if now < current.created + TRUSTED => {
            (previous.secret, Some(current.secret))
        }
        previous => (current.secret, previous.map(|previous| previous.secret)),
    })
}
