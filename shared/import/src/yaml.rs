//! Writes definitions as a person would: short mappings and lists on one line, and the rest in blocks.

use aura_core::json::is_blank;
use aura_core::{Error, Result};
use serde::{Serialize, Serializer};
use serde_json::Value as Json;
use serde_saphyr::{FlowMap, FlowSeq};

/// A list or a mapping that is about this wide, or less, goes on one line.
const LINE: usize = 90;
const ITEM_PUNCTUATION: usize = ", ".len();
const MEMBER_PUNCTUATION: usize = ": , ".len();
/// A number, a boolean or a null is taken to be this wide.
const SCALAR_WIDTH: usize = 5;

pub fn write(json: &Json) -> Result<String> {
    serde_saphyr::to_string(&Styled(json)).map_err(Error::internal)
}

/// A value, which is written on one line if it fits.
struct Styled<'a>(&'a Json);

/// A value with no style of its own, whose parts each choose theirs.
struct Block<'a>(&'a Json);

/// What is left of `room` once `json` is written on one line.
fn room_after(json: &Json, mut room: usize) -> Option<usize> {
    match json {
        Json::Array(items) => {
            for item in items {
                room = room_after(item, room.checked_sub(ITEM_PUNCTUATION)?)?;
            }
            Some(room)
        }
        Json::Object(members) => {
            for (key, member) in members {
                room = room_after(member, room.checked_sub(key.len() + MEMBER_PUNCTUATION)?)?;
            }
            Some(room)
        }
        Json::String(text) if text.contains('\n') => None,
        Json::String(text) => room.checked_sub(text.len()),
        _ => room.checked_sub(SCALAR_WIDTH),
    }
}

impl Serialize for Styled<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fits = room_after(self.0, LINE).is_some();
        match self.0 {
            Json::Array(_) if fits => FlowSeq(Block(self.0)).serialize(serializer),
            Json::Object(_) if fits => FlowMap(Block(self.0)).serialize(serializer),
            _ => Block(self.0).serialize(serializer),
        }
    }
}

impl Serialize for Block<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Json::Array(items) => serializer.collect_seq(items.iter().map(Styled)),
            Json::Object(members) => {
                serializer.collect_map(members.iter().map(|(key, member)| (key, Styled(member))))
            }
            Json::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(whole), _) => whole.serialize(serializer),
                (_, Some(whole)) => whole.serialize(serializer),
                _ => number.as_f64().serialize(serializer),
            },
            plain => plain.serialize(serializer),
        }
    }
}

/// Leaves out the members that say nothing.
pub fn tidy(mut json: Json) -> Json {
    if let Json::Object(members) = &mut json {
        members.retain(|_, member| match member {
            Json::Object(inner) => !inner.is_empty(),
            other => !is_blank(other),
        });
    }
    json
}
