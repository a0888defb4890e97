//! Hides in the changes of a row or a preview whatever their reader's permissions hide in the records.

use crate::access::Access;
use crate::plan::{Planned, Written};
use crate::record::{Place, sight};
use crate::trail::redact::REDACTED;
use crate::trail::{Change, Difference, Verb};
use aura_catalog::{Catalog, Field, Model};
use aura_types::value::Json;
use aura_types::{Id, ModelId, Result, Slot, own};
use std::collections::{BTreeMap, BTreeSet};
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
    let mut created = Vec::new();
    for record in &written.records {
        if let (None, Some(after)) = (&record.before, &record.after) {
            created.push((record.model, after));
        }
    }
    let mut known = BTreeMap::new();
    let hidden = sight::hidden(access, &Planned::of(written), created.clone()).await?;
    for (model, record) in created {
        let place = (model, record.id());
        known.insert(place, !hidden.contains(&place));
    }
    screen_changes(access, changes, is_own, known).await
}

/// Whether the reader sees each of some records.
type Verdicts = BTreeMap<Place, bool>;

/// Leaves out the records and the fields that the reader may not see. The store is not asked after those in `known`.
pub(super) async fn screen_changes(
    access: &Access<'_>,
    changes: Vec<Change>,
    is_own: bool,
    known: Verdicts,
) -> Result<Screened> {
    let visible = &visible_in(access, &changes, is_own, known).await?;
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
            && (was_seen || sees(access, model, &change.id, visible));
        if !is_visible {
            screened.is_whole = false;
            continue;
        }
        screened.is_whole &= screen_fields(access, model, &mut change, &origin.slots, visible)?;
        screened.changes.push(change);
    }
    Ok(screened)
}

/// Of the records that `changes` name and that a row rule could hide, those that the reader sees now.
async fn visible_in(
    access: &Access<'_>,
    changes: &[Change],
    is_own: bool,
    known: Verdicts,
) -> Result<BTreeSet<Place>> {
    let mut doubtful = BTreeSet::new();
    for change in changes {
        for (model, id) in records_named(access, change, is_own) {
            if access
                .caller()
                .is_restricted(access.catalog().model(model)?)
                && let Ok(id) = id.parse::<Id>()
                && !known.contains_key(&(model, id))
            {
                doubtful.insert((model, id));
            }
        }
    }
    let mut visible = sight::visible(access, doubtful).await?;
    for (place, is_visible) in known {
        if is_visible {
            visible.insert(place);
        }
    }
    Ok(visible)
}

/// The changed record, unless its reader saw it as they changed it, and those that its references named before and after.
fn records_named<'c>(
    access: &Access<'_>,
    change: &'c Change,
    is_own: bool,
) -> Vec<(ModelId, &'c str)> {
    let mut named = Vec::new();
    let Some(origin) = &change.origin else {
        return named;
    };
    let Some(model) = Model::among(&access.catalog().models, origin.model) else {
        return named;
    };
    if !(is_own && origin.seen) {
        named.push((model.id, change.id.as_str()));
    }
    for (Difference { from, to }, slot) in change.fields.values().zip(&origin.slots) {
        if let Some(target) = model.field_at(*slot).and_then(Field::target) {
            let ids = [from, to].into_iter().filter_map(Json::as_str);
            named.extend(ids.map(|id| (target, id)));
        }
    }
    named
}

/// Screens the fields of a record that the reader sees, and tells whether they see each value that is written.
fn screen_fields(
    access: &Access<'_>,
    model: &Model,
    change: &mut Change,
    slots: &[Slot],
    visible: &BTreeSet<Place>,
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
            hide_reference(access, target, &mut difference.from, visible);
            if hide_reference(access, target, &mut difference.to, visible) {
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
fn hide_reference(
    access: &Access<'_>,
    target: &Model,
    json: &mut Json,
    visible: &BTreeSet<Place>,
) -> bool {
    let is_hidden = json
        .as_str()
        .is_some_and(|id| !sees(access, target, id, visible));
    if is_hidden {
        *json = Json::Null;
    }
    is_hidden
}

/// Whether no row rule hides the record now.
fn sees(access: &Access<'_>, model: &Model, id: &str, visible: &BTreeSet<Place>) -> bool {
    let is_visible = |id| visible.contains(&(model.id, id));
    !access.caller().is_restricted(model) || id.parse().is_ok_and(is_visible)
}
