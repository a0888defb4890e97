//! Checks the arguments, gives them their types, and fills in their defaults.

use super::aliases::Aliased;
use super::options;
use aura_catalog::Tool;
use aura_catalog::schema::Blanks;
use aura_engine::access::{Access, Options};
use aura_types::value::expression::Scope;
use aura_types::value::{Kind, Param, Value, parse_object};
use aura_types::{Error, Fault, Name, Result};
use std::borrow::Cow;

/// The tool's own inputs, and the options.
pub(super) fn validate(access: &Access<'_>, aliased: &Aliased) -> Result<(Value, Options)> {
    let tool = access.tool();
    let given = aliased
        .arguments()
        .unwrap_or(&access.call().arguments)
        .as_object()
        .ok_or_else(|| Error::invalid("The arguments must be a JSON object."))?;
    // To a service, a `null` can mean "unassign", and its approver is shown it.
    let blanks = if tool.http().is_some() && tool.writes() {
        Blanks::Keep
    } else {
        Blanks::Drop
    };
    let given = match &tool.declared {
        Some(declared) => declared.repaired(&tool.inputs, given, blanks),
        None => Cow::Borrowed(given),
    };
    let given = &*given;
    let mut faults = Vec::new();
    let mut arguments = parse_object(tool.params(), given, "", access.zone(), &mut faults);
    if let Some(declared) = &tool.declared
        && faults.is_empty()
    {
        faults = declared.faults(&tool.inputs, given);
    }
    if !faults.is_empty() {
        add_forms(tool, &mut faults);
        return Err(Error::of_faults(faults));
    }
    let options = options::take(access, &mut arguments, aliased)?;
    for param in &tool.inputs {
        let Some(permission) = &param.permission else {
            continue;
        };
        if !arguments.get(&param.code).is_empty() || options.clear.contains(&param.code) {
            access
                .caller()
                .require(format_args!("The argument `{}`", param.code), [permission])
                .map_err(|refusal| refusal.about([param.code.clone()]))?;
        }
    }
    fill_defaults(&tool.inputs, &mut arguments, &access.scope())?;
    Ok((arguments, options))
}

/// Shows how each part of a query is written that has a fault.
fn add_forms(tool: &Tool, faults: &mut Vec<Fault>) {
    for added in tool.added() {
        // A fault in an item is about `where[2]`, say.
        let is_about_it = |field: &Name| field.split('[').next() == Some(added.name());
        if faults
            .iter()
            .flat_map(|fault| &fault.fields)
            .any(is_about_it)
            && let Some(form) = added.form()
        {
            faults.push(Fault::general(form));
        }
    }
}

fn fill_defaults(params: &[Param], object: &mut Value, scope: &Scope<'_>) -> Result<()> {
    let Value::Object(members) = object else {
        return Ok(());
    };
    for param in params {
        match (
            members.iter_mut().find(|(name, _)| *name == param.code),
            &param.default,
            param.kind(),
        ) {
            (None, Some(default), _) => {
                members.push((param.code.clone(), default.evaluate(scope)?))
            }
            (Some((_, Value::List(items))), _, Kind::List(rule)) => {
                if let Kind::Object(params) = &rule.kind {
                    for item in items {
                        fill_defaults(params, item, scope)?;
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}
