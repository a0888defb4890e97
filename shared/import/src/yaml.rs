//! Writes definitions as a person would: short mappings and lists on one line, and the rest in blocks.

use aura_core::{Error, Result};
use serde::{Serialize, Serializer};
use serde_json::Value as Json;
use serde_saphyr::{FlowMap, FlowSeq};

const LINE: usize = 90;

pub fn write(json: &Json) -> Result<String> {
    serde_saphyr::to_string(&Styled(json)).map_err(Error::internal)
}

struct Styled<'a>(&'a Json);

struct Block<'a>(&'a Json);

/// What is left of `room` once `json` is written on one line.
fn room_after(json: &Json, room: usize) -> Option<usize> {
    match json {
        Json::Array(items) => items
            .iter()
            .try_fold(room, |room, item| room_after(item, room.checked_sub(2)?)),
        Json::Object(members) => members.iter().try_fold(room, |room, (key, member)| {
            room_after(member, room.checked_sub(key.len() + 4)?)
        }),
        Json::String(text) => room
            .checked_sub(text.len())
            .filter(|_| !text.contains('\n')),
        _ => room.checked_sub(5),
    }
}

impl Serialize for Styled<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.0, room_after(self.0, LINE)) {
            (Json::Array(_), Some(_)) => FlowSeq(Block(self.0)).serialize(serializer),
            (Json::Object(_), Some(_)) => FlowMap(Block(self.0)).serialize(serializer),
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
    let is_said = |member: &Json| {
        member
            .as_object()
            .map_or(!aura_core::json::is_blank(member), |members| {
                !members.is_empty()
            })
    };
    json.as_object_mut()
        .into_iter()
        .for_each(|members| members.retain(|_, member| is_said(member)));
    json
}
