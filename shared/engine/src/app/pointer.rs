//! A tenant's small pointer to its stored app, which is all that a warm call reads of it.

use aura_store::Stamp;
use aura_store::blob::Blob;
use aura_store::codec::Stored;
use aura_types::TenantId;
use serde::{Deserialize, Serialize};

/// The format of the stored apps that this build writes. It also stands for the form of their derived data.
pub(super) const APP_FORMAT: u8 = 2;

#[derive(Serialize, Deserialize)]
pub struct Pointer {
    pub tenant: TenantId,
    pub version: u64,
    /// A tenant has none before its first apply.
    #[serde(rename = "catalog")]
    pub app: Option<Blob>,
    /// The app's format, once all of its records have been upgraded to that.
    #[serde(default)]
    pub upgraded_to: Option<u8>,
}

impl Stored for Pointer {}

/// A pointer as it was stored, which is what an apply must name to replace it.
#[derive(Clone, Copy)]
pub struct Published {
    pub stamp: Stamp,
    pub app: Option<Blob>,
}

impl Pointer {
    pub fn first(tenant: TenantId) -> Self {
        Self {
            tenant,
            version: 0,
            app: None,
            upgraded_to: None,
        }
    }

    pub fn needs_upgrade(&self) -> bool {
        self.app.is_some() && self.upgraded_to < Some(APP_FORMAT)
    }
}
