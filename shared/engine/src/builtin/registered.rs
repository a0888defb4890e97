//! A built-in tool with its type erased, so that all of them fit one list.

use super::{BuiltinTool, Locate, params};
use crate::access::Access;
use crate::plan::Plan;
use aura_catalog::{Action, Builtin, Tool};
use aura_types::value::{Kind, Value};
use aura_types::{Error, Result};
use futures_util::future::BoxFuture;

pub struct Registered {
    pub code: &'static str,
    /// Derives its entry in the catalog, given its position in the list.
    pub describe: fn(usize) -> Result<Tool>,
    pub locate: Option<Locate>,
    /// It takes arguments that have been checked against that entry.
    pub plan: for<'a> fn(&'a Access<'a>, &'a Value) -> BoxFuture<'a, Result<Plan>>,
}

impl Registered {
    pub const fn of<T: BuiltinTool>() -> Self {
        Self {
            code: T::CODE,
            describe: describe::<T>,
            locate: T::LOCATE,
            plan: plan::<T>,
        }
    }
}

fn describe<T: BuiltinTool>(position: usize) -> Result<Tool> {
    let (description, inputs) = params::of::<T>()?;
    let action = Action::Builtin(Builtin {
        position,
        trail: T::TRAIL,
        traits: T::TRAITS,
    });
    let permissions = T::PERMISSION.into_iter().collect();
    Ok(Tool {
        inputs,
        ..Tool::new(T::CODE, description, T::RISK, permissions, action)
    })
}

fn plan<'a, T: BuiltinTool>(
    access: &'a Access<'a>,
    arguments: &'a Value,
) -> BoxFuture<'a, Result<Plan>> {
    Box::pin(async move {
        // The only numbers that built-in tools take are integers.
        let json =
            serde_json::to_string(&arguments.shown(&Kind::Integer)).map_err(Error::internal)?;
        let tool: T = serde_json::from_str(&json).map_err(Error::internal)?;
        Ok(tool.plan(access).await?.into_plan())
    })
}
