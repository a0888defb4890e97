//! How a record is stored. Members go by position, so a layout never changes once it is released.

#[cfg(test)]
mod tests;

use crate::codec::{self, Encoding};
use aura_types::value::{Record, Value};
use aura_types::{CallId, DerivedId, Error, Result, Slot};
use serde::{Deserialize, Serialize};

/// The version that this build writes.
const VERSION: u8 = 2;

/// `Values` is a list of values, which is borrowed for writing.
#[derive(Serialize, Deserialize)]
struct Version1<Values> {
    values: Values,
    derived_to: DerivedId,
    long_text: bool,
    last_call: CallId,
}

#[derive(Serialize, Deserialize)]
struct Version2<Values> {
    record: Version1<Values>,
    approved_call: Option<CallId>,
}

pub fn encode(record: &Record) -> Result<Vec<u8>> {
    let stored = Version2 {
        record: Version1::of(record),
        approved_call: record.approved_call,
    };
    Encoding::Postcard.encode(VERSION, &stored)
}

pub fn decode(bytes: &[u8]) -> Result<Record> {
    match codec::split_version(bytes)? {
        (1, body) => {
            let stored: Version1<Vec<Value>> = Encoding::Postcard.decode(body)?;
            stored.into_record()
        }
        (VERSION, body) => {
            let stored: Version2<Vec<Value>> = Encoding::Postcard.decode(body)?;
            let mut record = stored.record.into_record()?;
            record.approved_call = stored.approved_call;
            Ok(record)
        }
        (version, _) => Err(codec::unknown_version::<Record>(version)),
    }
}

impl<'a> Version1<&'a [Value]> {
    fn of(record: &'a Record) -> Self {
        Self {
            values: record.values(),
            derived_to: record.derived_to,
            long_text: record.long_text,
            last_call: record.last_call,
        }
    }
}

impl Version1<Vec<Value>> {
    fn into_record(self) -> Result<Record> {
        let mut record = Record::from(self.values);
        if record.get(Slot::ID).id().is_none() {
            return Err(Error::internal("a stored record has no id"));
        }
        record.derived_to = self.derived_to;
        record.long_text = self.long_text;
        record.last_call = self.last_call;
        Ok(record)
    }
}

/// For a record inside another stored type. It keeps its first layout there, whatever becomes of the record's own.
pub mod nested {
    use super::Version1;
    use aura_types::value::{Record, Value};
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub fn serialize<S: Serializer>(record: &Record, serializer: S) -> Result<S::Ok, S::Error> {
        Version1::of(record).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Record, D::Error> {
        Version1::<Vec<Value>>::deserialize(deserializer)?
            .into_record()
            .map_err(|error| de::Error::custom(error.message))
    }
}
