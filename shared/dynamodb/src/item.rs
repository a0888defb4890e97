//! How the port's keys and items are laid out as DynamoDB's attributes.

use aura_core::store::{Item, Key, Partition, Stamp, StoreError, counters};
use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue;
use std::collections::HashMap;

pub type Attributes = HashMap<String, AttributeValue>;

pub const PARTITION: &str = "pk";
pub const SORT: &str = "sk";
pub const STAMP: &str = "stamp";
pub const BODY: &str = "body";
pub const EXPIRES: &str = "expires";

/// One physical partition takes 1,000 write units a second. This number is part of the stored format.
const SHARDS: u8 = 16;

pub fn shards(partition: &Partition) -> std::ops::Range<u8> {
    0..if partition.spread { SHARDS } else { 1 }
}

pub fn partition_key(partition: &Partition, shard: u8) -> String {
    format!("{}#{shard:x}", partition.name)
}

/// Where an item is. Its sort key picks the shard, so it can be read directly.
pub fn place(key: &Key) -> String {
    let [first, ..] = *blake3::hash(&key.sort).as_bytes();
    partition_key(&key.partition, first % shards(&key.partition).end)
}

/// Where to add to a counter. Any shard will do, as a read sums them all.
pub fn any_place(key: &Key) -> String {
    partition_key(&key.partition, fastrand::u8(shards(&key.partition)))
}

pub fn key(place: String, sort: &[u8]) -> Attributes {
    HashMap::from([
        (PARTITION.into(), AttributeValue::S(place)),
        (SORT.into(), bytes(sort)),
    ])
}

pub fn bytes(bytes: &[u8]) -> AttributeValue {
    AttributeValue::B(Blob::new(bytes))
}

pub fn number(number: impl ToString) -> AttributeValue {
    AttributeValue::N(number.to_string())
}

pub fn counter(at: usize) -> String {
    format!("c{at}")
}

/// The partition key and the sort key.
pub fn take_key(attributes: &mut Attributes) -> Result<(String, Vec<u8>), StoreError> {
    match (attributes.remove(PARTITION), attributes.remove(SORT)) {
        (Some(AttributeValue::S(place)), Some(AttributeValue::B(sort))) => {
            Ok((place, sort.into_inner()))
        }
        _ => Err(foreign()),
    }
}

pub fn decode(mut attributes: Attributes) -> Result<Item, StoreError> {
    fn parse<T: std::str::FromStr>(value: &AttributeValue) -> Result<T, StoreError> {
        value
            .as_n()
            .ok()
            .and_then(|digits| digits.parse().ok())
            .ok_or_else(foreign)
    }
    match (attributes.remove(BODY), attributes.get(STAMP)) {
        (Some(AttributeValue::B(body)), Some(stamp)) => Ok(Item {
            stamp: Stamp(parse(stamp)?),
            body: body.into_inner(),
        }),
        (None, None) => {
            let sums = (0..)
                .map_while(|at| attributes.get(&counter(at)))
                .map(parse)
                .collect::<Result<Vec<_>, _>>()?;
            Ok(Item {
                stamp: Stamp::default(),
                body: counters::encode(&sums),
            })
        }
        _ => Err(foreign()),
    }
}

fn foreign() -> StoreError {
    StoreError::Unavailable("the table holds an item that Aura did not write".into())
}
