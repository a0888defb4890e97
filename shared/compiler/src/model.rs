//! Compiles models, with the data to derive from their records and their `list:` and `get:` tools.

use crate::compiler::Compiler;
use crate::definition::Entry;
use crate::expression::Context;
use crate::field::Place;
use crate::node::Node;
use crate::table::Table;
use aura_catalog::{
    Action, Derivation, Derived, Field, Model, Rename, Risk, RowRule, Tool, UniquePart,
};
use aura_types::value::Kind;
use aura_types::value::expression::Expression;
use aura_types::{DerivedId, ModelId, Name, Permission, Slot, own};

const FIELDS: usize = 500;

impl<'a> Compiler<'a> {
    pub(super) fn models(&mut self, mut entries: Vec<Entry<'a>>) {
        let mut codes: Vec<(Name, ModelId)> = Vec::new();
        for entry in &mut entries {
            let (code, former) = (&entry.definition.code, entry.table.text("renamed_from"));
            let kept = self
                .previous
                .model_id(code, former.as_deref().filter(|_| self.follows_renames));
            let is_free = codes.iter().all(|(_, id)| Some(*id) != kept);
            self.problems.require(
                entry.code,
                is_free,
                "`renamed_from` names a model that is still in use",
            );
            let id = kept.unwrap_or_else(|| ModelId(self.next_id()));
            if let Some(from) = former {
                self.renames.push(Rename {
                    model: id,
                    field: None,
                    from,
                });
            }
            codes.push((code.clone(), id));
        }
        for (entry, (_, id)) in entries.into_iter().zip(&codes) {
            self.model(entry, *id, &codes);
        }
        self.models.sort_by_key(|model| model.id);
        // A reference tells that its record exists, so seeing one takes the permission to read that record.
        let readers: Vec<_> = self
            .models
            .iter()
            .map(|model| (model.id, model.read_permission.clone()))
            .collect();
        for field in self.models.iter_mut().flat_map(|model| &mut model.fields) {
            let target = field.target();
            field.needs.extend(
                readers
                    .iter()
                    .filter(|(id, _)| Some(*id) == target)
                    .map(|(_, reader)| reader.clone()),
            );
        }
        self.model_nodes
            .iter()
            .filter_map(|(id, at)| Some((Model::among(&self.models, *id)?, at)))
            .for_each(|(model, at)| self.check_links(at, model));
    }

    fn check_links(&self, at: &Node, model: &Model) {
        let target = |field: &Field| Model::among(&self.models, field.target()?);
        for field in model
            .declared()
            .filter(|field| !model.in_vault() && target(field).is_some_and(Model::in_vault))
        {
            self.problems.add(
                at,
                format!(
                    "`{}` refers into a vault from a model outside vaults",
                    field.code()
                ),
            );
        }
        let is_outside = |field: &&Field| target(field).is_some_and(|target| !target.in_vault());
        for field in model
            .declared()
            .filter(|field| model.in_vault() && field.cascades)
            .filter(is_outside)
        {
            let message = format!(
                "`{}` would let a delete outside vaults cascade into one",
                field.code()
            );
            self.problems
                .advise(at, message, "use `on_delete: restrict`");
        }
        let parents = std::iter::successors(Some(model), |child| {
            target(child.field_at(child.visible.as_ref()?.via?)?)
        });
        let most = aura_types::limits::PATH_REFERENCES;
        self.problems.require(
            at,
            parents.take(most + 2).count() <= most + 1,
            format!("`via` goes in a circle, or through more than {most} references"),
        );
    }

