//! The records that stand in the way of new definitions.

use aura_catalog::Model;
use aura_types::{Code, Id, Result};

const NAMED: usize = 10;

#[derive(Default)]
pub struct Misfits(Vec<String>);

impl Misfits {
    pub fn add(&mut self, model: &Model, id: Id, why: &str) {
        if !self.is_full() {
            self.0.push(format!("{} {id}: {why}", model.code));
        }
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= NAMED
    }

    pub fn verdict(self) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let more = if self.is_full() {
            "\nThere may be more."
        } else {
            ""
        };
        let lead = "Nothing was applied, as these records would not fit the new definitions. Change them first:";
        Err(Code::Conflict.because(format!("{lead}\n{}{more}", self.0.join("\n"))))
    }
}
