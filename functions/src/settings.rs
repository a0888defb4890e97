//! A function's settings: environment variables, and the secrets that they name.

use anyhow::{Context, Result, anyhow};
use aura_core::keyring::Secret;
use aws_config::SdkConfig;
use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::{DisplayErrorContext, ProvideErrorMetadata};
use jiff::Timestamp;

pub fn optional(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn required(name: &str) -> Result<String> {
    optional(name).with_context(|| format!("the variable {name} is not set"))
}

/// Where a secret comes from.
pub enum Source {
    /// The id of a secret in Secrets Manager.
    Stored(String),
    /// The environment itself, for local runs.
    Given(Secret),
}

pub struct Version {
    pub secret: Secret,
    pub created: Timestamp,
}

impl Source {
    /// From the variable `<name>_SECRET`, or else `<name>`.
    pub(crate) fn named(name: &str) -> Result<Self> {
        let stored = optional(&format!("{name}_SECRET")).map(Self::Stored);
        let source = stored.or_else(|| Some(Self::Given(optional(name)?.into())));
        source.with_context(|| format!("neither the variable {name}_SECRET nor {name} is set"))
    }

    pub(crate) async fn current(&self, sdk: &SdkConfig) -> Result<Version> {
        match self {
            Self::Given(secret) => Ok(Version {
                secret: secret.clone(),
                created: Timestamp::MIN,
            }),
            Self::Stored(id) => read(sdk, id, "AWSCURRENT")
                .await?
                .with_context(|| format!("the secret {id} does not exist")),
        }
    }

    pub(crate) async fn previous(&self, sdk: &SdkConfig) -> Result<Option<Version>> {
        if let Self::Stored(id) = self {
            read(sdk, id, "AWSPREVIOUS").await
        } else {
            Ok(None)
        }
    }
}

async fn read(sdk: &SdkConfig, id: &str, stage: &str) -> Result<Option<Version>> {
    let version = match Client::new(sdk)
        .get_secret_value()
        .secret_id(id)
        .version_stage(stage)
        .send()
        .await
    {
        Ok(version) => version,
        Err(error) if error.code() == Some("ResourceNotFoundException") => return Ok(None),
        Err(error) => {
            return Err(anyhow!(
                "cannot read the secret {id}: {}",
                DisplayErrorContext(error)
            ));
        }
    };
    let created = Timestamp::from_second(version.created_date.map_or(0, |date| date.secs()))?;
    let secret = version
        .secret_string
        .with_context(|| format!("the secret {id} is not text"))?
        .into();
    Ok(Some(Version { secret, created }))
}
