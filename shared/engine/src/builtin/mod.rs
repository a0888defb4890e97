//! A built-in tool is one type: its members are its arguments, and its doc comments are what agents are told.
//!
//! To add one, implement [`BuiltinTool`] in a feature, and name the type in the list in `aura-core`.

mod answer;
mod params;
mod registered;

pub use answer::{Page, Planned, Resource, Rows};
pub use registered::Registered;

use crate::access::{Access, Attempt};
use crate::identity::Caller;
use aura_catalog::{Disclosure, Risk, Traits};
use aura_types::{Permission, Result};
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Gives the caller in the vault that a call is about, or `None` for a call outside all vaults.
pub type Locate = for<'a> fn(Attempt<'a>) -> BoxFuture<'a, Result<Option<Caller>>>;

/// Rules for an argument go in `#[schemars(..)]`: `length`, `range`, `email`, and `extend("writeOnly" = true)` to keep
/// its value out of the trail.
pub trait BuiltinTool: Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    const CODE: &'static str;
    /// `L0` if it only reads. A plan can raise the level of one call.
    const RISK: Risk;
    const PERMISSION: Option<Permission>;
    const TRAIL: Disclosure;
    const TRAITS: Traits = Traits::NONE;
    /// For a tool that names its vault by something other than `vault_id`.
    const LOCATE: Option<Locate> = None;

    /// What a call that runs gives. One that is previewed or held gives the gate's answer.
    type Answer: Serialize + DeserializeOwned;

    fn plan(
        self,
        access: &Access<'_>,
    ) -> impl Future<Output = Result<Planned<Self::Answer>>> + Send;
}
