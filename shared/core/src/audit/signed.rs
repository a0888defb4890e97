//! A row as it is stored: a format byte, when it was written, a signature, and the packed row.
//!
//! The signature covers the row's key too. So no row can be edited, moved or added without the instance's key.

use super::Row;
use super::packed::Packed;
use crate::keyring::Keyring;
use crate::store::codec::Stored;
use crate::{Id, Result, TenantId};
use jiff::Timestamp;

const FORMAT: u8 = 1;
const HEAD_BYTES: usize = 1 + 8 + 16;

pub struct Signed<'b> {
    format: u8,
    /// In milliseconds. It is a moment before the commit, whereas the row's id tells when the call began.
    pub written: i64,
    pub signature: u128,
    packed: &'b [u8],
}

impl Stored for Row {}

pub fn sign(keyring: &Keyring, row: &Row, now: Timestamp) -> Result<Vec<u8>> {
    let packed = Packed::write(row, Vec::with_capacity(512))?;
    let unsigned =
        Signed { format: FORMAT, written: now.max(row.time).as_millisecond(), signature: 0, packed: &packed };
    let signature = unsigned.expected(keyring, &row.tenant_id, row.id.bytes());
    Ok([&[FORMAT], &unsigned.written.to_be_bytes()[..], &signature.to_be_bytes(), &packed].concat())
}

impl<'b> Signed<'b> {
    fn split(body: &'b [u8]) -> Option<Self> {
        let (head, packed) = body.split_at_checked(HEAD_BYTES)?;
        let (format, rest) = head.split_first()?;
        Some(Self {
            format: *format,
            written: i64::from_be_bytes(*rest.first_chunk()?),
            signature: u128::from_be_bytes(*rest.last_chunk()?),
            packed,
        })
    }

    /// The row under `sort`, if Aura wrote it there as it stands.
    pub fn genuine(keyring: &Keyring, tenant: &TenantId, sort: &[u8], body: &'b [u8]) -> Option<Self> {
        Self::split(body).filter(|row| row.signature == row.expected(keyring, tenant, sort))
    }

    fn expected(&self, keyring: &Keyring, tenant: &TenantId, sort: &[u8]) -> u128 {
        let signature = keyring.sign(&[
            b"row",
            tenant.as_str().as_bytes(),
            sort,
            &[self.format],
            &self.written.to_be_bytes(),
            self.packed,
        ]);
        signature.as_bytes().first_chunk().map_or(0, |half| u128::from_be_bytes(*half))
    }
}

/// What a row says, before its signature is checked.
pub fn peek(body: &[u8]) -> Option<Packed<'_>> {
    postcard::from_bytes(Signed::split(body).filter(|row| row.format == FORMAT)?.packed).ok()
}

/// The row under `sort`, unless it has been damaged or forged.
pub fn open(keyring: &Keyring, tenant: &TenantId, sort: &[u8], body: &[u8]) -> Option<Row> {
    Signed::genuine(keyring, tenant, sort, body).and(peek(body))?.unpack(tenant, Id::ending(sort)?)
}
