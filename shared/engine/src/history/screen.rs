//! Hides in an audit row, or in a preview, whatever its reader's permissions hide in the records.

use crate::access::Access;
use crate::identity::Caller;
use crate::plan::Written;
use crate::record::View;
use crate::trail::Verb;
use crate::trail::{Change, Row, Source, redact};
use aura_catalog::{Action, Added, Catalog, Disclosure, Model, Tool};
use aura_types::value::Json;
use aura_types::{Id, Result, Slot, own};
use std::collections::BTreeSet;

const HIDDEN: &str = "[hidden]";

pub async fn screen(access: &Access<'_>, mut row: Row) -> Result<Row> {
    if let Some(member) = access.caller().at(row.vault_id) {
        return screen_as_member(&access.as_member(&member), row).await;
    }
    // Outside its vault, a row tells only who called what, and when.
    (row.vault_id, row.defined_by, row.journal, row.changes) = (None, None, None, Vec::new());
    Ok(if row.user_id == access.caller().id() {
        row
    } else {
        hide(row, |_| false, false)
    })
}

/// Hides the error's words, and the arguments and returned ids unless they are harmless.
fn hide(mut row: Row, is_harmless: impl Fn(&str) -> bool, keeps_returned: bool) -> Row {
    match &mut row.arguments {
        Json::Object(arguments) => arguments
            .iter_mut()
            .filter(|(name, _)| !is_harmless(name))
            .for_each(|(_, json)| *json = HIDDEN.into()),
        Json::Null => {}
        other => *other = HIDDEN.into(),
    }
    row.returned_ids.retain(|_| keeps_returned);
    row.output = if row.output.is_null() {
        Json::Null
    } else {
        HIDDEN.into()
    };
    row.error
        .iter_mut()
        .for_each(|error| error.message = HIDDEN.into());
    row
}

async fn screen_as_member(access: &Access<'_>, mut row: Row) -> Result<Row> {
    let is_own = row.user_id == access.caller().id();
    row.changes = screen_changes(access, row.changes, is_own, &BTreeSet::new())
        .await?
        .changes;
    let (version, model) = row.defined_by.take().unwrap_or_default();
    if version != access.catalog().version {
        // A field may have become sensitive since.
        redact::redact_named(access.catalog(), &mut row.arguments);
    }
    row.undoable =
        row.journal.take().is_some() && access.now() < row.time + aura_types::limits::UNDO_LIFE;
    if is_own {
        return Ok(row);
    }
    let tool = access
        .catalog()
        .tool(row.tool_code())
        .filter(|tool| tool.model() == model);
    if let Some(tool) = tool.filter(|tool| tool.http().is_some()) {
        return Ok(if access.caller().holds_all(&tool.permissions) {
            row
        } else {
            hide(row, |_| false, false)
        });
    }
    // Since then, an argument's name may have passed to another field.
    let is_current = version == access.catalog().version;
    let view = match tool.map(Tool::model) {
        Some(Some(model)) => Some(View::of(access, access.catalog().model(model)?)?),
        Some(None) if row.source == Source::Witnessed => {
            let (caller, catalog) = (access.caller(), access.catalog());
            // A call that reached no vault may still have been meant for one.
            let mut here = catalog
                .models
                .iter()
                .filter(|model| model.in_vault() || row.vault_id.is_none());
            let sees_everything = here.all(|model| {
                sees_all_of(caller, model)
                    && model.declared().all(|field| caller.holds_all(&field.needs))
            });
            return Ok(
                match tool.and_then(Tool::builtin).map(|builtin| builtin.trail) {
                    Some(Disclosure::Nothing) if !sees_everything => hide(row, |_| false, false),
                    Some(Disclosure::Arguments) if !sees_everything => hide(row, |_| true, false),
                    _ => row,
                },
            );
        }
        // What a tool that is gone would show cannot be worked out, so it is for those who could define it again.
        _ if access.caller().holds(&own::DEFINITION_MANAGE) => return Ok(row),
        _ => None,
    };
    let view = view
        .filter(|view| tool.is_some_and(|tool| sees_all_rows(access.caller(), tool, view.model)));
    if view
        .as_ref()
        .zip(tool)
        .is_some_and(|(view, tool)| sees_all_fields(view, tool, is_current))
    {
        return Ok(row);
    }
    // Filters, parameters, errors and the choice of rows can all depend on a hidden field.
    let is_harmless = |name: &str| {
        let is_own = matches!(
            tool.and_then(|tool| tool.added_as(name)),
            Some(
                Added::Target
                    | Added::ExpectedVersion
                    | Added::DryRun
                    | Added::Limit
                    | Added::WithTotal
            )
        );
        view.as_ref().is_some_and(|view| {
            is_own
                || (is_current
                    && view
                        .model
                        .field(name)
                        .is_ok_and(|field| view.is_plain(field.slot)))
        })
    };
    let is_get = view.is_some() && tool.is_some_and(|tool| matches!(tool.action, Action::Get(_)));
    Ok(hide(row, is_harmless, is_get))
}

fn sees_all_of(caller: &Caller, model: &Model) -> bool {
    caller.holds(&model.read_permission) && !caller.is_restricted(model)
}

