//! The caller's own account, as part of a commit.

use super::Access;
use crate::identity::{Account, token};
use aura_store::{Expect, Transaction, layout};
use aura_types::{Code, Result};

impl Access<'_> {
    /// The write that stores the caller's account as `edit` leaves it.
    pub async fn change_own_account(
        &self,
        edit: impl FnOnce(&mut Account) -> Result<()>,
    ) -> Result<Transaction> {
        let key = layout::account(self.tenant(), self.caller().id());
        let (mut account, stamp) = self
            .reader()
            .load::<Account>(key.clone())
            .await?
            .ok_or_else(token::unknown)?;
        edit(&mut account)?;
        let mut transaction = Transaction::default();
        transaction.put(key, Expect::Stamp(stamp), &account)?;
        Ok(transaction)
    }

    /// Makes the commit depend on the caller's account staying as it was when the call was authorized.
    pub async fn guard_caller(&self, transaction: &mut Transaction) -> Result<()> {
        let key = layout::account(self.tenant(), self.caller().id());
        let (stored, stamp) = self
            .reader()
            .load::<Account>(key.clone())
            .await?
            .ok_or_else(token::unknown)?;
        let authorized = &self.caller().account;
        if stored.version == authorized.version && stored.honours(authorized.generation) {
            transaction.check(key, Expect::Stamp(stamp));
            Ok(())
        } else {
            Err(Code::Conflict
                .because("Your own account changed during the call, and nothing was done."))
        }
    }
}
