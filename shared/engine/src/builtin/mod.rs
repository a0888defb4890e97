//! A built-in tool is one type: its members are its arguments, and its doc comments are what agents are told.
//!
//! To add one, implement [`BuiltinTool`] in a feature, and name the type in the list in `aura-core`.

mod answer;
mod params;
mod registered;

pub use answer::{Page, Planned, Rows};
pub use registered::Registered;

use crate::access::{Access, Attempt};
use crate::identity::Caller;
use aura_catalog::{Disclosure, Risk, Traits};
use aura_types::{Permission, Result};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Rules for an argument go in `#[schemars(..)]`: `length`, `range`, `email`, and `extend("writeOnly" = true)` to keep
/// its value out of the trail.
pub trait BuiltinTool: Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    const CODE: &'static str;
    /// `L0` if it only reads. A plan can raise the level of one call.
    const RISK: Risk;
    const PERMISSION: Option<Permission>;
    const TRAIL: Disclosure;
    const TRAITS: Traits = Traits::NONE;

    /// What a call that runs gives. One that is previewed or held gives the gate's answer.
    type Answer: Serialize + DeserializeOwned;

    fn plan(
        self,
        access: &Access<'_>,
    ) -> impl Future<Output = Result<Planned<Self::Answer>>> + Send;

    /// The caller in the vault that the call is about, for a tool that names it by something other than `vault_id`.
    fn locate(_attempt: Attempt<'_>) -> impl Future<Output = Result<Option<Caller>>> + Send {
        async { Ok(None) }
    }
}
