//! How a record is stored. Members go by position, so a layout never changes once it is released.

use super::Record;
use crate::catalog::DerivedId;
use crate::store::codec::{self, Encoding, Stored};
use crate::value::Value;
use crate::{Id, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// `Values` is a list of values, which is borrowed for writing.
#[derive(Serialize, Deserialize)]
struct Version1<Values> {
    values: Values,
    derived_to: DerivedId,
    long_text: bool,
    last_call: Id,
}

#[derive(Serialize, Deserialize)]
struct Version2<Values> {
    record: Version1<Values>,
    approved_call: Option<Id>,
}

impl Stored for Record {
    const VERSION: u8 = 2;
    const ENCODING: Encoding = Encoding::Postcard;

    fn upgrade(version: u8, body: &[u8]) -> Result<Self> {
        match version {
            1 => Ok(Encoding::Postcard.decode::<Version1<Vec<Value>>>(body)?.into()),
            _ => Err(codec::unknown_version::<Self>(version)),
        }
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Version2 { record: Version1::of(self), approved_call: self.approved_call }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Version2 { record, approved_call } = Version2::<Vec<Value>>::deserialize(deserializer)?;
        Ok(Self { approved_call, ..record.into() })
    }
}

impl<'a> Version1<&'a [Value]> {
    fn of(record: &'a Record) -> Self {
        let Record { values, derived_to, long_text, last_call, .. } = record;
        Self { values, derived_to: *derived_to, long_text: *long_text, last_call: *last_call }
    }
}

impl From<Version1<Vec<Value>>> for Record {
    fn from(Version1 { values, derived_to, long_text, last_call }: Version1<Vec<Value>>) -> Self {
        Self { values, derived_to, long_text, last_call, approved_call: None }
    }
}

/// For a record inside another stored type. It keeps its first layout there, whatever becomes of the record's own.
pub mod nested {
    use super::{Deserialize, Deserializer, Record, Serialize, Serializer, Value, Version1};

    pub fn serialize<S: Serializer>(record: &Record, serializer: S) -> Result<S::Ok, S::Error> {
        Version1::of(record).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Record, D::Error> {
        Ok(Version1::<Vec<Value>>::deserialize(deserializer)?.into())
    }
}
