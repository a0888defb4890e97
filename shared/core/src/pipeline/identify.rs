//! Step 1: who is calling. The tenant comes from the token and from nowhere else.

use crate::account::token::{self, Bearer};
use crate::account::{Account, Caller};
use crate::store::codec::Stored;
use crate::store::{Reader, layout};
use crate::{Aura, Result, apply};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cache {
    Use,
    Bypass,
}

/// The caller may come from a cache. The reader then checks it, and must confirm it before any answer leaves.
pub(super) async fn identify<'a>(aura: &'a Aura, bearer: &Bearer, cache: Cache) -> Result<(Caller, Reader<'a>)> {
    let (tenant, cache_key) = (&bearer.tenant, (bearer.tenant.clone(), bearer.account));
    let (account_key, pointer_key) = (layout::account(tenant, bearer.account), layout::tenant(tenant));
    let caller = |account, credential, (catalog, published)| Caller {
        tenant: tenant.clone(),
        account,
        catalog,
        published,
        credential,
        vault: None,
    };
    let known = aura.catalogs.get(tenant);
    if cache == Cache::Use
        && let (Some((account, stamp)), Some(catalog)) = (aura.accounts.get(&cache_key), &known)
        && let Ok(credential) = bearer.credential(&account, aura.clock.now())
        && account.admit(&catalog.0).is_ok()
        && catalog.0.expired_apply(aura.clock.now()).is_none()
    {
        let reader = Reader::assuming(&*aura.store, vec![(account_key, stamp), (pointer_key, catalog.1.stamp)]);
        return note_use(aura, caller(account, credential, catalog.clone())).await.map(|caller| (caller, reader));
    }

    let reader = aura.reader();
    let mut items = reader.get(vec![account_key, pointer_key]).await?.into_iter();
    let (item, pointer) = items.next().flatten().zip(items.next().flatten()).ok_or_else(token::unknown)?;
    let account = Arc::new(Account::decode(&item.body)?);
    aura.accounts.insert(cache_key, (account.clone(), item.stamp));
    let credential = bearer.credential(&account, aura.clock.now())?;
    let mut catalog = apply::follow(aura, tenant, &pointer).await?;
    if let Some(approval) = catalog.0.expired_apply(aura.clock.now()) {
        // The call can do without, and the next one tries again.
        if let Err(error) = Box::pin(apply::withdraw(aura, tenant, approval)).await {
            tracing::warn!(%tenant, %error, "an expired apply was not withdrawn");
        }
        catalog = Box::pin(apply::current(aura, tenant)).await?;
    }
    account.admit(&catalog.0)?;
    note_use(aura, caller(account, credential, catalog)).await.map(|caller| (caller, reader))
}

async fn note_use(aura: &Aura, caller: Caller) -> Result<Caller> {
    if let Some(token) = caller.credential.api_token() {
        token.note_use(aura, &caller.tenant).await?;
    }
    Ok(caller)
}
