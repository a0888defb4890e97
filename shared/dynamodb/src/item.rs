//! How the port's keys and items are laid out as DynamoDB's attributes.

use aura_core::store::{Item, Key, Partition, Stamp, StoreError, counters};
use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue;
use std::collections::HashMap;
use std::str::FromStr;

pub type Attributes = HashMap<String, AttributeValue>;

pub const PARTITION: &str = "pk";
pub const SORT: &str = "sk";
pub const STAMP: &str = "stamp";
pub const BODY: &str = "body";
pub const EXPIRES: &str = "expires";

/// One physical partition takes 1,000 write units a second. This number is part of the stored format.
const SHARDS: u8 = 16;

/// The primary key of a stored item.
pub struct PrimaryKey {
    pub partition: String,
    pub sort: Vec<u8>,
}

pub fn shard_count(partition: &Partition) -> u8 {
    if partition.spread { SHARDS } else { 1 }
}

pub fn partition_key(partition: &Partition, shard: u8) -> String {
    format!("{}#{shard:x}", partition.name)
}

/// The partition key of an item. Its sort key picks the shard, so it can be read directly.
pub fn partition_key_of(key: &Key) -> String {
    let [first_byte, ..] = *blake3::hash(&key.sort).as_bytes();
    let shard = first_byte % shard_count(&key.partition);
    partition_key(&key.partition, shard)
}

pub fn random_partition_key(partition: &Partition) -> String {
    let shard = fastrand::u8(0..shard_count(partition));
    partition_key(partition, shard)
}

pub fn primary_key(partition_key: String, sort: &[u8]) -> Attributes {
    HashMap::from([
        (PARTITION.into(), AttributeValue::S(partition_key)),
        (SORT.into(), bytes(sort)),
    ])
}

pub fn bytes(bytes: &[u8]) -> AttributeValue {
    AttributeValue::B(Blob::new(bytes))
}

pub fn number(number: impl ToString) -> AttributeValue {
    AttributeValue::N(number.to_string())
}

/// The name of the attribute that holds one of a row of counters.
pub fn counter_name(position: usize) -> String {
    format!("c{position}")
}

pub fn take_primary_key(attributes: &mut Attributes) -> Result<PrimaryKey, StoreError> {
    match (attributes.remove(PARTITION), attributes.remove(SORT)) {
        (Some(AttributeValue::S(partition)), Some(AttributeValue::B(sort))) => Ok(PrimaryKey {
            partition,
            sort: sort.into_inner(),
        }),
        _ => Err(foreign_item()),
    }
}

pub fn decode(mut attributes: Attributes) -> Result<Item, StoreError> {
    match (attributes.remove(BODY), attributes.get(STAMP)) {
        (Some(AttributeValue::B(body)), Some(stamp)) => Ok(Item {
            stamp: Stamp(parse_number(stamp)?),
            body: body.into_inner(),
        }),
        (None, None) => decode_counters(&attributes),
        _ => Err(foreign_item()),
    }
}

fn decode_counters(attributes: &Attributes) -> Result<Item, StoreError> {
    let mut sums = Vec::new();
    while let Some(sum) = attributes.get(&counter_name(sums.len())) {
        sums.push(parse_number(sum)?);
    }
    Ok(Item {
        stamp: Stamp::NONE,
        body: counters::encode(&sums),
    })
}

fn parse_number<T: FromStr>(value: &AttributeValue) -> Result<T, StoreError> {
    match value {
        AttributeValue::N(digits) => digits.parse().map_err(|_| foreign_item()),
        _ => Err(foreign_item()),
    }
}

fn foreign_item() -> StoreError {
    StoreError::Unavailable("the table holds an item that Aura did not write".into())
}
