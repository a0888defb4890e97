//! Step 5: the arguments, checked and typed, with their defaults.

use super::{Access, Options};
use crate::catalog::schema::Blanks;
use crate::value::expression::Scope;
use crate::value::{Kind, Param, Value, parse_object};
use crate::{Error, Result};
use std::borrow::Cow;

/// The tool's own inputs, and the options.
pub(super) fn validate(access: &Access<'_>) -> Result<(Value, Options)> {
    let tool = access.tool;
    let given =
        access.call.arguments.as_object().ok_or_else(|| Error::invalid("The arguments must be a JSON object."))?;
    // To a service, a `null` can mean "unassign", and its approver is shown it.
    let blanks = if tool.http().is_some() && tool.writes() { Blanks::Keep } else { Blanks::Drop };
    let given = match &tool.declared {
        Some(declared) => declared.repaired(&tool.inputs, given, blanks),
        None => Cow::Borrowed(given),
    };
    let (given, mut faults) = (&*given, Vec::new());
    let mut arguments = parse_object(tool.params(), given, "", access.zone(), &mut faults);
    if let (true, Some(declared)) = (faults.is_empty(), &tool.declared) {
        faults = declared.faults(&tool.inputs, given);
    }
    if !faults.is_empty() {
        return Err(Error::invalid(faults.join("\n")));
    }
    let options = Options::take(access, &mut arguments)?;
    for param in tool.inputs.iter().filter(|param| param.permission.is_some() && options.uses(param, &arguments)) {
        access.caller.require(format_args!("The argument `{}`", param.code), &param.permission)?;
    }
    fill_defaults(&tool.inputs, &mut arguments, &access.scope())?;
    Ok((arguments, options))
}

fn fill_defaults(params: &[Param], object: &mut Value, scope: &Scope<'_>) -> Result<()> {
    let Value::Object(members) = object else { return Ok(()) };
    for param in params {
        match (members.iter_mut().find(|(name, _)| *name == param.code), &param.default, param.kind()) {
            (None, Some(default), _) => members.push((param.code.clone(), default.evaluate(scope)?)),
            (Some((_, Value::List(items))), _, Kind::List(rule)) => {
                if let Kind::Object(params) = &rule.kind {
                    items.iter_mut().try_for_each(|item| fill_defaults(params, item, scope))?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}
