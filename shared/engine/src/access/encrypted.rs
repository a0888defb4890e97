//! Values that the trail must not hold: stored encrypted, and for a limited time.

use super::Access;
use aura_store::Transaction;
use aura_store::blob::Blob;
use aura_types::{Error, Result};
use jiff::SignedDuration;

impl Access<'_> {
    pub fn put_encrypted(
        &self,
        transaction: &mut Transaction,
        bytes: &[u8],
        life: SignedDuration,
    ) -> Result<Blob> {
        let id = self.instance().next_id();
        let ciphertext = self
            .instance()
            .keyring()
            .encrypt(id.bytes(), &lz4_flex::compress_prepend_size(bytes))?;
        Blob::put(
            transaction,
            self.tenant(),
            id,
            &ciphertext,
            Some(self.now() + life),
        )
    }

    pub async fn get_encrypted(&self, blob: &Blob) -> Result<Vec<u8>> {
        let compressed = self.instance().keyring().decrypt(
            blob.id.bytes(),
            &blob.get(self.reader(), self.tenant()).await?,
        );
        let compressed =
            compressed.ok_or_else(|| Error::internal("a stored value does not decrypt"))?;
        lz4_flex::decompress_size_prepended(&compressed).map_err(Error::internal)
    }
}
