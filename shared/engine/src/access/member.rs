//! Lets a call look into another of its caller's vaults.

use super::{Access, Attempt};
use crate::identity::Caller;
use aura_types::VaultId;
use std::borrow::Cow;

/// The caller of an [`Access`], with their standing in one vault. It cannot be made from anyone else.
pub struct Member<'a> {
    outer: &'a Access<'a>,
    caller: Cow<'a, Caller>,
}

impl Access<'_> {
    /// The caller where something was done, which may be in no vault. `None` if they have no way in.
    pub fn member_at(&self, vault: Option<VaultId>) -> Option<Member<'_>> {
        Some(Member {
            outer: self,
            caller: self.caller().at(vault)?,
        })
    }
}

impl Member<'_> {
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The same call, made with this standing.
    pub fn access(&self) -> Access<'_> {
        Access {
            attempt: Attempt {
                caller: &self.caller,
                ..self.outer.attempt
            },
            ..*self.outer
        }
    }
}
