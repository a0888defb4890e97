//! Compiles the names of fields, and paths such as `customer.country`.

use super::draft::{Draft, QueryCompiler};
use crate::node::Node;
use aura_catalog::{Column, Field, Model};
use aura_types::{limits, suggest};

/// Where a path ends.
#[derive(Clone)]
pub struct Subject {
    pub column: Column,
    pub is_sensitive: bool,
}

impl QueryCompiler<'_, '_> {
    /// A column that decides which rows there are or their order. Only those who may see it can run the query.
    pub fn deciding(&mut self, node: &Node, path: &str, draft: &mut Draft<'_>) -> Option<Subject> {
        let subject = self.path(node, path, draft)?;
        self.need(path, &subject.column.needs);
        Some(subject)
    }

    /// The same for one whose values are put in order.
    pub fn ordered(&mut self, node: &Node, path: &str, draft: &mut Draft<'_>) -> Option<Subject> {
        let subject = self.deciding(node, path, draft)?;
        let kind = &subject.column.kind;
        if !kind.is_ordered() {
            let message = format!(
                "a {} field cannot be sorted, grouped or aggregated",
                kind.name()
            );
            return self.problems.refuse(node, message);
        }
        Some(subject)
    }

    pub fn path(&mut self, node: &Node, path: &str, draft: &mut Draft<'_>) -> Option<Subject> {
        let spelt_out = self.title_path(draft.model, path);
        let mut steps = spelt_out.as_deref().unwrap_or(path).split('.');
        let mut field = self.first_step(node, draft.model, steps.next()?)?;
        let mut slot = field.slot;
        let mut needs = field.needs.clone();
        for (depth, step) in steps.enumerate() {
            self.reached.extend(field.target());
            let (model, next) = self.compiler.follow(node, field.kind(), step, depth)?;
            slot = match draft.joined(slot, next.slot) {
                Some(shared) => shared,
                None => {
                    self.count_join(node)?;
                    draft.join(slot, model.id, next.slot)
                }
            };
            needs.extend(next.needs.iter().cloned());
            field = next;
        }
        let column = Column {
            label: path.into(),
            slot,
            kind: field.kind().clone(),
            needs,
        };
        Some(Subject {
            column,
            is_sensitive: field.param.sensitive,
        })
    }

    fn count_join(&mut self, node: &Node) -> Option<()> {
        if !self.is_asked() {
            return Some(());
        }
        self.joins += 1;
        self.within(node, self.joins, limits::CALL_PATHS, "steps in its paths")
    }

    /// Rows show `customer_title`, so callers ask for it. It stands for `customer.name`, or whichever is the title.
    fn title_path(&self, model: &Model, name: &str) -> Option<String> {
        let code = name.strip_suffix("_title")?;
        if model.field(name).is_ok() {
            return None;
        }
        let target = Model::among(&self.compiler.models, model.field(code).ok()?.target()?)?;
        let title = target.field_at(target.title?)?;
        Some(format!("{code}.{}", title.code()))
    }

    fn first_step<'m>(&self, node: &Node, model: &'m Model, code: &str) -> Option<&'m Field> {
        if model.fields.iter().all(|field| field.code() != code)
            && let Some(child) = self.referring_model(model, code)
        {
            let child = &child.code;
            let help = format!(
                r#"for the {child} records that refer to it, use {{"has": {{"model": "{child}", "where": [...]}}}} in `where`, or `include`"#
            );
            let message = format!("unknown field `{}`", suggest::shown(code));
            self.problems.advise(node, message, help);
            return None;
        }
        self.compiler.field_named(node, model, code)
    }

    /// The model that `name` is the code or the plural of, if it refers to `parent`.
    fn referring_model(&self, parent: &Model, name: &str) -> Option<&Model> {
        let singular = name.strip_suffix('s').unwrap_or(name);
        self.compiler.models.iter().find(|model| {
            let mut targets = model.declared().filter_map(Field::target);
            (model.code == name || model.code == singular) && targets.any(|id| id == parent.id)
        })
    }
}
