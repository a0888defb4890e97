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
    /// Whether the pages are those of a keyword's near spellings. Their cursors are bound to that.
    pub(super) is_approximate: bool,
}

impl<'a> Paging<'a> {
    pub fn new(access: &'a Access<'a>) -> Result<Self> {
        let options = &access.options().page;
        let query = options.selection.as_slice();
        let mut after = None;
        let mut is_approximate = false;
        if let Some(cursor) = &options.cursor {
            after = Self::decrypt(access.instance(), query, cursor);
            if after.is_none() {
                is_approximate = true;
                after = Self::decrypt(access.instance(), &approximately(query), cursor);
            }
            if after.is_none() {
                return Err(Error::invalid(
                    "`cursor` is not from this query. Send it with the same arguments, or leave it out.",
                ));
            }
        }
        let limit = options
            .limit
            .and_then(|limit| limit.try_into().ok())
            .unwrap_or(limits::DEFAULT_PAGE_ROWS);
        Ok(Self {
            access,
            query,
            limit,
            after,
            is_approximate,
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
        let instance = self.access.instance();
        if self.is_approximate {
            Self::encrypt(instance, &approximately(self.query), position)
        } else {
            Self::encrypt(instance, self.query, position)
        }
    }

    /// The cursor that opens as `position` for a call with this `selection`.
    pub fn encrypt(instance: &Instance, selection: &[u8], position: &[u8]) -> Result<String> {
        Ok(BASE64_URL_SAFE_NO_PAD.encode(instance.keyring().encrypt(selection, position)?))
    }

    fn decrypt(instance: &Instance, selection: &[u8], cursor: &str) -> Option<Vec<u8>> {
        let ciphertext = BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?;
        instance.keyring().decrypt(selection, &ciphertext)
    }
}

fn approximately(selection: &[u8]) -> Vec<u8> {
    [selection, b"/approximate"].concat()
}
