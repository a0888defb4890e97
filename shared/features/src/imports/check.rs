//! Finds what would become of each row of a file, and changes nothing.

use super::command;
use aura_catalog::{Disclosure, Risk};
use aura_engine::access::{Access, Rehearsal};
use aura_engine::builtin::{BuiltinTool, Planned, Rows};
use aura_engine::plan::Proposal;
use aura_types::value::Json;
use aura_types::{Error, Fault, Name, Permission, Result, limits};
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
        let numbered = command::numbered_fields(access.catalog(), tool)?;
        let mut rows = Vec::new();
        for arguments in self.rows {
            let checked = match access
                .pipeline()
                .rehearse(access, &tool.code, arguments)
                .await
            {
                Ok(Rehearsal::Planned(write)) => Checked::of(access, &write.proposal, &numbered),
                Ok(Rehearsal::Repeat { is_held }) => Checked {
                    is_done: true,
                    needs_approval: is_held,
                    ..Checked::default()
                },
                Err(error) if error.is_inconclusive() => return Err(error),
                Err(error) => Checked {
                    faults: error.faults().to_vec(),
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
    /// The lines of `error`, if it is about the row's fields.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<Fault>,
    /// An earlier call had its `idempotency_key`. With `needs_approval`, that call is still held.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_done: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub needs_approval: bool,
    /// A fingerprint of each unique value that it takes, with the error for a second row that takes the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    claims: Vec<(String, String)>,
    /// The fields of each claim. They are kept apart, as older clients read a claim as a pair.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    claimed_fields: Vec<Vec<Name>>,
}

/// A unique value that a row takes.
pub struct Claim<'c> {
    pub fingerprint: &'c str,
    pub fields: &'c [Name],
    /// The message for a second row that takes the same value.
    pub if_taken: &'c str,
}

impl Checked {
    pub fn claims(&self) -> Vec<Claim<'_>> {
        let mut claims = Vec::new();
        for (index, (fingerprint, if_taken)) in self.claims.iter().enumerate() {
            claims.push(Claim {
                fingerprint,
                fields: self.claimed_fields.get(index).map_or(&[], Vec::as_slice),
                if_taken,
            });
        }
        claims
    }

    /// Each row is checked as if it were the next, so what they take from the sequences of `numbered` is no repeat.
    fn of(access: &Access<'_>, proposal: &Proposal, numbered: &[&str]) -> Self {
        let mut checked = Self {
            needs_approval: access.catalog().settings.holds(proposal.risk),
            ..Self::default()
        };
        for (key, taken) in proposal.effects.transaction.claims() {
            let fields = taken.faults().iter().flat_map(|fault| &fault.fields);
            let fields: Vec<_> = fields.cloned().collect();
            if !fields
                .iter()
                .any(|field| numbered.contains(&field.as_str()))
            {
                let claimed = [key.partition.name.as_bytes(), &key.sort].concat();
                checked.claim(access, &claimed, &taken.message, fields);
            }
        }
        // Rows are not sent in order, so it would be chance which of two updates stays.
        if let Some(own) = proposal.written.records.first()
            && own.before.is_some()
        {
            let if_taken = "Another row updates the same record.";
            checked.claim(access, own.id.bytes(), if_taken, Vec::new());
        }
        checked
    }

    fn claim(&mut self, access: &Access<'_>, claimed: &[u8], if_taken: &str, fields: Vec<Name>) {
        let digest = blake3::Hash::from(access.instance().keyring().digest(claimed));
        self.claims
            .push((format!("{:.24}", digest.to_hex()), if_taken.into()));
        self.claimed_fields.push(fields);
    }
}
