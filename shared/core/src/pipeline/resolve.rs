//! Finds the tool that a call means.

use aura_catalog::Tool;
use aura_engine::access::permit_somewhere;
use aura_engine::call::Call;
use aura_engine::identity::Caller;
use aura_types::{Code, Error, Result, suggest};

pub(super) fn resolve<'a>(caller: &'a Caller, call: &Call) -> Result<&'a Tool> {
    caller
        .catalog
        .tool(&call.tool)
        .ok_or_else(|| unknown(caller, call))
}

/// It suggests only tools that the caller can run, spelt as the call was.
fn unknown(caller: &Caller, call: &Call) -> Error {
    let is_code = call.tool.contains([':', '.']);
    let runnable = caller
        .catalog
        .all_tools()
        .filter(|tool| permit_somewhere(caller, tool, &call.narrowing).is_ok());
    let names = runnable.map(|tool| {
        if is_code {
            tool.code.as_str()
        } else {
            tool.name.as_str()
        }
    });
    Code::UnknownTool.because(suggest::unknown("tool", &call.tool, names))
}
