//! What a call to a built-in tool gives.

use anyhow::{Context, Result, bail};
use aura_core::json::at;
use aura_core::tools::{Held, Preview};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

pub struct Answer<A> {
    pub value: A,
    /// The same as the server wrote it, which is what `--json` prints.
    pub json: Json,
}

/// A call runs and gives its tool's answer, unless the gate stops it.
pub enum Outcome<A> {
    Ran(A),
    Held(Held),
    Previewed(Preview),
}

impl<A: DeserializeOwned> Answer<Outcome<A>> {
    pub fn decode(json: Json) -> Result<Self> {
        let value = match at(&json, "status").as_str() {
            Some(Held::STATUS) => Outcome::Held(decode(at(&json, "approval"))?),
            Some(Preview::STATUS) => Outcome::Previewed(decode(&json)?),
            _ => Outcome::Ran(decode(&json)?),
        };
        Ok(Self { value, json })
    }

    /// For a call that the gate has no reason to stop.
    pub fn require_ran(self) -> Result<Answer<A>> {
        match self.value {
            Outcome::Ran(value) => Ok(Answer {
                value,
                json: self.json,
            }),
            Outcome::Held(held) => bail!("the call was held as approval {}", held.id),
            Outcome::Previewed(_) => bail!("the call was only previewed"),
        }
    }
}

/// It goes by way of text, since only so does each number keep its spelling.
pub fn decode<A: DeserializeOwned>(json: &Json) -> Result<A> {
    serde_json::from_str(&json.to_string())
        .context("the server's answer is not one that this version of aura can read")
}
