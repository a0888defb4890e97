//! Who may decide a held call.

use crate::identity::Caller;
use aura_types::{AccountId, Permission, own};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Approver {
    /// Its requester or a holder of `aura.approval.decide`, who must hold `permission` too.
    Usual { permission: Option<Permission> },
    /// The person whom its command names, if it names anyone, or a holder of `stand_in`.
    Named {
        person: Option<AccountId>,
        stand_in: Option<Permission>,
    },
}

impl Approver {
    pub fn is_named(&self) -> bool {
        matches!(self, Self::Named { .. })
    }

    /// `caller` is in the call's vault, if it has one.
    pub fn admits(&self, caller: &Caller, requester: AccountId) -> bool {
        match self {
            Self::Usual { permission } => {
                (caller.id() == requester || Self::decides_for_others(caller))
                    && caller.holds_all(permission)
            }
            Self::Named { person, stand_in } => {
                *person == Some(caller.id())
                    || stand_in.as_ref().is_some_and(|needed| caller.holds(needed))
            }
        }
    }

    pub fn decides_for_others(caller: &Caller) -> bool {
        caller.holds(&own::APPROVAL_DECIDE.in_vault(false))
            || caller.holds(&own::APPROVAL_DECIDE.in_vault(true))
    }
}