    fn model(&mut self, entry: Entry<'a>, id: ModelId, codes: &[(Name, ModelId)]) {
        let Entry {
            definition,
            code: code_node,
            mut table,
        } = entry;
        self.problems.require(
            code_node,
            definition.code != "vault",
            "`vault` is taken, as aura://vault/<id> names a vault",
        );
        self.model_nodes.push((id, code_node));
        let in_vault = table.is_in_vault();
        let read_permission = table
            .require("read_permission")
            .and_then(|node| self.permission(node, in_vault));
        let mut model = Model {
            id,
            code: definition.code,
            description: table.text("description"),
            title: None,
            // With no permission the app is refused, and this only lets the rest of it be checked.
            read_permission: read_permission.unwrap_or(own::DEFINITION_MANAGE.in_vault(in_vault)),
            visible: None,
            fields: Field::system(in_vault),
            next_slot: self.previous.next_slot(id),
            derived: Vec::new(),
        };
        let (fields, mut searchable) = (
            table.require("fields").map_or(&[][..], Node::items),
            Vec::new(),
        );
        self.problems.require(
            code_node,
            fields.len() <= FIELDS,
            format!("a model has at most {FIELDS} fields"),
        );
        for node in fields.iter().take(FIELDS) {
            if self
                .add_field(&mut model, node, codes, &mut searchable)
                .is_none()
            {
                self.broken.extend(
                    node.member("code")
                        .and_then(Node::text)
                        .map(|code| format!("{}.{code}", model.code)),
                );
            }
        }
        model.title = table
            .take("title_field")
            .and_then(|node| self.field(node, &model))
            .map(|field| field.slot);
        if !searchable.is_empty() {
            searchable.sort_by_key(|slot| (Some(*slot) != model.title, *slot));
            self.derive(&mut model, Derivation::Words(searchable));
        }
        for node in table.list("unique") {
            let part = |node| {
                let field = self.writable(node, &model)?;
                self.problems.require(
                    node,
                    field.kind().is_ordered(),
                    format!("a {} field cannot be unique", field.kind().name()),
                )?;
                Some(UniquePart::new(field.slot, field.kind()))
            };
            let parts: Vec<_> = node.items().iter().filter_map(part).collect();
            self.problems.require(
                node,
                node.items().len() > 1,
                "expected lists of two or more fields, as in [[order, product]]",
            );
            self.derive(&mut model, Derivation::Unique(parts));
        }
        if in_vault {
            self.derive(&mut model, Derivation::Index(Slot::VAULT));
        }
        model.visible = table
            .take("visible")
            .and_then(|node| self.row_rule(node, &model));
        table.finish();
        self.add_read_tools(code_node, &model);
        self.models.push(model);
    }

    fn add_field(
        &mut self,
        model: &mut Model,
        node: &'a Node,
        codes: &[(Name, ModelId)],
        searchable: &mut Vec<Slot>,
    ) -> Option<()> {
        let mut table = Table::of(node, self.problems)?;
        let mut param = self.param(&mut table, Place::Field, codes)?;
        param.permission = self.permission_under(&mut table, "write_permission", model.in_vault());
        let needs: Vec<Permission> = self
            .permission_under(&mut table, "read_permission", model.in_vault())
            .into_iter()
            .collect();
        let (unique, indexed, searched) = (
            table.flag("unique"),
            table.flag("indexed"),
            table.flag("searchable"),
        );
        let former = table.text("renamed_from");
        let is_reference = matches!(param.kind(), Kind::Reference(_));
        let cascades = is_reference
            && table.choice("on_delete", &[("restrict", false), ("cascade", true)]) == Some(true);
        table.finish();

        let (at, kind) = (node.member("code").unwrap_or(node), param.kind().clone());
        let require = |holds, message: String| self.problems.require(at, holds, message);
        require(
            model.field(&param.code).is_err(),
            format!("the model already has a field `{}`", param.code),
        )?;
        require(
            kind.is_ordered() || !(unique || indexed),
            format!("a {} field cannot be unique or indexed", kind.name()),
        );
        require(
            kind.is_text() || !searched,
            format!("a {} field cannot be searchable", kind.name()),
        );
        require(
            !(searched && param.sensitive),
            "a sensitive field cannot be searchable, as keywords are audited".into(),
        );

        let kept = self.previous.slot(
            model.id,
            &param.code,
            former.as_deref().filter(|_| self.follows_renames),
        );
        let slot = kept.unwrap_or(model.next_slot);
        require(
            model.field_at(slot).is_none(),
            "`renamed_from` names a field that is still in use".into(),
        )?;
        model.next_slot = model.next_slot.max(Slot(slot.0.checked_add(1)?));
        if let Some(from) = former {
            self.renames.push(Rename {
                model: model.id,
                field: Some(slot),
                from,
            });
        }

        let is_added = self
            .previous
            .model(model.id)
            .is_some_and(|old| !old.has_slot(slot));
        let initial = match &param.default {
            Some(Expression::Literal(value)) if is_added => {
                Some(Derivation::Initial(slot, value.clone()))
            }
            _ => None,
        };
        let index = (indexed || is_reference).then_some(Derivation::Index(slot));
        let claim = unique.then_some(Derivation::Unique(vec![UniquePart::new(slot, &kind)]));
        [initial, index, claim]
            .into_iter()
            .flatten()
            .for_each(|derivation| self.derive(model, derivation));
        searchable.extend(searched.then_some(slot));
        model.fields.insert(
            model.declared().count() + 1,
            Field {
                slot,
                param,
                needs,
                cascades,
            },
        );
        Some(())
    }

