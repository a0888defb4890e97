//! The instance's own item, which every process checks before it serves: the format of its data, and its data key.

use crate::catalog::published::Pointer;
use crate::keyring::KeyId;
use crate::store::codec::{Stored, unknown_version};
use crate::store::{Backoff, Expect, Transaction, layout};
use crate::{Aura, Code, Error, Id, Result, audit};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Founding {
    pub admin: Id,
    /// Aura 0.1.0 did not record it.
    pub data_key: Option<KeyId>,
}

impl Stored for Founding {
    /// It stands for all the data: raise it with any other type's version, so that older builds refuse to start.
    const VERSION: u8 = 2;

    fn upgrade(version: u8, body: &[u8]) -> Result<Self> {
        match version {
            1 => Ok(Self { admin: Id::decode_version(1, body)?, data_key: None }),
            _ => Err(unknown_version::<Self>(version)),
        }
    }
}

impl Aura {
    /// Whether the instance has its first admin. Ask before serving: it refuses data of a newer format or of another
    /// data key, and marks older data so that the builds which wrote it no longer start on it.
    pub async fn is_founded(&self) -> Result<bool> {
        let data_key = self.keyring().data_key;
        let mut backoff = Backoff::new();
        while let Some(item) = self.reader().item(layout::founded()).await? {
            let format = item.body.first().copied();
            if let Some(format) = format.filter(|format| *format > Founding::VERSION) {
                return Err(Code::PreconditionFailed.because(format!(
                    "The data has format {format}, which this version of Aura does not know. Upgrade Aura."
                )));
            }
            let founding = Founding::decode(&item.body)?;
            let is_right_key = match founding.data_key {
                Some(recorded) => recorded == data_key,
                None => self.key_fits_first_trail(founding.admin).await?,
            };
            if !is_right_key {
                return Err(Code::PreconditionFailed.because(
                    "The data key is not the one that this data was written with. Restore the keys that belong to it.",
                ));
            }
            if format == Some(Founding::VERSION) {
                return Ok(true);
            }
            let upgraded = Founding { data_key: Some(data_key), ..founding };
            let mut transaction = Transaction::default();
            transaction.put(layout::founded(), Expect::Stamp(item.stamp), &upgraded)?;
            if transaction.lands(&*self.store).await? {
                return Ok(true);
            }
            backoff.wait().await?;
        }
        Ok(false)
    }

    /// Whether this data key signed the trail of the tenant that `admin` founded.
    async fn key_fits_first_trail(&self, admin: Id) -> Result<bool> {
        let reader = self.reader();
        let mut tenants = Vec::new();
        for (_, item) in reader.all(layout::tenants().all()).await? {
            tenants.push(Pointer::decode(&item.body)?.tenant);
        }
        let accounts = reader.get(tenants.iter().map(|tenant| layout::account(tenant, admin)).collect()).await?;
        match tenants.iter().zip(accounts).find(|(_, account)| account.is_some()) {
            Some((tenant, _)) => audit::key_fits_oldest_rows(self, tenant).await,
            None => Err(Error::internal("no tenant has the instance's first admin")),
        }
    }
}
