//! Compiles the names of fields, and paths such as `customer.country`.

use super::draft::{Draft, QueryCompiler};
use crate::node::Node;
use aura_catalog::{Column, Field, Joined, Model};
use aura_types::value::Kind;
use aura_types::{ModelId, Slot, limits, suggest};

/// Where a path ends.
#[derive(Clone)]
pub struct Subject {
    pub column: Column,
    pub is_sensitive: bool,
    /// Set if it is the `id` of a model that has a key.
    pub keyed_model: Option<ModelId>,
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
        if let Some(user) = self.titled_user(draft.model, path) {
            return self.email_of(node, user, path, draft);
        }
        let spelt_out = self.title_path(draft.model, path);
        let whole = spelt_out.as_deref().unwrap_or(path);
        if let Some(help) = self.advice(draft.model, whole) {
            let message = format!("unknown field `{}`", suggest::shown(path));
            self.problems.advise(node, message, help);
            return None;
        }
        let mut steps = whole.split('.');
        let mut field = self
            .compiler
            .field_named(node, draft.model, steps.next()?)?;
        let mut slot = field.slot;
        let mut needs = field.needs.clone();
        let mut model = draft.model;
        for (depth, step) in steps.enumerate() {
            self.reached.extend(field.target());
            (model, field) = self.compiler.follow(node, field.kind(), step, depth)?;
            slot = self.join(node, slot, Joined::Field(model.id, field.slot), draft)?;
            needs.extend(field.needs.iter().cloned());
        }
        let mut keyed_model = None;
        if field.slot == Slot::ID && model.key.is_some() {
            keyed_model = Some(model.id);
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
            keyed_model,
        })
    }

    /// The spare slot that gets `value`. Paths that start alike share theirs.
    fn join(
        &mut self,
        node: &Node,
        reference: Slot,
        value: Joined,
        draft: &mut Draft<'_>,
    ) -> Option<Slot> {
        if let Some(shared) = draft.joined(reference, value) {
            return Some(shared);
        }
        if self.is_asked() {
            self.joins += 1;
            self.within(node, self.joins, limits::CALL_PATHS, "steps in its paths")?;
        }
        Some(draft.join(reference, value))
    }

    /// `deal.owner` for `deal.owner_title`, if that is a `user` field.
    fn titled_user<'p>(&self, model: &Model, path: &'p str) -> Option<&'p str> {
        let user = path.strip_suffix("_title")?;
        let is_user = *self.field_at_end(model, user)?.kind() == Kind::User;
        if is_user && self.field_at_end(model, path).is_none() {
            Some(user)
        } else {
            None
        }
    }

    fn field_at_end<'m>(&'m self, model: &'m Model, path: &str) -> Option<&'m Field> {
        model.field_at_end(&self.compiler.models, path)
    }

    fn email_of(
        &mut self,
        node: &Node,
        user: &str,
        label: &str,
        draft: &mut Draft<'_>,
    ) -> Option<Subject> {
        let mut subject = self.path(node, user, draft)?;
        subject.column.slot = self.join(node, subject.column.slot, Joined::Email, draft)?;
        subject.column.label = label.into();
        subject.column.kind = Kind::Email;
        Some(subject)
    }

    /// Rows show `customer_title`, so callers ask for it. It stands for `customer.name`, or whichever is the title.
    fn title_path(&self, model: &Model, path: &str) -> Option<String> {
        let reference = path.strip_suffix("_title")?;
        if self.field_at_end(model, path).is_some() {
            return None;
        }
        let target = self.field_at_end(model, reference)?.target()?;
        let target = Model::among(&self.compiler.models, target)?;
        let title = target.field_at(target.title?)?;
        Some(format!("{reference}.{}", title.code()))
    }

    /// What was probably meant by a path that names no field, where no likeness of spelling would tell.
    fn advice(&self, model: &Model, path: &str) -> Option<String> {
        if self.field_at_end(model, path).is_some() {
            return None;
        }
        let first = path.split('.').next()?;
        if model.field(first).is_err()
            && let Some(child) = self.referring_model(model, first)
        {
            let child = &child.code;
            return Some(format!(
                r#"for the {child} records that refer to it, use {{"has": {{"model": "{child}", "where": [...]}}}} in `where`, or `include`"#
            ));
        }
        if let Some((start, _)) = path.rsplit_once('.')
            && *self.field_at_end(model, start)?.kind() == Kind::User
        {
            return Some(format!("a person's email is `{start}_title`"));
        }
        if self.aggregate_names.iter().any(|name| name == path) {
            return Some("a condition on an aggregate goes in `having`".into());
        }
        if path.contains(':') {
            return Some("only `group_by` takes a period; filter by one with `between`".into());
        }
        if path.contains(['*', '+']) {
            let form =
                r#"an aggregate takes arithmetic as {"sum": {"multiply": ["price", "quantity"]}}"#;
            return Some(form.into());
        }
        None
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
