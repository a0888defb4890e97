//! Services' credentials in Secrets Manager, one secret for each tenant and service.

use async_trait::async_trait;
use aura_core::keyring::Secret;
use aura_core::outbound::Safe;
use aura_core::{Error, Id, Result};
use aws_config::SdkConfig;
use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::error::{DisplayErrorContext, ProvideErrorMetadata};

pub struct SecretsManager {
    pub sdk: SdkConfig,
    /// What the names of this stack's secrets start with.
    pub prefix: String,
}

fn failed(error: impl std::error::Error) -> Error {
    Error::internal(DisplayErrorContext(error))
}

#[async_trait]
impl Safe for SecretsManager {
    async fn put(&self, name: &str, version: Id, secret: &Secret) -> Result<()> {
        // A request's token becomes the id of the version that it makes.
        let (client, name, token) = (
            Client::new(&self.sdk),
            format!("{}{name}", self.prefix),
            version.to_string(),
        );
        match client
            .put_secret_value()
            .secret_id(&name)
            .client_request_token(&token)
            .secret_string(secret.expose())
            .send()
            .await
        {
            Err(error) if error.code() == Some("ResourceNotFoundException") => {
                let create = client
                    .create_secret()
                    .name(name)
                    .client_request_token(token)
                    .secret_string(secret.expose());
                create.send().await.map(drop).map_err(failed)
            }
            put => put.map(drop).map_err(failed),
        }
    }

    async fn get(&self, name: &str, version: Id) -> Result<Secret> {
        let request = Client::new(&self.sdk)
            .get_secret_value()
            .secret_id(format!("{}{name}", self.prefix));
        let found = request
            .version_id(version.to_string())
            .send()
            .await
            .map_err(failed)?;
        found
            .secret_string
            .map(Secret::from)
            .ok_or_else(|| Error::internal("a credential is not text"))
    }
}
