//! How values become stored bytes. The first byte is the version of that type's format.

use aura_types::{AccountId, CallId, Error, Id, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// Most bodies fit this many bytes, so their buffer never grows.
const INITIAL_CAPACITY: usize = 512;

#[derive(Clone, Copy)]
pub enum Encoding {
    /// Members go by name, so one with a default can be added without a new version.
    Json,
    /// Compact and quick, but members and variants go by position, so any change needs a new version.
    Postcard,
}

impl Encoding {
    /// Reads a body that has no version byte. In [`Stored::upgrade`], `T` is a frozen copy of the older type.
    #[inline]
    pub fn decode<'a, T: Deserialize<'a>>(self, body: &'a [u8]) -> Result<T> {
        match self {
            Self::Json => serde_json::from_slice(body).map_err(Error::internal),
            Self::Postcard => postcard::from_bytes(body).map_err(Error::internal),
        }
    }

    pub(crate) fn encode(self, version: u8, value: &impl Serialize) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(INITIAL_CAPACITY);
        bytes.push(version);
        match self {
            Self::Json => {
                serde_json::to_writer(&mut bytes, value).map_err(Error::internal)?;
                Ok(bytes)
            }
            Self::Postcard => postcard::to_extend(value, bytes).map_err(Error::internal),
        }
    }
}

/// Something that is stored as an item's body.
pub trait Stored: Serialize + DeserializeOwned {
    /// The version that this build writes.
    const VERSION: u8 = 1;
    const ENCODING: Encoding = Encoding::Json;

    /// Reads the body of any other version.
    fn upgrade(version: u8, _body: &[u8]) -> Result<Self> {
        Err(unknown_version::<Self>(version))
    }

    fn encode(&self) -> Result<Vec<u8>> {
        Self::ENCODING.encode(Self::VERSION, self)
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        let (version, body) = split_version(bytes)?;
        Self::decode_version(version, body)
    }

    fn decode_version(version: u8, body: &[u8]) -> Result<Self> {
        if version == Self::VERSION {
            Self::ENCODING.decode(body)
        } else {
            Self::upgrade(version, body)
        }
    }
}

pub(crate) fn split_version(bytes: &[u8]) -> Result<(u8, &[u8])> {
    match bytes.split_first() {
        Some((version, body)) => Ok((*version, body)),
        None => Err(Error::internal("a stored item is empty")),
    }
}

/// While functions are being upgraded, a repeat may reach one that knows it.
pub fn unknown_version<T>(version: u8) -> Error {
    let name = std::any::type_name::<T>();
    Error::unavailable(format!(
        "a stored {name} has format {version}, which this version of Aura does not know"
    ))
}

impl Stored for Id {
    const ENCODING: Encoding = Encoding::Postcard;
}

impl Stored for AccountId {
    const ENCODING: Encoding = Encoding::Postcard;
}

impl Stored for CallId {
    const ENCODING: Encoding = Encoding::Postcard;
}

impl Stored for u64 {}

impl Stored for Timestamp {}

/// Bytes that are equal exactly when the values are, for keys and fingerprints.
pub fn packed(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(Error::internal)
}

/// A short number that changes when `value` does. It is no defence against a forger.
pub fn fingerprint(value: &impl Serialize) -> Result<u64> {
    let mut bytes = [0; size_of::<u64>()];
    blake3::Hasher::new()
        .update(&packed(value)?)
        .finalize_xof()
        .fill(&mut bytes);
    Ok(u64::from_le_bytes(bytes))
}

#[cfg(test)]
mod tests {
    use super::{Encoding, packed};
    use crate::strategies::{seeded, values};
    use aura_types::value::Value;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_value_reads_back_in_each_encoding(value in values(), version: u8) {
            for encoding in [Encoding::Json, Encoding::Postcard] {
                let bytes = encoding.encode(version, &value)?;
                prop_assert_eq!(bytes[0], version);
                prop_assert_eq!(&encoding.decode::<Value>(&bytes[1..])?, &value);
            }
        }

        #[test]
        fn packed_values_are_equal_exactly_when_the_values_are(a in values(), b in values()) {
            prop_assert_eq!(packed(&a)? == packed(&b)?, a == b);
        }
    }
}