    /// Adds derived data to a model, under the id that it had before if it had one.
    pub(super) fn derive(&mut self, model: &mut Model, kind: Derivation) {
        if model.derived.iter().all(|derived| derived.kind != kind) {
            let kept = self.previous.derived_id(model.id, &kind);
            model.derived.push(Derived {
                id: kept.unwrap_or_else(|| DerivedId(self.next_id())),
                kind,
            });
        }
    }

    fn row_rule(&mut self, node: &'a Node, model: &Model) -> Option<RowRule> {
        let mut table = Table::of(node, self.problems)?;
        let unless = self.permission_under(&mut table, "unless_permission", model.in_vault());
        let via = table.take("via").and_then(|node| {
            let field = self.field(node, model)?;
            self.problems
                .require(
                    node,
                    field.target().is_some(),
                    "`via` needs a reference field",
                )
                .map(|()| field.slot)
        });
        let nodes = if node.member("via").is_some() {
            table.list("where")
        } else {
            table.require("where").map_or(&[][..], Node::items)
        };
        let condition = |node| {
            let mut table = Table::of(node, self.problems)?;
            let condition = self.own_condition(&mut table, model, Context::default());
            table.finish();
            condition
        };
        let is_empty = nodes.is_empty() && node.member("where").is_some();
        self.problems.require(
            node,
            !is_empty,
            "a row rule with no condition would hide nothing",
        );
        let conditions = nodes.iter().filter_map(condition).collect();
        table.finish();
        Some(RowRule {
            conditions,
            via,
            unless,
        })
    }

    fn add_read_tools(&mut self, at: &Node, model: &Model) {
        let (code, about) = (
            &model.code,
            model
                .description
                .as_ref()
                .map(|text| format!(" {text}"))
                .unwrap_or_default(),
        );
        let tools = [
            (
                format!("list:{code}"),
                format!("List, filter and sort {code} records.{about}"),
                Action::List(model.id),
            ),
            (
                format!("get:{code}"),
                format!("Read one {code} record by its id.{about}"),
                Action::Get(model.id),
            ),
        ];
        for (code, description, action) in tools {
            self.add_tool(
                at,
                Tool::new(
                    &code,
                    description,
                    Risk::L0,
                    vec![model.read_permission.clone()],
                    action,
                ),
            );
        }
    }

    pub(super) fn model_codes(&self) -> Vec<(Name, ModelId)> {
        self.models
            .iter()
            .map(|model| (model.code.clone(), model.id))
            .collect()
    }

    /// The model that a definition's `model_code` names.
    pub(super) fn model_of(&self, table: &mut Table<'a>) -> Option<Model> {
        self.model_named(table.require("model_code")?).cloned()
    }

    pub(super) fn model_named(&self, node: &Node) -> Option<&Model> {
        let code = self.problems.text(node)?;
        let found = self.models.iter().find(|model| model.code == code);
        if found.is_none() {
            self.problems.unknown(
                node,
                "model",
                code,
                self.models.iter().map(|model| model.code.as_str()),
            );
        }
        found
    }

    pub(super) fn field<'m>(&self, node: &Node, model: &'m Model) -> Option<&'m Field> {
        self.field_named(node, model, self.problems.text(node)?)
    }

    pub(super) fn field_named<'m>(
        &self,
        at: &Node,
        model: &'m Model,
        code: &str,
    ) -> Option<&'m Field> {
        let found = model.fields.iter().find(|field| field.code() == code);
        if found.is_none() && !self.broken.contains(&format!("{}.{code}", model.code)) {
            self.problems
                .unknown(at, "field", code, model.fields.iter().map(Field::code));
        }
        found
    }

    /// A field that a command may write.
    pub(super) fn writable<'m>(&self, node: &Node, model: &'m Model) -> Option<&'m Field> {
        let field = self.field(node, model)?;
        self.problems.require(
            node,
            field.slot.is_declared(),
            format!("Aura sets `{}` itself", field.code()),
        )?;
        Some(field)
    }
}
