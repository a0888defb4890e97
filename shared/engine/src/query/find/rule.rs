//! Binds a compound row rule to a call, as a selection that reads on the rule's own authority.

use crate::access::{Access, HasKey};
use crate::plan::Planned;
use crate::query::selection::Selection;
use crate::record::View;
use aura_catalog::CompoundRule;
use aura_store::codec;
use aura_types::Result;
use aura_types::value::Record;
use aura_types::value::expression::Scope;

/// The selection that is the same for all records. `None` if the rule takes values from each.
pub fn for_all<'a>(
    access: &'a Access<'a>,
    planned: &'a Planned,
    rule: &CompoundRule,
) -> Result<Option<Selection<'a>>> {
    if !rule.operands.is_empty() {
        return Ok(None);
    }
    for_record(access, planned, rule, &Record::default()).map(Some)
}

/// The selection for `record`, and for all others with the same [`operands`].
pub fn for_record<'a>(
    access: &'a Access<'a>,
    planned: &'a Planned,
    rule: &CompoundRule,
    record: &Record,
) -> Result<Selection<'a>> {
    let model = access.catalog().model(rule.selection.model)?;
    let view = View::for_rule(access, model).with_planned(planned);
    let scope = Scope {
        record: Some(record),
        ..access.scope()
    };
    let mut selection = Selection::bind_in(view, &rule.selection, scope)?;
    for (has, declared) in selection.has.iter_mut().zip(&rule.selection.has) {
        // What the call knows is of the stored records, so it does not hold where the plan changes those.
        let mut models = declared.selection.models().into_iter();
        if !models.any(|model| planned.changes(model)) {
            has.known = access.attempt().rule_cache.parents(HasKey {
                model: model.id,
                slot: has.into,
                account: access.caller().id(),
                vault: access.caller().vault,
                operands: operands(rule, record)?,
            });
        }
    }
    Ok(selection)
}

/// The values that the rule takes from `$record`, encoded.
pub fn operands(rule: &CompoundRule, record: &Record) -> Result<Vec<u8>> {
    let mut encoded = Vec::new();
    for slot in &rule.operands {
        encoded.extend(codec::packed(record.get(*slot))?);
    }
    Ok(encoded)
}
