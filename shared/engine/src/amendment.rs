//! Changes what proves an account, in one commit with an audit row. These are no tools, so no agent can ask for them.

use crate::identity::Account;
use crate::identity::Caller;
use crate::identity::token::{self, Credential};
use crate::instance::Instance;
use crate::trail::USER;
use crate::trail::{Actor, Change, Row};
use aura_store::{Backoff, Expect, Transaction, layout};
use aura_types::{AccountId, CallId, Code, Id, Result, TenantId};
use serde_json::json;

pub struct Amendment<'a> {
    pub tenant: &'a TenantId,
    pub account: AccountId,
    pub credential: Id,
    pub client: Option<&'a str>,
}

impl<'a> Amendment<'a> {
    /// By the account's owner, in the console.
    pub fn in_person(caller: &'a Caller) -> Result<Self> {
        let Credential::Console(credential) = caller.credential else {
            return Err(
                Code::Forbidden.because("This takes a person who is signed in to the console.")
            );
        };
        Ok(Self {
            tenant: &caller.tenant,
            account: caller.id(),
            credential,
            client: None,
        })
    }

    /// Stores the account as `edit` leaves it, with the row `id`. `edit` runs again if another change came first.
    pub async fn commit<T>(
        &self,
        instance: &Instance,
        id: CallId,
        code: &str,
        edit: impl Fn(&mut Account) -> Result<T>,
    ) -> Result<(Account, T)> {
        self.commit_described(instance, id, code, edit, |_, row| row)
            .await
    }

    /// The same, where the row depends on what `edit` found.
    pub async fn commit_described<T>(
        &self,
        instance: &Instance,
        id: CallId,
        code: &str,
        edit: impl Fn(&mut Account) -> Result<T>,
        describe: impl Fn(&T, Row) -> Row,
    ) -> Result<(Account, T)> {
        let (key, mut backoff) = (layout::account(self.tenant, self.account), Backoff::start());
        let proofs = |account: &Account| {
            let clients: Vec<_> = account
                .connections
                .iter()
                .map(|connection| &connection.name)
                .collect();
            let tokens: Vec<_> = account.tokens.iter().map(|token| &token.name).collect();
            json!({ "verified": account.verified, "clients": clients, "api_tokens": tokens })
        };
        loop {
            let (mut account, stamp) = instance
                .reader()
                .load::<Account>(key.clone())
                .await?
                .ok_or_else(token::unknown)?;
            let before = proofs(&account);
            let result = edit(&mut account)?;
            let change = Change::between(USER, account.id, Some(&before), Some(&proofs(&account)));
            let row = Row {
                changes: Some(change)
                    .filter(|change| !change.fields.is_empty())
                    .into_iter()
                    .collect(),
                ..Row::new(
                    id,
                    Actor::new(self.tenant, &account, self.credential, self.client),
                    code,
                )
            };
            let mut transaction = Transaction::default();
            transaction.put(key.clone(), Expect::Stamp(stamp), &account)?;
            describe(&result, row).write(instance, &mut transaction)?;
            if instance.lands(transaction).await? {
                return Ok((account, result));
            }
            // A commit whose reply was lost has left its row, which the store may show before the account.
            if Row::load(instance, &instance.reader(), self.tenant, id)
                .await?
                .is_some()
            {
                while instance
                    .reader()
                    .item(key.clone())
                    .await?
                    .is_some_and(|item| item.stamp == stamp)
                {
                    backoff.wait().await?;
                }
                return Ok((account, result));
            }
            backoff.wait().await?;
        }
    }
}
