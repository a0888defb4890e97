//! Keeps compiled catalogs in the store, so that a cold start need not compile. Each build reads only its own.

use aura_catalog::Catalog;
use aura_store::blob::CHUNK_BYTES;
use aura_store::codec::{self, Encoding};
use aura_store::{Expect, Reader, Transaction, layout};
use aura_types::{Error, Id, Result, TenantId};
use jiff::{SignedDuration, Timestamp};

/// After this the next cold start compiles again. It is how the catalogs of old builds and old apps go away.
const LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);

/// A hash of the sources that this build was made from.
const BUILD: &str = env!("AURA_BUILD");

pub fn write(
    transaction: &mut Transaction,
    tenant: &TenantId,
    app: Id,
    catalog: &Catalog,
    now: Timestamp,
) -> Result<()> {
    let compressed = lz4_flex::compress_prepend_size(&codec::packed(catalog)?);
    let bytes = [blake3::hash(&compressed).as_bytes().as_slice(), &compressed].concat();
    let partition = layout::compiled(tenant, app, BUILD);
    for (number, chunk) in (0_u16..).zip(bytes.chunks(CHUNK_BYTES)) {
        let key = partition.key(number.to_be_bytes());
        transaction.put_bytes(key, Expect::Anything, chunk.to_vec(), Some(now + LIFE));
    }
    Ok(())
}

pub async fn read(reader: &Reader<'_>, tenant: &TenantId, app: Id) -> Result<Option<Catalog>> {
    let mut bytes = Vec::new();
    for (_, chunk) in reader
        .all(layout::compiled(tenant, app, BUILD).all())
        .await?
    {
        bytes.extend(chunk.body);
    }
    let Some((hash, compressed)) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>() else {
        return Ok(None);
    };
    // Chunks appear and expire one by one.
    if blake3::hash(compressed) != *hash {
        return Ok(None);
    }
    let packed = lz4_flex::decompress_size_prepended(compressed).map_err(Error::internal)?;
    Encoding::Postcard.decode(&packed).map(Some)
}
