//! Step 1: who is calling. The tenant comes from the token and from nowhere else.

use super::Narrowing;
use crate::account::token::{self, Claims};
use crate::account::{Account, Caller};
use crate::catalog::published::Pointer;
use crate::catalog::{Listed, Listing};
use crate::keyring::Secret;
use crate::store::codec::Stored;
use crate::store::{Reader, layout};
use crate::{Aura, Code, Result};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cache {
    Use,
    Bypass,
}

/// The caller may come from a cache. The reader then checks it, and must confirm it before any answer leaves.
pub(super) async fn identify<'a>(aura: &'a Aura, claims: &Claims, cache: Cache) -> Result<(Caller, Reader<'a>)> {
    let (tenant, cache_key) = (&claims.tenant, (claims.tenant.clone(), claims.sub));
    let (account_key, pointer_key) = (layout::account(tenant, claims.sub), layout::tenant(tenant));
    let caller = |account, (catalog, published)| Caller {
        tenant: tenant.clone(),
        account,
        catalog,
        published,
        credential: claims.jti,
    };
    let known = aura.catalogs.get(tenant);
    if cache == Cache::Use
        && let (Some((account, stamp)), Some(catalog)) = (aura.accounts.get(&cache_key), &known)
        && account.honours(claims.generation)
    {
        let reader = Reader::assuming(&*aura.store, vec![(account_key, stamp), (pointer_key, catalog.1)]);
        return Ok((caller(account, catalog.clone()), reader));
    }

    let reader = aura.reader();
    let refused =
        || Code::Unauthenticated.because("The account is disabled, or this sign-in was ended. Sign in again.");
    let mut items = reader.get(vec![account_key, pointer_key]).await?.into_iter();
    let (item, pointer) = items.next().flatten().zip(items.next().flatten()).ok_or_else(refused)?;
    let account = Arc::new(Account::decode(&item.body)?);
    aura.accounts.insert(cache_key, (account.clone(), item.stamp));
    if !account.honours(claims.generation) {
        return Err(refused());
    }
    let catalog = match known.filter(|(_, stamp)| *stamp == pointer.stamp) {
        Some(current) => current,
        None => {
            let current = (Arc::new(Pointer::decode(&pointer.body)?.follow(&reader).await?), pointer.stamp);
            aura.catalogs.insert(tenant.clone(), current.clone());
            current
        }
    };
    Ok((caller(account, catalog), reader))
}

/// A signed-in caller, for requests that are not calls.
pub struct Session(pub(crate) Caller);

impl Aura {
    pub async fn session(&self, token: &Secret) -> Result<Session> {
        identify(self, &token::verify(self, token)?, Cache::Bypass).await.map(|(caller, _)| Session(caller))
    }
}

impl Session {
    pub fn tools(&self, listing: Listing, narrowing: &Narrowing) -> Result<Vec<Listed>> {
        listing.of(&self.0, narrowing)
    }
}
