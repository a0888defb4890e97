//! Hides in an audit row, or in a preview, whatever its reader's permissions hide in the records.

use super::{Change, Row, Source};
use crate::account::Caller;
use crate::catalog::{Action, Builtin, Model, Tool, own};
use crate::pipeline::Access;
use crate::record::View;
use crate::value::{Json, Kind};
use crate::{Id, Result};

const HIDDEN: &str = "[hidden]";

pub async fn screen(access: &Access<'_>, mut row: Row) -> Result<Row> {
    let is_own = row.user_id == access.caller.id();
    row.changes = screen_changes(access, row.changes, is_own).await?;
    let (version, model) = row.defined_by.take().unwrap_or_default();
    row.undoable = row.journal.take().is_some() && access.now() < row.time + crate::limits::UNDO_LIFE;
    if is_own {
        return Ok(row);
    }
    let tool = access.catalog().tool(row.tool_code()).filter(|tool| tool.model() == model);
    // Since then, an argument's name may have passed to another field.
    let is_current = version == access.catalog().version;
    let view = match tool.map(Tool::model) {
        Some(Some(model)) => Some(View::of(access, access.catalog().model(model)?)?),
        Some(None) if row.source == Source::Witnessed => {
            // Why an undo or an apply was refused tells of records.
            let is_telling = tool
                .and_then(Tool::builtin)
                .is_some_and(|builtin| matches!(builtin, Builtin::Undo | Builtin::Apply | Builtin::Restore));
            row.error
                .iter_mut()
                .filter(|_| is_telling && !access.caller.holds(&own::DEFINITION_MANAGE))
                .for_each(|error| error.message = HIDDEN.into());
            return Ok(row);
        }
        // What a tool that is gone would show cannot be worked out, so it is for those who could define it again.
        _ if access.caller.holds(&own::DEFINITION_MANAGE) => return Ok(row),
        _ => None,
    };
    let view = view.filter(|view| tool.is_some_and(|tool| sees_all_rows(access.caller, tool, view.model)));
    if view.as_ref().zip(tool).is_some_and(|(view, tool)| sees_all_fields(view, tool, is_current)) {
        return Ok(row);
    }
    // Filters, parameters, errors and the choice of rows can all depend on a hidden field.
    let is_harmless = |name: &str| {
        let own = ["id", "expected_version", "dry_run", "limit", "with_total"];
        view.as_ref().is_some_and(|view| {
            own.contains(&name) || (is_current && view.model.field(name).is_ok_and(|field| view.is_plain(field.slot)))
        })
    };
    match &mut row.arguments {
        Json::Object(arguments) => {
            arguments.iter_mut().filter(|(name, _)| !is_harmless(name)).for_each(|(_, json)| *json = HIDDEN.into())
        }
        Json::Null => {}
        other => *other = HIDDEN.into(),
    }
    if view.is_none() || !tool.is_some_and(|tool| matches!(tool.action, Action::Get(_))) {
        row.returned_ids.clear();
    }
    row.output = if row.output.is_null() { Json::Null } else { HIDDEN.into() };
    row.error.iter_mut().for_each(|error| error.message = HIDDEN.into());
    Ok(row)
}

/// Whether the caller sees every row of `model`, and of the other models that the tool's arguments or paths reach.
fn sees_all_rows(caller: &Caller, tool: &Tool, model: &Model) -> bool {
    let joined = if let Action::Query(query) = &tool.action { query.joins.as_slice() } else { &[] };
    let effects = if let Action::Write(command) = &tool.action { command.effects.as_slice() } else { &[] };
    let named =
        tool.inputs.iter().filter(|param| model.field(&param.code).is_err()).flat_map(|param| references(param.kind()));
    let mut models = joined
        .iter()
        .map(|join| join.model)
        .chain(effects.iter().map(|effect| effect.model))
        .chain(named)
        .chain([model.id]);
    models.all(|id| {
        caller.catalog.model(id).is_ok_and(|model| caller.holds(&model.read_permission) && !caller.is_restricted(model))
    })
}

fn references(kind: &Kind) -> Vec<crate::catalog::ModelId> {
    match kind {
        Kind::Reference(model) => vec![*model],
        Kind::List(item) => references(&item.kind),
        Kind::Object(members) => members.iter().flat_map(|member| references(member.kind())).collect(),
        _ => Vec::new(),
    }
}

fn sees_all_fields(view: &View<'_>, tool: &Tool, is_current: bool) -> bool {
    let (caller, model) = (view.access.caller, view.model);
    let lost_none = usize::from(model.next_slot.0) == model.fields.len() || caller.holds(&own::DEFINITION_MANAGE);
    let may_run = tool.writes() || caller.holds_all(&tool.permissions);
    may_run && (is_current || lost_none) && model.declared().all(|field| view.is_plain(field.slot))
}

/// Leaves out the records and the fields that the reader may not see.
pub async fn screen_changes(access: &Access<'_>, changes: Vec<Change>, is_own: bool) -> Result<Vec<Change>> {
    let (caller, catalog) = (access.caller, access.catalog());
    let is_root = caller.holds(&own::DEFINITION_MANAGE);
    let mut shown = Vec::new();
    for mut change in changes {
        let origin = change.origin.take();
        let Some((origin, model)) =
            origin.as_ref().and_then(|origin| Some((origin, Model::among(&catalog.models, origin.model)?)))
        else {
            shown.extend((is_root || origin.is_none()).then_some(change));
            continue;
        };
        let was_seen = is_own && origin.seen;
        if !caller.holds(&model.read_permission) || !(was_seen || sees(access, model, change.id.parse().ok()).await?) {
            continue;
        }
        for ((name, mut difference), slot) in std::mem::take(&mut change.fields).into_iter().zip(&origin.slots) {
            let field = model.field_at(*slot);
            if let Some(target) = field.and_then(|field| field.target()) {
                for json in [&mut difference.from, &mut difference.to] {
                    if !sees(access, catalog.model(target)?, json.as_str().and_then(|id| id.parse().ok())).await? {
                        *json = Json::Null;
                    }
                }
            }
            change
                .fields
                .extend(field.map_or(is_root, |field| caller.holds_all(&field.needs)).then_some((name, difference)));
        }
        shown.push(change);
    }
    Ok(shown)
}

/// Whether no row rule hides the record now.
async fn sees(access: &Access<'_>, model: &Model, id: Option<Id>) -> Result<bool> {
    Ok(!access.caller.is_restricted(model) || !View::of(access, model)?.visible(id).await?.is_empty())
}
