//! Cursors. One may hold the key of a hidden row, so it is encrypted, and opens only for the same caller and query.

use crate::access::Access;
use crate::instance::Instance;
use aura_types::{Error, Result, limits};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

/// The paging arguments of one call.
pub struct Paging<'a> {
    pub access: &'a Access<'a>,
    query: &'a [u8],
    pub limit: usize,
    /// Where the page before ended.
    pub after: Option<Vec<u8>>,
}

impl<'a> Paging<'a> {
    pub fn new(access: &'a Access<'a>) -> Result<Self> {
        let options = &access.options().page;
        let query = options.selection.as_slice();
        let open = |cursor: &str| {
            let position = BASE64_URL_SAFE_NO_PAD
                .decode(cursor)
                .ok()
                .and_then(|ciphertext| access.instance().keyring().decrypt(query, &ciphertext));
            position.ok_or_else(|| {
                Error::invalid("`cursor` is not from this query. Send it with the same arguments, or leave it out.")
            })
        };
        let after = options.cursor.as_deref().map(open).transpose()?;
        let limit = options
            .limit
            .and_then(|limit| limit.try_into().ok())
            .unwrap_or(limits::DEFAULT_PAGE_ROWS);
        Ok(Self {
            access,
            query,
            limit,
            after,
        })
    }

    /// The rows of a page, if the call does not say.
    pub(super) fn with_default_limit(mut self, limit: Option<usize>) -> Self {
        if self.access.options().page.limit.is_none()
            && let Some(limit) = limit
        {
            self.limit = limit;
        }
        self
    }

    pub fn is_late(&self) -> bool {
        self.access.instance().now() > self.access.now() + limits::WORK_SLICE
    }

    pub fn cursor(&self, position: &[u8]) -> Result<String> {
        Self::encrypt(self.access.instance(), self.query, position)
    }

    /// The cursor that opens as `position` for a call with this `selection`.
    pub fn encrypt(instance: &Instance, selection: &[u8], position: &[u8]) -> Result<String> {
        Ok(BASE64_URL_SAFE_NO_PAD.encode(instance.keyring().encrypt(selection, position)?))
    }
}
