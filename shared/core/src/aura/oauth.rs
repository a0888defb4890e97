//! The OAuth authorization server.

use super::Aura;
use crate::pipeline::Session;
use aura_engine::keyring::Secret;
use aura_features::oauth::{
    self, Authorization, Consent, Grant, OAuthError, Registered, Registration, Tokens,
};
use aura_types::Result;

impl Aura {
    pub fn register(&self, registration: &Registration) -> Result<Registered, OAuthError> {
        oauth::register(&self.instance, registration)
    }

    pub async fn consent<'a>(
        &'a self,
        session: &'a Session,
        request: Authorization,
        base_url: &'a str,
    ) -> Result<Consent<'a>> {
        oauth::consent(&self.instance, session.caller(), request, base_url).await
    }

    pub async fn exchange(
        &self,
        grant: &Grant,
        base_url: &str,
        client: Option<&str>,
    ) -> Result<Tokens, OAuthError> {
        oauth::exchange(&self.instance, grant, base_url, client).await
    }

    pub async fn revoke(
        &self,
        token: &Secret,
        base_url: &str,
        client: Option<&str>,
    ) -> Result<(), OAuthError> {
        oauth::revoke(&self.instance, token, base_url, client).await
    }
}
