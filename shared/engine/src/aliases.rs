//! Finds the ids that keys and emails stand for, as far as the caller may know them.

use crate::access::Access;
use crate::identity::normal;
use crate::people;
use crate::record::claims::{Claim, Owners};
use crate::record::sight;
use aura_catalog::{Alias, Model, UniquePart};
use aura_store::codec::Stored;
use aura_store::{Key, layout};
use aura_types::value::Json;
use aura_types::{AccountId, Code, Id, Result, limits};
use std::collections::{BTreeMap, BTreeSet};

pub type Resolved = BTreeMap<Alias, Id>;

/// The ids that are stored under each alias.
type Claimed<'a> = BTreeMap<&'a Alias, Vec<Id>>;

/// What it takes to find an alias's id.
enum Lookup {
    Known(Id),
    Read(Key),
    /// Nothing that the caller can see could have it.
    Nothing,
}

/// Reads them all in one round trip, and then the records that a row rule might hide.
///
/// An alias that is unknown, or that of a hidden record, is left out.
pub async fn resolve(access: &Access<'_>, aliases: BTreeSet<Alias>) -> Result<Resolved> {
    if aliases.len() > limits::CALL_ALIASES {
        return Err(Code::TooLarge.because(format!(
            "A call can have at most {} keys and emails in place of ids.",
            limits::CALL_ALIASES
        )));
    }
    let mut resolved = Resolved::new();
    // Several spellings can be claimed under one key.
    let mut to_read: BTreeMap<Key, Vec<&Alias>> = BTreeMap::new();
    for alias in &aliases {
        match lookup(access, alias)? {
            Lookup::Known(id) => _ = resolved.insert(alias.clone(), id),
            Lookup::Read(key) => to_read.entry(key).or_default().push(alias),
            Lookup::Nothing => {}
        }
    }
    if !to_read.is_empty() {
        let mut claimed = read_owners(access, to_read).await?;
        drop_hidden(access, &mut claimed).await?;
        for (alias, owners) in claimed {
            // Look-alikes from before an upgrade can share a key, and no call should have to guess between them.
            if let [only] = owners.as_slice() {
                resolved.insert(alias.clone(), *only);
            }
        }
    }
    for alias in aliases {
        // What is no key can still be an id that is spelt in another way, such as without its hyphens.
        if let Alias::Key(_, text) = &alias
            && let Ok(id) = text.parse()
        {
            resolved.entry(alias).or_insert(id);
        }
    }
    Ok(resolved)
}

/// The id of the record that `given` names, which is an id or a key. The nil id stands for none.
pub async fn record_id(access: &Access<'_>, model: &Model, given: &str) -> Result<Id> {
    let Some(alias) = Alias::key(model, &given.into()) else {
        return Ok(given.parse().unwrap_or_default());
    };
    let resolved = resolve(access, [alias].into()).await?;
    Ok(resolved.into_values().next().unwrap_or_default())
}

fn lookup(access: &Access<'_>, alias: &Alias) -> Result<Lookup> {
    Ok(match alias {
        Alias::Me => Lookup::Known(*access.caller().id()),
        Alias::Email(email) => {
            let email = normal(email);
            match people::known_id(access, &email) {
                Some(id) => Lookup::Known(*id),
                None => Lookup::Read(layout::email(access.tenant(), &email)),
            }
        }
        Alias::Key(model, text) => match claim(access, access.catalog().model(*model)?, text) {
            Some(key) => Lookup::Read(key),
            None => Lookup::Nothing,
        },
    })
}

/// Where the record with the key `text` has claimed it.
fn claim(access: &Access<'_>, model: &Model, text: &str) -> Option<Key> {
    // A key is part of its record, so someone who may write a record but not read it must use its id.
    if !access.caller().holds(&model.read_permission) {
        return None;
    }
    let field = model.key_field()?;
    let value = field.kind().parse(&Json::from(text), access.zone()).ok()?;
    let part = UniquePart::new(field.slot, field.kind());
    let rule = model.unique_rule(part.slot, part.caseless)?;
    let sort = Claim::for_caller(access.caller(), model, &value, part.caseless)?.sort();
    Some(layout::derived(access.tenant(), rule).key(sort))
}

async fn read_owners<'a>(
    access: &Access<'_>,
    claims: BTreeMap<Key, Vec<&'a Alias>>,
) -> Result<Claimed<'a>> {
    let items = access
        .reader()
        .get(claims.keys().cloned().collect())
        .await?;
    let mut claimed = Claimed::new();
    for (spellings, item) in claims.into_values().zip(items) {
        let Some(item) = item else { continue };
        for alias in spellings {
            claimed.insert(alias, owners(access, alias, &item.body)?);
        }
    }
    Ok(claimed)
}

fn owners(access: &Access<'_>, alias: &Alias, claim: &[u8]) -> Result<Vec<Id>> {
    let Alias::Email(email) = alias else {
        return Ok(Owners::decode(claim)?.0);
    };
    let account = AccountId::decode(claim)?;
    people::remember(access, account, &normal(email));
    Ok(vec![*account])
}

async fn drop_hidden(access: &Access<'_>, claimed: &mut Claimed<'_>) -> Result<()> {
    let mut doubtful = BTreeSet::new();
    for (alias, owners) in claimed.iter() {
        if let Alias::Key(model, _) = alias
            && access
                .caller()
                .is_restricted(access.catalog().model(*model)?)
        {
            doubtful.extend(owners.iter().map(|id| (*model, *id)));
        }
    }
    let visible = sight::visible(access, doubtful.clone()).await?;
    let hidden: BTreeSet<_> = doubtful.difference(&visible).map(|(_, id)| id).collect();
    for owners in claimed.values_mut() {
        owners.retain(|id| !hidden.contains(id));
    }
    Ok(())
}
