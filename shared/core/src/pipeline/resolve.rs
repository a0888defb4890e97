//! Step 2: which tool is meant.

use super::{Narrowing, authorize};
use crate::account::Caller;
use crate::catalog::Tool;
use crate::{Code, Result, suggest};

pub(super) fn resolve<'a>(caller: &'a Caller, spelling: &str, narrowing: &Narrowing) -> Result<&'a Tool> {
    caller.catalog.tool(spelling).ok_or_else(|| {
        let runnable =
            caller.catalog.all_tools().filter(|tool| authorize::permit_somewhere(caller, tool, narrowing).is_ok());
        let names =
            runnable.map(|tool| if spelling.contains([':', '.']) { tool.code.as_str() } else { tool.name.as_str() });
        Code::UnknownTool.because(suggest::unknown("tool", spelling, names))
    })
}
