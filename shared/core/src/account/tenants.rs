//! Creates and lists tenants, and gives a new instance its first admin.

use super::founding::Founding;
use super::{Account, Login};
use crate::audit::{Actor, Change, Row};
use crate::catalog::{ADMIN, published::Pointer};
use crate::pipeline::{Access, Outcome, Plan};
use crate::query::Pager;
use crate::store::codec::Stored;
use crate::store::{Backoff, Transaction, layout};
use crate::value::{Kind, Rule, Value};
use crate::{Aura, Code, Error, Result, TenantId};
use serde_json::json;

impl Aura {
    /// If the instance has just one, nobody needs to know its name.
    pub async fn only_tenant(&self) -> Result<Option<TenantId>> {
        let (reader, mut range, mut found) = (self.reader(), layout::tenants().all(), Vec::new());
        while found.len() < 2 && !range.is_empty() {
            found.extend(reader.advance(&mut range, 2).await?.entries);
        }
        if let [(_, item)] = found.as_slice() { Ok(Some(Pointer::decode(&item.body)?.tenant)) } else { Ok(None) }
    }

    /// Creates the first tenant and the instance admin, unless they exist. No door leads here: only the operator does.
    pub async fn found(&self, admin: &Login) -> Result<()> {
        let email = Rule::from(Kind::Email).check(&Value::Text(admin.email.as_str().into()));
        email.map_err(|fault| Error::invalid(format!("The first admin's name {fault}.")))?;
        let hash = self.hasher.hash(&admin.password).await?;
        let account = Account::new(self.ids.next(), &admin.email, hash, vec![ADMIN.code.clone()]);
        let account = Account { instance_admin: true, verified: true, ..account };
        let mut backoff = Backoff::new();
        while !self.is_founded().await? {
            let mut transaction = new_tenant(&admin.tenant, &account)?;
            let founding = Founding { admin: account.id, data_key: Some(self.keyring().data_key) };
            transaction.put(layout::founded(), crate::store::Expect::Absent, &founding)?;
            let id = self.ids.next();
            Row::new(id, Actor::new(&admin.tenant, &account, id, None), "instance.found")
                .write(self, &mut transaction)?;
            match transaction.lands(&*self.store).await {
                Err(error) if error.code != Code::Conflict => return Err(error),
                Ok(true) => break,
                _ => backoff.wait().await?,
            }
        }
        Ok(())
    }
}

fn new_tenant(tenant: &TenantId, admin: &Account) -> Result<Transaction> {
    let mut transaction = Transaction::default();
    let taken = Code::Conflict.because(format!("The tenant `{tenant}` already exists."));
    transaction.claim(layout::tenant(tenant), &Pointer::first(tenant.clone()), taken)?;
    admin.insert(&mut transaction, tenant)?;
    Ok(transaction)
}

pub(crate) async fn create(access: &Access<'_>, arguments: &Value) -> Result<Plan> {
    let tenant: TenantId = arguments.get("name").text().unwrap_or_default().parse()?;
    let Account { email, password_hash, verified, .. } = &*access.caller.account;
    let admin = Account::new(access.aura.ids.next(), email, password_hash.clone(), vec![ADMIN.code.clone()]);
    let admin = Account { verified: *verified, ..admin };
    let shown = json!({ "name": tenant, "admin": email });
    let mut transaction = new_tenant(&tenant, &admin)?;
    // Otherwise it could copy a password that has just been changed.
    Account::guard_caller(access, &mut transaction).await?;
    Ok(Plan {
        transaction,
        changes: vec![Change::between("aura.tenant", &tenant, None, Some(&shown))],
        ..Plan::writing(Outcome::plain(format!("Created the tenant {tenant}."), "tenant", &shown))
    })
}

pub(crate) async fn list(access: &Access<'_>) -> Result<Plan> {
    let mut pager = Pager::new(access, layout::tenants().all())?;
    while let Some(pointer) = pager.next::<Pointer>().await? {
        pager.keep(&json!({ "name": pointer.tenant, "version": pointer.version }))?;
    }
    pager.finish()
}
