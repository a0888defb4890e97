//! For what no token may ask for: the caller must be in the console, or give their password.

use aura_engine::access::Access;
use aura_engine::call::Door;
use aura_engine::instance::Instance;
use aura_features::accounts::password;
use aura_types::{Code, Result};

pub(super) async fn require(instance: &Instance, access: &Access<'_>) -> Result<()> {
    let traits = access.tool().traits();
    // The person was there when the call was held.
    if !traits.takes_person || access.call().door == Door::Console || access.is_approved() {
        return Ok(());
    }
    match &access.call().password {
        Some(given) => Box::pin(password::confirm(instance, access.caller(), given)).await,
        None if traits.decides => Err(Code::Forbidden.because(
            "A token cannot decide an approval. A person must, in the console or with `aura approvals` and their password.",
        )),
        None => Err(Code::Forbidden.because(
            "A token cannot choose a password, since that could approve calls. Invite the person, or use `aura users create`.",
        )),
    }
}
