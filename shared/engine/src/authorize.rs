//! Decides whether the caller may run the tool. Nothing else makes an [`Access`], which all data is behind.

use crate::access::{Access, Attempt, permit};
use crate::locate::unchecked;
use crate::record::{self, View};
use aura_catalog::{Added, Model, Tool};
use aura_types::{Id, Result};

pub async fn authorize<'a>(attempt: Attempt<'a>, tool: &'a Tool) -> Result<Access<'a>> {
    let access = Access::new(attempt, tool);
    match permit(attempt.caller, tool, &attempt.call.narrowing) {
        Ok(()) => Ok(access),
        Err(refusal) => {
            Box::pin(refuse_hidden_target(&access)).await?;
            Err(refusal)
        }
    }
}

/// In a vault, a refusal comes after the target has been looked for. It must not tell that a hidden one exists.
async fn refuse_hidden_target(access: &Access<'_>) -> Result<()> {
    let Some((model, id)) = target_in_vault(access) else {
        return Ok(());
    };
    let is_visible = !View::of(access, model)?.visible([id]).await?.is_empty();
    if is_visible && access.caller().holds(&model.read_permission) {
        return Ok(());
    }
    Err(record::not_found(model, "id"))
}

fn target_in_vault<'a>(access: &Access<'a>) -> Option<(&'a Model, Id)> {
    let model = access.catalog().model(access.tool().model()?).ok()?;
    if !access.tool().takes(Added::Target) || !model.in_vault() {
        return None;
    }
    let id = unchecked(&access.call().arguments, Added::Target.name())?
        .parse()
        .ok()?;
    Some((model, id))
}
