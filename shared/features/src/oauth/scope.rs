//! Tells a refusal that a new consent could lift from one that it could not.

use aura_engine::access::permit_somewhere;
use aura_engine::call::Call;
use aura_engine::identity::Caller;
use aura_engine::identity::token::Credential;
use aura_types::{Code, Error};

/// Marks the error of `call` if the caller is a read-only connection, and the `write` scope is all that it lacks.
pub fn note_missing_scope(error: Error, caller: &Caller, call: &Call) -> Error {
    if error.code == Code::Forbidden && lacks_only_write_scope(caller, call) {
        error.for_lack_of_write_scope()
    } else {
        error
    }
}

fn lacks_only_write_scope(caller: &Caller, call: &Call) -> bool {
    let mut writer = caller.clone();
    match &mut writer.credential {
        Credential::Client(connection) if connection.read_only => connection.read_only = false,
        _ => return false,
    }
    let Some(tool) = writer.catalog.tool(&call.tool) else {
        return false;
    };
    tool.writes() && permit_somewhere(&writer, tool, &call.narrowing).is_ok()
}
