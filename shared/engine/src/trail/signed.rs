//! A row as it is stored: a format byte, the data key's id, its run, when it was written, a signature, and the packed
//! row. Format 1 has no key id and no run.
//!
//! The signature covers the row's key too. So no row can be edited, moved or added without the instance's key.

use super::Row;
use super::packed::Packed;
use super::run::{CurrentRun, NO_RUN, Run};
use crate::instance::Instance;
use crate::keyring::{KeyId, Keyring};
use aura_store::codec::Stored;
use aura_store::layout;
use aura_types::{CallId, Result, TenantId};

const FORMAT: u8 = 2;
/// Enough that one damaged row does not decide whether a key is right.
const OLDEST_ROWS: usize = 5;

pub struct Signed<'b> {
    /// The bytes before `written`.
    head: &'b [u8],
    pub run: Run,
    /// In milliseconds. It is a moment before the commit, whereas the row's id tells when the call began.
    pub written: i64,
    pub signature: u128,
    packed: &'b [u8],
}

impl Stored for Row {}

pub fn sign(instance: &Instance, row: &Row) -> Result<Vec<u8>> {
    let keyring = instance.keyring();
    let packed = Packed::write(row, Vec::with_capacity(512))?;
    let (run, written) = instance
        .state::<CurrentRun>()
        .next(instance.now().max(row.time).as_millisecond());
    let head = [&[FORMAT], keyring.data_key.0.as_slice(), &run.to_be_bytes()].concat();
    let unsigned = Signed {
        head: &head,
        run,
        written,
        signature: 0,
        packed: &packed,
    };
    let signature = unsigned.expected(&keyring, &row.tenant_id, row.id.bytes());
    Ok([
        head.as_slice(),
        &written.to_be_bytes(),
        &signature.to_be_bytes(),
        &packed,
    ]
    .concat())
}

impl<'b> Signed<'b> {
    fn split(body: &'b [u8]) -> Option<Self> {
        let (head, rest, run) = match *body.first()? {
            1 => {
                let (head, rest) = body.split_at_checked(1)?;
                (head, rest, NO_RUN)
            }
            FORMAT => {
                let (head, rest) =
                    body.split_at_checked(1 + size_of::<KeyId>() + size_of::<Run>())?;
                (head, rest, Run::from_be_bytes(*head.last_chunk()?))
            }
            _ => return None,
        };
        let (written, rest) = rest.split_first_chunk()?;
        let (signature, packed) = rest.split_first_chunk()?;
        Some(Self {
            head,
            run,
            written: i64::from_be_bytes(*written),
            signature: u128::from_be_bytes(*signature),
            packed,
        })
    }

    /// The row under `sort`, if Aura wrote it there as it stands.
    pub fn genuine(
        keyring: &Keyring,
        tenant: &TenantId,
        sort: &[u8],
        body: &'b [u8],
    ) -> Option<Self> {
        Self::split(body).filter(|row| row.signature == row.expected(keyring, tenant, sort))
    }

    fn expected(&self, keyring: &Keyring, tenant: &TenantId, sort: &[u8]) -> u128 {
        let signature = keyring.sign(&[
            b"row",
            tenant.as_str().as_bytes(),
            sort,
            self.head,
            &self.written.to_be_bytes(),
            self.packed,
        ]);
        signature
            .as_bytes()
            .first_chunk()
            .map_or(0, |half| u128::from_be_bytes(*half))
    }
}

/// What a row says, before its signature is checked.
pub fn peek(body: &[u8]) -> Option<Packed<'_>> {
    Packed::read(Signed::split(body)?.packed)
}

/// The row under `sort`, unless it has been damaged or forged.
pub fn open(keyring: &Keyring, tenant: &TenantId, sort: &[u8], body: &[u8]) -> Option<Row> {
    Signed::genuine(keyring, tenant, sort, body)?;
    peek(body)?.unpack(tenant, CallId::ending(sort)?)
}

/// Whether the data key signed at least half of a trail's oldest rows.
pub async fn key_fits_oldest_rows(instance: &Instance, tenant: &TenantId) -> Result<bool> {
    let keyring = instance.keyring();
    let mut range = layout::audit(tenant).all();
    let mut rows = Vec::new();
    while rows.len() < OLDEST_ROWS && !range.is_empty() {
        let page = instance
            .reader()
            .advance(&mut range, OLDEST_ROWS - rows.len())
            .await?;
        rows.extend(page.entries);
    }
    let genuine = rows
        .iter()
        .filter(|(sort, item)| Signed::genuine(&keyring, tenant, sort, &item.body).is_some());
    Ok(2 * genuine.count() >= rows.len())
}
