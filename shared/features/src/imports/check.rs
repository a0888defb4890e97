//! Finds what would become of each row of a file, and changes nothing.

use super::command;
use aura_catalog::{Disclosure, Risk};
use aura_engine::access::Access;
use aura_engine::access::Rehearsal;
use aura_engine::builtin::Rows;
use aura_engine::builtin::{BuiltinTool, Planned};
use aura_engine::plan::Proposal;
use aura_types::value::Json;
use aura_types::{Error, limits};
use aura_types::{Permission, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Check the rows of a file before importing it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CheckImport {
    pub action_id: String,
    /// The arguments of each call.
    #[schemars(length(max = limits::BATCH_CALLS), extend("writeOnly" = true))]
    pub rows: Vec<Json>,
}

impl BuiltinTool for CheckImport {
    const CODE: &'static str = "cmd:aura.import.check";
    const RISK: Risk = Risk::L0;
    const PERMISSION: Option<Permission> = None;
    const TRAIL: Disclosure = Disclosure::Nothing;
    type Answer = Rows<Checked>;

    async fn plan(self, access: &Access<'_>) -> Result<Planned<Self::Answer>> {
        let tool = command::named(access.catalog(), &self.action_id)?;
        let mut rows = Vec::new();
        for arguments in self.rows {
            let checked = match access
                .pipeline()
                .rehearse(access, &tool.code, arguments)
                .await
            {
                Ok(Rehearsal::Planned(write)) => Checked::of(access, &write.proposal),
                Ok(Rehearsal::Repeat { is_held }) => Checked {
                    is_done: true,
                    needs_approval: is_held,
                    ..Checked::default()
                },
                Err(error) if error.is_inconclusive() => return Err(error),
                Err(error) => Checked {
                    error: Some(error),
                    ..Checked::default()
                },
            };
            rows.push(checked);
        }
        Planned::read(
            format!("Checked {} rows. Nothing has changed.", rows.len()),
            &Rows { rows },
        )
    }
}

/// What would become of one row.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Checked {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// An earlier call had its `idempotency_key`. With `needs_approval`, that call is still held.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_done: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub needs_approval: bool,
    /// A fingerprint of each unique value that it takes, with the error for a second row that takes the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<(String, String)>,
}

impl Checked {
    fn of(access: &Access<'_>, proposal: &Proposal) -> Self {
        let keyring = access.instance().keyring();
        let mut claims = Vec::new();
        for (key, taken) in proposal.effects.transaction.claims() {
            let digest = keyring.digest(&[key.partition.name.as_bytes(), &key.sort].concat());
            claims.push((
                format!("{:.24}", blake3::Hash::from(digest).to_hex()),
                taken.message.clone(),
            ));
        }
        Self {
            needs_approval: access.catalog().settings.holds(proposal.risk),
            claims,
            ..Self::default()
        }
    }
}
