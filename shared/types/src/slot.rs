//! The numbers by which stored data knows models, fields and derived data. They outlive a rename.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ModelId(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DerivedId(pub u32);

/// Where a record keeps a field's value. It outlives a rename, and a removed field's slot is not used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Slot(pub u16);

impl Slot {
    pub const ID: Self = Self(0);
    pub const VERSION: Self = Self(1);
    pub const CREATED_AT: Self = Self(2);
    pub const UPDATED_AT: Self = Self(3);
    pub const CREATED_BY: Self = Self(4);
    pub const VAULT: Self = Self(5);
    pub const FIRST_DECLARED: Self = Self(6);

    pub fn is_declared(self) -> bool {
        self >= Self::FIRST_DECLARED
    }
}
