//! `{"$call": 0}`, the record of an earlier call.
//!
//! That record may not exist until the batch runs. So each call has a stand-in, which is an id that nothing has.

use aura_catalog::{Added, Tool};
use aura_engine::call::batch;
use aura_types::value::{Json, Kind};
use aura_types::{Error, Id, Result};
use serde_json::json;

const KEY: &str = "$call";

/// Puts stand-ins in place of references to the `earlier` calls. A call with `for_each` has none.
pub fn put_stand_ins(tool: &Tool, arguments: &mut Json, earlier: &[Option<Id>]) -> Result<()> {
    each_reference(tool, arguments, &mut |reference| {
        let spelled = batch::spelled(reference, "object");
        let Some(position) = spelled.get(KEY) else {
            return Ok(());
        };
        let is_alone = spelled
            .as_object()
            .is_some_and(|members| members.len() == 1);
        let position = batch::spelled(position, "integer")
            .as_u64()
            .filter(|_| is_alone);
        match position.and_then(|position| earlier.get(usize::try_from(position).ok()?)) {
            Some(Some(id)) => {
                *reference = id.to_string().into();
                Ok(())
            }
            Some(None) => Err(Error::invalid(
                "`$call` names a call with `for_each`, which has no one record.",
            )),
            None => Err(Error::invalid(
                r#"Write {"$call": n}, where n is the position of an earlier call, counted from 0."#,
            )),
        }
    })
}

/// The reverse, for arguments that are kept.
pub fn take_stand_ins(tool: &Tool, arguments: &mut Json, earlier: &[Option<Id>]) -> Result<()> {
    each_reference(tool, arguments, &mut |reference| {
        let id = reference.as_str().and_then(|text| text.parse::<Id>().ok());
        if id.is_some()
            && let Some(position) = earlier.iter().position(|stand_in| *stand_in == id)
        {
            *reference = json!({ KEY: position });
        }
        Ok(())
    })
}

type Visit<'v> = dyn FnMut(&mut Json) -> Result<()> + 'v;

/// Visits each place in a command's arguments where the id of a record goes.
fn each_reference(tool: &Tool, arguments: &mut Json, visit: &mut Visit<'_>) -> Result<()> {
    if tool.takes(Added::Target)
        && let Some(target) = arguments.get_mut(Added::Target.name())
    {
        visit(target)?;
    }
    for param in &tool.inputs {
        if let Some(given) = arguments.get_mut(param.code.as_str()) {
            look_in(param.kind(), given, visit)?;
        }
    }
    Ok(())
}

/// What is malformed is passed over, and left for the call's own checks to refuse.
fn look_in(kind: &Kind, given: &mut Json, visit: &mut Visit<'_>) -> Result<()> {
    if matches!(kind, Kind::List(_) | Kind::Object(_)) && given.is_string() {
        *given = batch::spelled(given, kind.json_type()).into_owned();
    }
    match (kind, given) {
        (Kind::Reference(_), reference) => visit(reference)?,
        (Kind::List(item), Json::Array(items)) => {
            for given in items {
                look_in(&item.kind, given, visit)?;
            }
        }
        (Kind::Object(params), Json::Object(members)) => {
            for param in params {
                if let Some(given) = members.get_mut(param.code.as_str()) {
                    look_in(param.kind(), given, visit)?;
                }
            }
        }
        _ => {}
    }
    Ok(())
}
