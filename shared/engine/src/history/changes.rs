//! Hides in the changes of a row or a preview whatever their reader's permissions hide in the records.

use crate::access::Access;
use crate::plan::Written;
use crate::record::View;
use crate::trail::redact::REDACTED;
use crate::trail::{Change, Difference, Verb};
use aura_catalog::{Catalog, Model};
use aura_types::value::Json;
use aura_types::{Id, Result, Slot, own};
use std::collections::BTreeSet;
use std::mem;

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
pub(super) async fn screen_changes(
    access: &Access<'_>,
    changes: Vec<Change>,
    is_own: bool,
    visible: &BTreeSet<Id>,
) -> Result<Screened> {
    let caller = access.caller();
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
            // Its model is gone, so it is for those who could define that again.
            if caller.holds(&own::DEFINITION_MANAGE) {
                screened.changes.push(change);
            }
            continue;
        };
        let was_seen = is_own && origin.seen;
        let is_visible = caller.holds(&model.read_permission)
            && (was_seen || sees(access, model, &change.id, visible).await?);
        if !is_visible {
            screened.is_whole = false;
            continue;
        }
        screened.is_whole &=
            screen_fields(access, model, &mut change, &origin.slots, visible).await?;
        screened.changes.push(change);
    }
    Ok(screened)
}

/// Screens the fields of a record that the reader sees, and tells whether they see each value that is written.
async fn screen_fields(
    access: &Access<'_>,
    model: &Model,
    change: &mut Change,
    slots: &[Slot],
    visible: &BTreeSet<Id>,
) -> Result<bool> {
    let caller = access.caller();
    let mut is_whole = true;
    for ((name, mut difference), slot) in mem::take(&mut change.fields).into_iter().zip(slots) {
        let field = model.field_at(*slot);
        let may_read = match field {
            Some(field) => caller.holds_all(&field.needs),
            None => caller.holds(&own::DEFINITION_MANAGE),
        };
        if !may_read {
            // A delete writes no value, and to see its record is to see what it does.
            is_whole &= matches!(change.action, Verb::Deleted);
            continue;
        }
        if field.is_some_and(|field| field.param.sensitive) {
            redact_values(&mut difference);
        } else if let Some(target) = field.and_then(|field| field.target()) {
            let target = access.catalog().model(target)?;
            hide_reference(access, target, &mut difference.from, visible).await?;
            if hide_reference(access, target, &mut difference.to, visible).await? {
                is_whole = false;
            }
        }
        change.fields.insert(name, difference);
    }
    Ok(is_whole)
}

fn redact_values(difference: &mut Difference) {
    for value in [&mut difference.from, &mut difference.to] {
        if !value.is_null() {
            *value = REDACTED.into();
        }
    }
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
