//! A call as an answer names it, for those who may read its row.

use super::Row;
use crate::identity::Caller;
use aura_types::{AccountId, CallId, own};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mention {
    pub call_id: CallId,
    pub time: Timestamp,
    pub tool: String,
    pub user_id: AccountId,
    pub user_email: String,
}

impl Mention {
    pub fn of(row: &Row) -> Self {
        Self {
            call_id: row.id,
            time: row.time,
            tool: row.tool_code().to_owned(),
            user_id: row.user_id,
            user_email: row.user_email.clone(),
        }
    }

    pub fn is_readable_by(&self, caller: &Caller) -> bool {
        self.user_id == caller.id() || caller.holds(&own::AUDIT_READ)
    }
}

pub fn readable<'m>(caller: &Caller, calls: &'m [Mention]) -> Vec<&'m Mention> {
    calls
        .iter()
        .filter(|call| call.is_readable_by(caller))
        .collect()
}
