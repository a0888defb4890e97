//! What the operator and timers do. No door leads here.

use super::Aura;
use aura_engine::worker;
use aura_features::accounts::{self, Login};
use aura_features::audit;
use aura_types::Result;

impl Aura {
    /// Ask before serving: it refuses data of a newer format or of another data key.
    pub async fn is_founded(&self) -> Result<bool> {
        accounts::is_founded(&self.instance).await
    }

    /// Creates the first tenant and the instance admin, unless they exist.
    pub async fn found(&self, admin: &Login) -> Result<()> {
        accounts::found(&self.instance, admin).await
    }

    /// Sets an account's password with no proof.
    pub async fn restore_password(&self, login: &Login) -> Result<()> {
        accounts::restore_password(&self.instance, login).await
    }

    /// Runs the jobs that earlier calls left. Run it every few minutes; no answer is wrong without it.
    pub async fn maintain(&self) -> Result<()> {
        worker::run_pending(&self.instance).await
    }

    /// Run it every few minutes.
    pub async fn seal_trails(&self) -> Result<()> {
        audit::seal_trails(&self.instance).await
    }
}