/// Whether the caller sees every row of `model`, and of the other models that the tool's arguments or paths reach.
fn sees_all_rows(caller: &Caller, tool: &Tool, model: &Model) -> bool {
    let joined = if let Action::Query(query) = &tool.action {
        query.joins.as_slice()
    } else {
        &[]
    };
    let effects = if let Action::Write(command) = &tool.action {
        command.effects.as_slice()
    } else {
        &[]
    };
    let named = tool
        .inputs
        .iter()
        .filter(|param| model.field(&param.code).is_err())
        .flat_map(|param| param.kind().references());
    let mut models = joined
        .iter()
        .map(|join| join.model)
        .chain(effects.iter().map(|effect| effect.model))
        .chain(named)
        .chain([model.id]);
    models.all(|id| {
        caller
            .catalog
            .model(id)
            .is_ok_and(|model| sees_all_of(caller, model))
    })
}

fn sees_all_fields(view: &View<'_>, tool: &Tool, is_current: bool) -> bool {
    let (caller, model) = (view.access.caller(), view.model);
    let lost_none = usize::from(model.next_slot.0 - Slot::FIRST_DECLARED.0)
        == model.declared().count()
        || caller.holds(&own::DEFINITION_MANAGE);
    let may_run = tool.writes() || caller.holds_all(&tool.permissions);
    may_run && (is_current || lost_none) && model.declared().all(|field| view.is_plain(field.slot))
}

/// Changes as one reader may see them.
pub struct Screened {
    pub changes: Vec<Change>,
    /// Whether they see each record, and each value that is written.
    pub is_whole: bool,
}

impl Screened {
    /// For whoever is to approve `written`. A sensitive value stays out of the trail, not out of its readers' sight.
    pub fn reveal_sensitive(&mut self, catalog: &Catalog, written: &Written) -> Result<()> {
        for record in &written.records {
            let id = record.id.to_string();
            let Some(change) = self.changes.iter_mut().find(|change| change.id == id) else {
                continue;
            };
            // A reference may name a record that the reader does not see.
            let fields = catalog.model(record.model)?.declared();
            for field in fields.filter(|field| field.param.sensitive && field.target().is_none()) {
                let Some(difference) = change.fields.get_mut(field.code()) else {
                    continue;
                };
                if let Some(before) = &record.before {
                    difference.from = before.get(field.slot).shown(field.kind()).json();
                }
                if let Some(after) = &record.after {
                    difference.to = after.get(field.slot).shown(field.kind()).json();
                }
            }
        }
        Ok(())
    }
}

/// For changes that are only planned, so that the store does not have the records that they create.
pub async fn screen_planned(
    access: &Access<'_>,
    changes: Vec<Change>,
    written: &Written,
    is_own: bool,
) -> Result<Screened> {
    let mut visible = BTreeSet::new();
    for record in &written.records {
        let (None, Some(created)) = (&record.before, &record.after) else {
            continue;
        };
        let model = access.catalog().model(record.model)?;
        if access.caller().holds(&model.read_permission)
            && View::of(access, model)?
                .admits_planned(created, &visible)
                .await?
        {
            visible.insert(record.id);
        }
    }
    screen_changes(access, changes, is_own, &visible).await
}

/// Leaves out the records and the fields that the reader may not see. They are known to see those in `visible`.
async fn screen_changes(
    access: &Access<'_>,
    changes: Vec<Change>,
    is_own: bool,
    visible: &BTreeSet<Id>,
) -> Result<Screened> {
    let caller = access.caller();
    let is_root = caller.holds(&own::DEFINITION_MANAGE);
    let mut screened = Screened {
        changes: Vec::new(),
        is_whole: true,
    };
    for mut change in changes {
        let Some(origin) = change.origin.take() else {
            screened.changes.push(change);
            continue;
        };
        let Some(model) = Model::among(&access.catalog().models, origin.model) else {
            if is_root {
                screened.changes.push(change);
            }
            continue;
        };
        let was_seen = is_own && origin.seen;
        if !caller.holds(&model.read_permission)
            || !(was_seen || sees(access, model, &change.id, visible).await?)
        {
            screened.is_whole = false;
            continue;
        }
        for ((name, mut difference), slot) in std::mem::take(&mut change.fields)
            .into_iter()
            .zip(&origin.slots)
        {
            let field = model.field_at(*slot);
            if !field.map_or(is_root, |field| caller.holds_all(&field.needs)) {
                // A delete writes no value, and to see its record is to see what it does.
                screened.is_whole &= matches!(change.action, Verb::Deleted);
                continue;
            }
            if field.is_some_and(|field| field.param.sensitive) {
                for json in [&mut difference.from, &mut difference.to] {
                    if !json.is_null() {
                        *json = redact::REDACTED.into();
                    }
                }
            } else if let Some(target) = field.and_then(|field| field.target()) {
                let target = access.catalog().model(target)?;
                hide_reference(access, target, &mut difference.from, visible).await?;
                screened.is_whole &=
                    !hide_reference(access, target, &mut difference.to, visible).await?;
            }
            change.fields.insert(name, difference);
        }
        screened.changes.push(change);
    }
    Ok(screened)
}

/// Empties a reference to a record that the reader may not see, and tells whether it did.
async fn hide_reference(
    access: &Access<'_>,
    target: &Model,
    json: &mut Json,
    visible: &BTreeSet<Id>,
) -> Result<bool> {
    let Some(id) = json.as_str() else {
        return Ok(false);
    };
    if sees(access, target, id, visible).await? {
        return Ok(false);
    }
    *json = Json::Null;
    Ok(true)
}

/// Whether no row rule hides the record now.
async fn sees(
    access: &Access<'_>,
    model: &Model,
    id: &str,
    visible: &BTreeSet<Id>,
) -> Result<bool> {
    let id = id.parse::<Id>().ok();
    if !access.caller().is_restricted(model) || id.is_some_and(|id| visible.contains(&id)) {
        return Ok(true);
    }
    Ok(!View::of(access, model)?.visible(id).await?.is_empty())
}
